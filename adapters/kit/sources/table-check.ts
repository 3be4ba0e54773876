// Looks at a key's real table before its first snowflake or ticket, and refuses one that would make them unsafe.
import { KeyflakeError } from '../../../src/errors.js';
import { realRuntime } from '../../../src/runtime.js';
import type { SnowflakeLayout } from '../../../src/snowflake/layout.js';
import type { ColumnAddress, ColumnFacts } from '../../catalog/column-facts.js';
import { regclassOf } from '../../catalog/postgres.js';
import { type Breach, snowflakeBreach, ticketBreach } from '../../catalog/rules.js';
import type { TableAccess } from '../../catalog/table-access.js';
import { firstRow } from '../../sql/session.js';
import { textOf } from '../../stores/statements.js';
import type { KeyField } from '../declare/field.js';
import { inBackground } from './background-reads.js';
import type { ClientInfo } from './client-info.js';
import type { ClientStore } from './client-store.js';
import { checkExactReads } from './snowflakes/exact-reads.js';

/** A column that has passed. `address` names the table that was reached, on any connection. */
export interface CheckedColumn {
  address: ColumnAddress;
  /** Undefined if the catalog has nothing to say, as of a table that is not there yet. */
  facts?: ColumnFacts;
}

/** How long a transaction waits for another connection of the pool, which it may itself have drained. */
const POOL_PATIENCE_MS = 250;
/** After this long, the next key has the catalog read again in the background, since a first tenant may have come. */
const RECHECK_MS = 60_000;

export class TableCheck {
  /** By schema. A failure is not kept, so that mending the table needs no restart. */
  private readonly passed = new Map<string | undefined, CheckedColumn>();
  private only?: CheckedColumn;
  private recheckAt = Number.POSITIVE_INFINITY;
  /** Whether the table that the name reaches depends on each statement's search path. */
  followsSearchPath = false;

  /** `layout` is that of a key of snowflakes. */
  constructor(
    readonly field: KeyField,
    readonly clientStore: ClientStore,
    readonly host: ClientInfo,
    readonly layout: SnowflakeLayout | undefined,
    private readonly checkStore: (schema: string | undefined) => Promise<void>,
  ) {}

  get declared(): ColumnAddress {
    return this.field.facts;
  }

  /** The column, if it has passed and every statement reaches it. */
  get settled(): CheckedColumn | undefined {
    if (this.recheckAt !== Number.POSITIVE_INFINITY && performance.now() > this.recheckAt)
      this.lookForTenants();
    return this.followsSearchPath ? undefined : this.only;
  }

  /**
   * The column that a write on this connection reaches. Early callers each look on their own connection.
   * `isAhead` says that no write follows yet, so the table may still be made.
   */
  async reach(access: TableAccess, isAhead = false): Promise<CheckedColumn> {
    const known = this.followsSearchPath ? this.passed.get(await this.schemaReached(access)) : this.settled;
    if (known) return known;
    const { field, host } = this;
    const facts = await access.readColumn(field.facts, Boolean(host.knowsReference));
    if (!facts || (isAhead && facts.isMissing)) return { address: field.facts };
    const checked = {
      address: { ...field.facts, schema: facts.schema ?? field.facts.schema, isText: facts.isText },
      facts,
    };
    const breach = (await this.breachOf(checked.address, facts, access)) ?? this.unlistedReference(facts);
    if (breach) throw new KeyflakeError('UNSAFE_TABLE', `${field.label}: ${breach.problem} ${breach.cure}`);
    await this.checkStore(facts.schema);
    this.remember(checked, access);
    return checked;
  }

  forget(): void {
    this.passed.clear();
    this.only = undefined;
    this.recheckAt = Number.POSITIVE_INFINITY;
  }

  /** Reads outside the caller's transaction if the pool allows, since a read of the last key can fail a SERIALIZABLE one. */
  async readBeside<T>(access: TableAccess, read: (access: TableAccess) => Promise<T>): Promise<T> {
    if (!access.sql?.transaction || access.sql.dialect === 'sqlite') return read(access);
    const outside = this.readOutside(read).then(
      (value) => ({ value }),
      // The transaction may be the only one that sees the table.
      () => undefined,
    );
    const answer = await Promise.race([outside, realRuntime.sleep(POOL_PATIENCE_MS)]);
    return answer ? answer.value : read(access);
  }

  /** Reads on no connection that a write holds. The caller need not wait for it. */
  readOutside<T>(read: (access: TableAccess) => Promise<T>): Promise<T> {
    return inBackground(this.host.client, read(this.host.access()));
  }

  private remember(checked: CheckedColumn, access: TableAccess): void {
    const { hasTenants, isPathSet } = checked.facts?.reachedBy ?? {};
    // Snowflakes are the same for every tenant.
    const mayHaveTenants = !this.layout && !this.field.facts.schema && access.sql?.dialect === 'postgres';
    this.followsSearchPath ||=
      mayHaveTenants && Boolean(hasTenants || (isPathSet && access.sql?.transaction));
    this.passed.set(checked.address.schema, checked);
    this.only = checked;
    if (mayHaveTenants && !this.followsSearchPath) this.recheckAt = performance.now() + RECHECK_MS;
  }

  private lookForTenants(): void {
    this.recheckAt = performance.now() + RECHECK_MS;
    this.readOutside((access) => access.readColumn(this.only?.address ?? this.field.facts)).then(
      (facts) => {
        this.followsSearchPath ||= Boolean(facts?.reachedBy?.hasTenants);
      },
      () => {},
    );
  }

  private async schemaReached({ sql }: TableAccess): Promise<string> {
    const statement = `SELECT (SELECT CAST(nspname AS text) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE c.oid = ${regclassOf(undefined, this.field.facts.table)}) AS name`;
    return textOf(firstRow(await sql?.query(statement, []), 1)[0] ?? '');
  }

  private async breachOf(
    address: ColumnAddress,
    facts: ColumnFacts,
    access: TableAccess,
  ): Promise<Breach | undefined> {
    const { layout, field } = this;
    const { spec } = field;
    if (!layout) return field.ticket.unique === false ? undefined : ticketBreach(address, facts);
    if (this.host.needsExactDriver && access.sql && !facts.isText)
      await checkExactReads(access.sql, field, layout);
    const use = { layout, isPadded: field.facts.as === 'padded', isOrdered: spec.ordered !== false };
    const isWorthReading = use.isOrdered && facts.isIndexed && facts.visibleRows === 'all' && !facts.isEmpty;
    const last = isWorthReading ? await this.readBeside(access, (on) => readLastKeys(on, address)) : [];
    return snowflakeBreach(address, facts, use, last);
  }

  private unlistedReference({ referrers = [] }: ColumnFacts): Breach | undefined {
    const { field, host } = this;
    const unlisted = referrers.filter(({ table, column }) => !host.knowsReference?.(table, column));
    if (unlisted.length === 0 || field.facts.as === 'number') return undefined;
    const target = field.facts.isId ? field.facts.entity : field.label;
    const lines = unlisted.map(
      ({ table, column }) => `${JSON.stringify(`${table}.${column}`)}: ${JSON.stringify(target)}`,
    );
    return {
      check: 'unlisted-reference',
      problem: 'Foreign keys that references does not list refer to it, and their values could be rounded.',
      cure: `Add to references: { ${lines.join(', ')} }`,
    };
  }
}

async function readLastKeys(access: TableAccess, address: ColumnAddress): Promise<string[]> {
  const values = address.isText
    ? await access.readLastTexts(address)
    : [(await access.readStored(address)).largest];
  return values.map(textOf).filter((text) => /^\d{1,20}$/.test(text));
}
