import { KeyflakeError } from '../errors.js';
import { publish } from '../events.js';
import type { Runtime } from '../runtime.js';
import { layoutSignature } from '../snowflake/layout.js';
import { callStore } from '../store/call-store.js';
import type { KeyStore, LeaseRow } from '../store/key-store.js';
import { freeWorkerIds } from './free-slots.js';
import type { LeaseSettings } from './settings.js';

/** The sole right to the timestamps in `(from, until]` under one worker id. */
export interface Grant {
  workerId: number;
  token: string;
  from: number;
  until: number;
}

const MAX_ATTEMPTS = 100;
const CANDIDATES_PER_ATTEMPT = 4;

/** The lease protocol; docs/leases.md says why it is safe. Calls must not overlap. */
export class Lease {
  private grant?: Grant;
  private readonly signature: string;

  constructor(
    private readonly settings: LeaseSettings,
    private readonly runtime: Runtime,
  ) {
    this.signature = layoutSignature(settings.layout);
  }

  /** Renews the slot, or claims another if it is gone. The range will reach past `usedUntil`. */
  async extend(usedUntil: number): Promise<Grant> {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const { rows, storeNow, now } = await this.survey();
      if (rows.size === 0) {
        // Every newcomer to an empty namespace writes the same row, so exactly one layout wins.
        await this.write(this.row({ workerId: 0, token: '', until: 0 }, ''), undefined);
        continue;
      }
      const held = this.heldIn(rows);
      const workerId = held?.workerId ?? this.pick(rows, storeNow, attempt);
      const current = rows.get(workerId);
      const bound = current?.reservedUntil ?? 0;
      const from = held?.from ?? bound;
      const until = Math.max(Math.max(now, storeNow, usedUntil, from) + this.settings.leaseMs, bound + 1);
      const grant = { workerId, token: held?.token ?? this.runtime.token(), from, until };
      const acknowledged = await this.write(this.row(grant, this.settings.owner), current);
      if (acknowledged) {
        this.grant = grant;
        this.announce(held ? 'lease-renewed' : 'lease-claimed', grant);
        return grant;
      }
    }
    throw new KeyflakeError(
      'STORE_UNAVAILABLE',
      `The store took none of ${MAX_ATTEMPTS} lease writes in a row. Check that its reads and writes go to the same primary.`,
    );
  }

  /** The only write that lowers a bound. Minting must have stopped at `usedUntil`. */
  async release(usedUntil: number): Promise<void> {
    const { grant } = this;
    if (!grant) return;
    const { rows } = await this.read();
    const current = rows.get(grant.workerId);
    if (!current || current.token !== grant.token) return;
    const returned = { ...grant, until: Math.max(grant.from, usedUntil) };
    if (await this.write(this.row(returned, ''), current)) this.announce('lease-released', returned);
  }

  private heldIn(rows: Map<number, LeaseRow>): Grant | undefined {
    if (this.grant && rows.get(this.grant.workerId)?.token !== this.grant.token) {
      this.announce('lease-lost', this.grant);
      this.grant = undefined;
    }
    return this.grant;
  }

  /** Each lost race widens the choice, so that a crowd starting at once spreads out. */
  private pick(rows: Map<number, LeaseRow>, storeNow: number, attempt: number): number {
    const free = freeWorkerIds(this.settings, rows, storeNow, CANDIDATES_PER_ATTEMPT * attempt ** 2);
    return free[Math.floor(this.runtime.random() * free.length)] as number;
  }

  private async survey() {
    const asked = this.runtime.elapsed();
    const { rows, storeNow } = await this.read();
    const now = this.runtime.now();
    const { namespace, maxClockSkewMs } = this.settings;
    const stranger = [...rows.values()].find((row) => row.layout !== this.signature);
    if (stranger) {
      throw new KeyflakeError(
        'LAYOUT_MISMATCH',
        `Namespace "${namespace}" holds ids of layout ${stranger.layout}, and this process uses ${this.signature}; their ids could collide. Use the same layout, or another namespace for tables that share no ids.`,
      );
    }
    if (Math.abs(now - storeNow) - (this.runtime.elapsed() - asked) > maxClockSkewMs + 1) {
      throw new KeyflakeError(
        'CLOCK_SKEW',
        `This machine's clock reads ${new Date(now).toJSON()} and the database's ${new Date(storeNow).toJSON()}, more than ${maxClockSkewMs} ms apart. Correct the clock or, in tests that fake the date, set maxClockSkewMs to Infinity.`,
      );
    }
    return { rows, storeNow, now };
  }

  private async read() {
    const { leases, now } = await this.call((store) => store.readLeases(this.settings.namespace));
    return { rows: new Map(leases.map((row) => [row.workerId, row])), storeNow: now };
  }

  private write(row: LeaseRow, current: LeaseRow | undefined): Promise<boolean> {
    return this.call((store) => (current ? store.updateLease(row, current) : store.insertLease(row)));
  }

  private call<T>(action: (store: KeyStore) => Promise<T>): Promise<T> {
    return callStore(this.settings.store, this.settings.timeoutMs, action, this.runtime);
  }

  private row({ workerId, token, until }: Omit<Grant, 'from'>, owner: string): LeaseRow {
    const { namespace } = this.settings;
    return { namespace, workerId, reservedUntil: until, token, owner, layout: this.signature };
  }

  private announce(type: `lease-${'claimed' | 'renewed' | 'lost' | 'released'}`, grant: Grant): void {
    const { namespace } = this.settings;
    publish({ type, namespace, workerId: grant.workerId, reservedUntil: new Date(grant.until) });
  }
}
