// Sorts the rows of one write by what they need: one batch for each field, and for each of its scopes.
import type { Scope } from '../../catalog/table-access.js';
import type { GeneratedField } from '../sources/generated-field.js';
import { counterName, scopeOf } from '../sources/tickets/scope.js';

/** A row that is about to be inserted. */
export interface NewRow<Name> {
  /** The table or model, by whatever the adapter's `entities()` gives for it. */
  entity: Name;
  /** The one key to consider. Default: all of the entity's. */
  only?: string;
  /** The write may insert nothing, as an upsert does. */
  mayBeSkipped?: boolean;
  /** `set` takes an integer key as a bigint, whatever the property's type, since it goes straight to the driver. */
  takesBigInt?: boolean;
  /** What the row has for a key or a scope. A scope's value is as the database will be given it. */
  get(property: string): unknown;
  /** Gives the row its new key. */
  set(property: string, key: unknown): void;
}

type Row = NewRow<unknown>;

/** What the rows of one write ask of one source, in one scope. */
export interface Batch {
  field: GeneratedField;
  scope: Scope;
  /** The rows that still lack their key. */
  keyless: Row[];
  /** The tickets that rows bring, which the counter must then pass. */
  given: bigint[];
  mayBeSkipped: boolean;
}

export class Batches {
  private readonly unscoped: Batch[] = [];
  /** By counter. An import may have thousands of scopes, too many to search a list for each row. */
  private scoped?: Map<string, Batch[]>;

  /** Asks for a key if the row lacks one, and otherwise notes the ticket that it brings. */
  add(field: GeneratedField, row: Row): void {
    const value = row.get(field.facts.property);
    if (field.needsKey(value, row.mayBeSkipped)) this.addKeyless(field, row);
    else if (value !== null && field.followsGivenKeys) this.addGiven(field, row);
  }

  addKeyless(field: GeneratedField, row: Row): void {
    const batch = this.batchOf(field, row);
    batch.keyless.push(row);
    if (row.mayBeSkipped) batch.mayBeSkipped = true;
  }

  addGiven(field: GeneratedField, row: Row): void {
    const { property, unwrap } = field.facts;
    try {
      const value = row.get(property);
      const ticket = field.parse(unwrap ? unwrap(value) : value) as bigint;
      this.batchOf(field, row).given.push(ticket);
    } catch {
      // The key or its scope is SQL, which only the database can work out.
    }
  }

  /** Scopes are sorted, so that all writers lock counters in one order. */
  inOrder(): Batch[] {
    if (!this.scoped) return this.unscoped;
    const counters = [...this.scoped].sort(([a], [b]) => (a < b ? -1 : 1));
    return this.unscoped.concat(counters.flatMap(([, batches]) => batches));
  }

  private batchOf(field: GeneratedField, row: Row): Batch {
    const scope = scopeOf(field, row);
    const batches = scope.length === 0 ? this.unscoped : this.ofCounter(counterName(field, scope));
    for (const batch of batches) if (batch.field === field) return batch;
    const batch = { field, scope, keyless: [], given: [], mayBeSkipped: false };
    batches.push(batch);
    return batch;
  }

  private ofCounter(name: string): Batch[] {
    this.scoped ??= new Map();
    const batches = this.scoped.get(name) ?? [];
    this.scoped.set(name, batches);
    return batches;
  }
}
