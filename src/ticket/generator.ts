export interface TicketGenerator {
  next(): Promise<bigint>;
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
