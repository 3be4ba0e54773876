// A group of ticket servers, with failover between them.
import { setTimeout as sleep } from 'node:timers/promises';
import { KeyflakeError } from '../../src/errors.js';
import { publish } from '../../src/events.js';
import { checkTimeout, invalidOption } from '../../src/input/options.js';
import { realRuntime } from '../../src/runtime.js';
import type { TicketRun } from '../../src/ticket/generator.js';
import type { MysqlPool } from '../stores/mysql-connection.js';
import { misconfigured, TicketServer } from './server.js';
import { contains, describe, includes, overlap, type Share } from './share.js';

/** The options of `flickrTickets`. */
export interface FlickrOptions {
  /** One mysql2 pool for each ticket server. */
  servers: readonly MysqlPool[];
  /** Default "Tickets64". */
  table?: string;
  /** How long a server may take before the next is tried. Default 2,000. */
  timeoutMs?: number;
}

interface Member {
  server: TicketServer;
  /** Remembered while the server is down, to check it and the others against. */
  share?: Share;
  highest: bigint;
  failure?: KeyflakeError;
  retryAt: number;
}

const RETRY_AFTER_MS = 1000;
const SECOND_LOOK_MS = 250;
const MAX_PER_STATEMENT = 500;

/** Spreads calls over the servers that are up and whose shares are safe. */
export class ServerGroup {
  readonly members: Member[];
  private turn = 0;
  private closed = false;

  constructor(options: FlickrOptions) {
    if (!Array.isArray(options?.servers) || options.servers.length === 0) {
      throw invalidOption('servers', options?.servers, 'an array of one or more mysql2 pools');
    }
    const timeoutMs = checkTimeout(options.timeoutMs ?? 2000);
    this.members = options.servers.map((pool) => ({
      server: new TicketServer(pool, options.table, timeoutMs),
      highest: 0n,
      retryAt: 0,
    }));
  }

  async start(): Promise<void> {
    await Promise.all(this.members.map((member) => this.probe(member)));
    const refusal = this.members.find(
      ({ failure }) => failure?.code === 'TICKET_SERVER_MISCONFIGURED',
    )?.failure;
    if (!refusal && this.members.some((member) => !member.failure)) return;
    await this.close();
    throw refusal ?? this.allDown();
  }

  async reserve(wanted: number): Promise<TicketRun> {
    const first = this.turn++ % this.members.length;
    const order = [...this.members.slice(first), ...this.members.slice(0, first)];
    const down = order.filter((member) => member.failure);
    const up = order.filter((member) => !member.failure);
    for (const member of down) if (realRuntime.elapsed() >= member.retryAt) void this.probe(member);
    // A server that is down is asked only when no other answers.
    for (const member of [...up, ...down]) {
      if (this.closed) break;
      if (member.failure) await this.probe(member);
      const run = member.failure ? undefined : await this.take(member, Math.min(wanted, MAX_PER_STATEMENT));
      if (run) return run;
    }
    if (this.closed)
      throw new KeyflakeError('CLOSED', 'This generator is closed. Call flickrTickets() for a new one.');
    throw this.allDown();
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all(this.members.map(({ server }) => server.close()));
  }

  private async take(member: Member, count: number): Promise<TicketRun | undefined> {
    try {
      const run = await member.server.take(count);
      this.admit(member, run.share);
      if (run.first <= member.highest) throw wentBack(member, run.first);
      member.highest = run.first + BigInt(count - 1) * run.step;
      return run;
    } catch (error) {
      this.fail(member, error as KeyflakeError);
      return undefined;
    }
  }

  private async probe(member: Member): Promise<void> {
    member.retryAt = Number.POSITIVE_INFINITY;
    try {
      const isSuspect = (found: Share & { latest?: bigint }) =>
        !member.share &&
        this.members.length > 1 &&
        found.latest !== undefined &&
        !includes(found, found.latest);
      let found = await member.server.inspect();
      // Just after a share is narrowed, the latest ticket may be one that another client is about to discard.
      if (isSuspect(found)) found = await sleep(SECOND_LOOK_MS).then(() => member.server.inspect());
      const { latest, ...share } = found;
      if (isSuspect(found)) {
        throw misconfigured(
          member.server.name,
          `has ${describe(share)}, which cannot have made its latest ticket, ${latest}. Restore its settings; if the change was meant, take one ticket from it by hand`,
        );
      }
      if (member.failure?.code === 'TICKET_SERVER_MISCONFIGURED' && (latest ?? 0n) < member.highest)
        throw member.failure;
      this.admit(member, share);
      if (member.failure) publish({ type: 'ticket-server-up', server: member.server.name });
      member.failure = undefined;
    } catch (error) {
      this.fail(member, error as KeyflakeError);
    }
  }

  /** A share may narrow but never widen, and may touch no other. */
  private admit(member: Member, share: Share): void {
    const refuse = (problem: string) =>
      misconfigured(member.server.name, `has ${describe(share)}, ${problem}`);
    if (member.share && !contains(member.share, share)) {
      throw refuse(`but had ${describe(member.share)}. Restore its settings`);
    }
    if (share.increment === 1n && this.members.length > 1) {
      throw refuse(
        'which leaves no ids for the other servers. Give each the same increment and its own offset',
      );
    }
    const rival = this.members.find(
      (other) => other !== member && other.share && overlap(other.share, share),
    );
    if (rival?.share) {
      throw refuse(
        `which overlaps ${rival.server.name} with ${describe(rival.share)}. Give each the same increment and its own offset`,
      );
    }
    member.share = share;
  }

  private fail(member: Member, error: KeyflakeError): void {
    if (member.failure?.code !== error.code)
      publish({ type: 'ticket-server-down', server: member.server.name, error });
    member.failure = error;
    member.retryAt = realRuntime.elapsed() + RETRY_AFTER_MS;
  }

  private allDown(): KeyflakeError {
    const failures = this.members.flatMap((member) => member.failure ?? []);
    const codes = new Set(failures.map((failure) => failure.code));
    return new KeyflakeError(
      (codes.size === 1 && failures[0]?.code) || 'STORE_UNAVAILABLE',
      `No ticket server can be used. ${failures.map((failure) => failure.message).join(' ')}`,
      { cause: failures[0] },
    );
  }
}

function wentBack({ server, highest }: Member, ticket: bigint): KeyflakeError {
  return misconfigured(
    server.name,
    `offered ticket ${ticket} after ${highest}, so it has lost writes. REPLACE its row with an id of its share above every ticket in use`,
  );
}
