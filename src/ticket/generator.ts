// The contract of a generator of tickets.

/** Hands out the numbers of a counter, each only once. */
export interface TicketGenerator {
  /** One ticket. */
  next(): Promise<bigint>;
  /** That many, ascending. */
  nextBatch(count: number): Promise<bigint[]>;
}

/** `count` tickets that a database has granted, `step` apart. */
export interface TicketRun {
  first: bigint;
  count: number;
  step: bigint;
}

/** One round trip. It grants at least one ticket and at most `wanted`, or throws. */
export type Reserve = (wanted: number) => Promise<TicketRun>;
