// The tickets of one counter in one table. As auto-increment does, they keep clear of the keys that the table holds.

import { larger } from '../../../../src/larger.js';
import { realRuntime } from '../../../../src/runtime.js';
import { BlockTickets } from '../../../../src/ticket/blocks.js';
import { Counter, type CounterSettings } from '../../../../src/ticket/counter.js';
import type { TicketGenerator, TicketRun } from '../../../../src/ticket/generator.js';
import { sharedTrips } from '../../../../src/ticket/shared-trips.js';
import { type Scope, type Span, spansOf, type TableAccess } from '../../../catalog/table-access.js';
import { outliveRequest } from '../../../stores/outlive-request.js';
import type { KeyRequest } from '../source.js';
import type { TableCheck } from '../table-check.js';
import { type CounterUser, isReadable, readFloor } from './floor.js';

/** How long a block waits for the table's largest key, on a pool that a transaction may have drained. */
const FLOOR_PATIENCE_MS = 100;

export class TableTickets {
  /** Undefined for strict tickets, of which none are kept in hand. */
  readonly blocks?: BlockTickets;
  private readonly generator: TicketGenerator;
  private readonly counter: Counter;
  private readonly own: CounterUser;
  /** The first block's floor was read as the counter was opened. */
  private isFirstBlock = true;
  private isReadingFloor = false;
  /** The connection of a write that waits for a block, and may hold the pool's last. */
  private waiting?: TableAccess;
  /** The count of the field's failed writes when the table was last looked at. */
  failuresSeen = 0;

  constructor(
    private readonly table: TableCheck,
    private readonly users: CounterUser[],
    private readonly scope: Scope,
    settings: CounterSettings,
  ) {
    this.own = users[0] as CounterUser;
    this.counter = new Counter(settings);
    this.blocks = settings.isStrict
      ? undefined
      : new BlockTickets((wanted) => outliveRequest(this.reserveBlock(wanted)), realRuntime);
    this.generator = this.blocks ?? sharedTrips((wanted) => this.counter.reserve(wanted));
  }

  async take({ count, access, mayBeSkipped, given = [] }: KeyRequest): Promise<bigint[]> {
    for (;;) {
      const tickets = await this.waitFor(count, access);
      if (overlaps(tickets, given)) await this.skipPast(given.reduce(larger));
      else if (mayBeSkipped && (await this.findStored(spansOf(tickets), access))) await this.catchUp(access);
      else return tickets;
    }
  }

  /** Undefined if too few are in hand, or they would have to be looked up and the driver cannot do that at once. */
  takeNow({ count, access, mayBeSkipped, given = [] }: KeyRequest, isInDoubt: boolean): bigint[] | undefined {
    const { blocks } = this;
    const mustLookUp = (mayBeSkipped || isInDoubt) && isReadable(this.own, []);
    if (!blocks || (mustLookUp && !access.findStoredNow)) return undefined;
    const inHand = mustLookUp ? this.spansInHand() : [];
    const stored = inHand.length > 0 ? access.findStoredNow?.(this.own.address, inHand) : undefined;
    blocks.skipOver(given);
    if (stored !== undefined) blocks.skipPast(stored);
    return blocks.batchInHand(count);
  }

  /** Moves past keys that a write has brought. The block in hand is kept until another has taken its place. */
  async moveAfter(given: bigint[], keepsStock: boolean): Promise<void> {
    const { blocks } = this;
    const largest = given.reduce(larger);
    blocks?.skipOver(given);
    const wasBehind = await this.counter.raise(largest);
    // A block may have been on its way.
    blocks?.skipOver(given);
    if (keepsStock && !this.isFirstBlock) await (wasBehind ? blocks?.restock() : blocks?.stock());
    if (wasBehind) blocks?.skipPast(largest);
  }

  /** Moves past whatever other writers have stored. */
  async catchUp(access: TableAccess): Promise<void> {
    const stored = await this.findStored(this.spansInHand(), access);
    if (stored !== undefined) this.blocks?.skipPast(stored);
    const floor = await readFloor(this.table.field, this.users, this.scope, access);
    // Otherwise the table's largest key is another process's ticket, and the block in hand is still good.
    if (await this.counter.raise(floor)) this.blocks?.skipPast(floor);
  }

  private async skipPast(used: bigint): Promise<void> {
    await this.counter.raise(used);
    this.blocks?.skipPast(used);
  }

  private async findStored(spans: Span[], access: TableAccess): Promise<bigint | undefined> {
    if (spans.length === 0 || !isReadable(this.own, this.scope)) return undefined;
    return access.findStored(this.own.address, this.scope, spans);
  }

  private spansInHand(): Span[] {
    return (this.blocks?.runsInHand ?? []).map(({ first, count }) => ({
      first,
      last: first + BigInt(count - 1),
    }));
  }

  private async waitFor(count: number, access: TableAccess): Promise<bigint[]> {
    const inHand = this.blocks?.takeInHand(count);
    if (inHand) return inHand;
    if (!access.sql?.transaction || access.sql.dialect === 'sqlite') this.waiting = access;
    try {
      return await this.generator.nextBatch(count);
    } finally {
      this.waiting = undefined;
    }
  }

  private async reserveBlock(wanted: number): Promise<TicketRun> {
    const floor = this.isFirstBlock ? 0n : await this.readFloorOfBlock();
    const block = await this.counter.reserve(wanted, floor);
    this.isFirstBlock = false;
    return block;
  }

  /** 0 where it cannot be had cheaply, or in time. The unique index and the look-up before an upsert still guard. */
  private async readFloorOfBlock(): Promise<bigint> {
    if (this.isReadingFloor) return 0n;
    const isCheap = ({ facts, address }: CounterUser) =>
      facts?.visibleRows === 'all' &&
      !address.isText &&
      (facts.isIndexed || (this.scope.length > 0 && !facts.lacksUniqueIndex));
    const { table, waiting } = this;
    this.isReadingFloor = true;
    const read = (access: TableAccess) =>
      readFloor(table.field, this.users.filter(isCheap), this.scope, access);
    const reading = (waiting ? read(waiting) : table.readOutside(read))
      .catch(() => 0n)
      .finally(() => {
        this.isReadingFloor = false;
      });
    if (waiting) return reading;
    return (await Promise.race([reading, realRuntime.sleep(FLOOR_PATIENCE_MS)])) ?? 0n;
  }
}

function overlaps(tickets: bigint[], given: bigint[]): boolean {
  const used = new Set(given);
  return used.size > 0 && tickets.some((ticket) => used.has(ticket));
}
