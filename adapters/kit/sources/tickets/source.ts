// Tickets from counters in the store: one for each scope, and for each tenant's table.
import { detailsOf } from '../../../../src/errors.js';
import { larger } from '../../../../src/larger.js';
import type { Scope, TableAccess } from '../../../catalog/table-access.js';
import { factsOf, fingerprint, locationOf } from '../../../stores/facts.js';
import type { KeyRequest, KeySource } from '../source.js';
import type { CheckedColumn, TableCheck } from '../table-check.js';
import { openCounter } from './open-counter.js';
import { counterName } from './scope.js';
import type { TableTickets } from './table-tickets.js';

const MAX_SCOPES_KEPT = 1000;

export class TicketSource implements KeySource {
  private readonly id: string;
  private readonly unscoped: Map<string, TableTickets>;
  private readonly scoped: Map<string, TableTickets>;
  private failures = 0;
  /** The key of the one counter, once every statement is known to reach the same table. */
  private settledKey?: { column: CheckedColumn; key: string };

  /** `keepsStock` is for an adapter whose callers cannot wait for a block. */
  constructor(
    private readonly table: TableCheck,
    private readonly keepsStock = false,
  ) {
    const { field, clientStore } = table;
    this.unscoped = clientStore.keep('tickets');
    this.scoped = clientStore.keep('scoped tickets', MAX_SCOPES_KEPT);
    this.id = fingerprint(field.facts.table, field.facts.column, field.max, field.ticket);
  }

  async take(request: KeyRequest): Promise<bigint[]> {
    const { scope, access } = request;
    const { tickets, forget } = await this.open(scope, access);
    try {
      if (this.endDoubt(tickets)) await tickets.catchUp(access);
      return await tickets.take(request);
    } catch (error) {
      // The column may be widened, which must need no restart.
      if (detailsOf(error).code === 'COUNTER_EXHAUSTED') forget();
      throw error;
    }
  }

  tryTake(count: number): bigint[] | undefined {
    const tickets = this.opened();
    return tickets?.failuresSeen === this.failures ? tickets.blocks?.takeInHand(count) : undefined;
  }

  takeNow(request: KeyRequest): bigint[] | undefined {
    const tickets = this.opened();
    return tickets?.takeNow(request, Boolean(request.access.findStoredNow) && this.endDoubt(tickets));
  }

  connect(): Promise<unknown> {
    return this.table.clientStore.link().then(locationOf);
  }

  doubt(): void {
    this.failures++;
  }

  async moveAfter(given: bigint[], scope: Scope, access: TableAccess): Promise<void> {
    const opened = scope.length === 0 ? this.opened() : undefined;
    const moving = opened?.moveAfter(given, this.keepsStock);
    moving?.catch(() => {});
    // Behind a pooler, the caller's transaction may hold the connection that the store needs.
    const { store } = await this.table.clientStore.link();
    if (access.sql?.transaction && factsOf(store).isPooled?.()) {
      if (!moving) this.doubt();
      return;
    }
    if (moving) return moving;
    const { tickets } = await this.open(scope, access, given.reduce(larger));
    await tickets.moveAfter(given, this.keepsStock);
  }

  async prepare(access: TableAccess, isForTransaction: boolean): Promise<void> {
    const { table } = this;
    const { field, clientStore } = table;
    const store = await clientStore.readyStore.get();
    // Only behind a pooler can a transaction crowd the store out. Without one, a block reserved now may be wasted.
    if (isForTransaction && (field.needsRow || table.followsSearchPath || !factsOf(store).isPooled?.()))
      return;
    const column = await table.reach(access, true);
    if (field.needsRow || !column.facts) return;
    const { tickets } = await this.open([], access);
    if (isForTransaction || this.keepsStock) await tickets.blocks?.stock();
  }

  /** True if a write has failed since these tickets were last checked against their table. */
  private endDoubt(tickets: TableTickets): boolean {
    const isInDoubt = tickets.failuresSeen !== this.failures;
    tickets.failuresSeen = this.failures;
    return isInDoubt;
  }

  private opened(): TableTickets | undefined {
    const column = this.table.settled;
    if (!column) return undefined;
    if (this.settledKey?.column !== column) this.settledKey = { column, key: this.keyOf(column, []) };
    return this.unscoped.get(this.settledKey.key);
  }

  private keyOf({ address }: CheckedColumn, scope: Scope): string {
    return JSON.stringify([this.id, address.schema, counterName(this.table.field, scope)]);
  }

  // Early callers each read the largest key on their own connection. Were they to share one read,
  // a transaction could end up waiting for a caller that is waiting for its connection.
  private async open(scope: Scope, access: TableAccess, seeded?: bigint) {
    const { table } = this;
    // The store's connection is opened meanwhile.
    const column = table.settled ?? (await Promise.all([table.reach(access), this.connect()]))[0];
    const kept = scope.length > 0 ? this.scoped : this.unscoped;
    const key = this.keyOf(column, scope);
    let tickets = kept.get(key);
    if (!tickets) {
      const { failures } = this;
      const opened = await openCounter(table, column, scope, access, seeded);
      opened.failuresSeen = failures;
      tickets = kept.get(key) ?? opened;
    }
    kept.set(key, tickets);
    const forget = () => {
      kept.delete(key);
      table.forget();
    };
    return { tickets, forget };
  }
}
