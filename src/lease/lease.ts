// Claims, renews and gives back one worker id.
import { KeyflakeError } from '../errors.js';
import { publish } from '../events.js';
import { type CurrentEra, currentEra, type Suspicion } from '../recovery/era.js';
import type { Runtime } from '../runtime.js';
import { layoutSignature } from '../snowflake/layout.js';
import { callStore, refusedWrites, type StoreLink } from '../store/call-store.js';
import type { LeaseRow } from '../store/key-store.js';
import type { LeaseSettings } from './settings.js';
import { type Vacancy, vacancies } from './vacancies.js';

/** The sole right to the timestamps in `(from, until]` under one worker id. */
export interface Grant extends Vacancy {
  token: string;
  until: number;
  /** The store's count of losses when it was made. */
  losses: number;
}

interface Survey {
  rows: Map<number, LeaseRow>;
  storeNow: number;
  now: number;
}

const MAX_ATTEMPTS = 100;

/** The lease protocol; docs/reference/design.md says why it is safe. Calls must not overlap. */
export class Lease {
  private grant?: Grant;
  private suspicion?: Suspicion;
  private readonly signature: string;
  private readonly link: StoreLink;

  constructor(
    private readonly settings: LeaseSettings,
    private readonly runtime: Runtime,
  ) {
    this.signature = layoutSignature(settings.layout);
    this.link = { store: settings.store, timeoutMs: settings.timeoutMs, runtime };
  }

  /** Renews the worker id, or claims another if it is gone. The range will reach past `usedUntil`. */
  async extend(usedUntil: number): Promise<Grant> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const grant = await (this.grant ? this.renew(this.grant, usedUntil) : this.claim(usedUntil));
      if (grant) return grant;
    }
    throw refusedWrites(this.settings.store, MAX_ATTEMPTS);
  }

  /** The only write that lowers a bound. Minting must have stopped at `usedUntil`. */
  async release(usedUntil: number): Promise<void> {
    const { grant } = this;
    if (!grant) return;
    const current = (await this.read(grant.workerId)).rows.get(grant.workerId);
    if (!current || current.token !== grant.token) return;
    const returned = { ...grant, until: Math.max(grant.from, usedUntil) };
    if (await this.write(this.row(returned, ''), current)) this.announce('lease-released', returned);
  }

  private async claim(usedUntil: number): Promise<Grant | undefined> {
    const era = await currentEra(this.link);
    const survey = await this.survey();
    if (survey.rows.size === 0) {
      // Every newcomer to an empty namespace writes the same row, so exactly one layout wins.
      await this.write(this.row({ workerId: 0, token: '', until: 0 }, ''), undefined, era);
      return undefined;
    }
    const vacant = vacancies(this.settings, survey.rows, survey.storeNow, era);
    const vacancy = vacant[Math.floor(this.runtime.random() * vacant.length)] as Vacancy;
    return this.reserve({ ...vacancy, token: this.runtime.token() }, usedUntil, survey, era);
  }

  private async renew(held: Grant, usedUntil: number): Promise<Grant | undefined> {
    const era = await currentEra(this.link, this.suspicion);
    const survey = await this.survey(held.workerId);
    const current = survey.rows.get(held.workerId);
    const isMissing = (current?.reservedUntil ?? 0) < held.until;
    if (isMissing && era.losses === held.losses && era.guard !== undefined) {
      if (await this.isUpToDate(held.workerId, current, era))
        this.suspicion = { losses: held.losses, cause: 'evidence' };
      return undefined;
    }
    // A lease that had run out before a loss may have been claimed by a write that was lost.
    const lapsedBeforeLoss = era.losses !== held.losses && held.until <= era.since;
    if (current?.token === held.token && !lapsedBeforeLoss) return this.reserve(held, usedUntil, survey, era);
    this.announce('lease-lost', held);
    this.grant = undefined;
    return undefined;
  }

  /** A node of a cluster may only be late. It then refuses a write to the row as it has it, however slight. */
  private isUpToDate(workerId: number, current: LeaseRow | undefined, era: CurrentEra): Promise<boolean> {
    const row = current ?? this.row({ workerId, token: '', until: 0 }, '');
    return this.write({ ...row, reservedUntil: row.reservedUntil + 1 }, current, era);
  }

  private async reserve(
    vacancy: Vacancy & { token: string },
    usedUntil: number,
    survey: Survey,
    era: CurrentEra,
  ) {
    const current = survey.rows.get(vacancy.workerId);
    const start = Math.max(survey.now, survey.storeNow, usedUntil, vacancy.from);
    const until = Math.max(start + this.settings.leaseMs, (current?.reservedUntil ?? 0) + 1);
    const grant = { ...vacancy, until, losses: era.losses };
    const acknowledged = await this.write(this.row(grant, this.settings.owner), current, era);
    if (!acknowledged) return undefined;
    const type = this.grant ? 'lease-renewed' : 'lease-claimed';
    this.grant = grant;
    this.announce(type, grant);
    return grant;
  }

  private async survey(workerId?: number): Promise<Survey> {
    const asked = this.runtime.elapsed();
    const { rows, storeNow } = await this.read(workerId);
    const now = this.runtime.now();
    const { namespace, maxClockSkewMs } = this.settings;
    const rowWithOtherLayout = [...rows.values()].find((row) => row.layout !== this.signature);
    if (rowWithOtherLayout) {
      throw new KeyflakeError(
        'LAYOUT_MISMATCH',
        `Namespace "${namespace}" holds ids of layout ${rowWithOtherLayout.layout}, and this process uses ${this.signature}; their ids could collide. Use the same layout, or another namespace for tables that share no ids.`,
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

  /** The namespace's rows or, where the store can, only that of the given worker id. */
  private async read(workerId?: number) {
    const { store, namespace } = this.settings;
    const { leases, now } = await callStore(this.link, async (call) => {
      if (workerId === undefined || !store.recovery) return store.readLeases(namespace, call);
      const { lease, now } = await store.recovery.readLease({ namespace, workerId }, call);
      return { leases: lease ? [lease] : [], now };
    });
    return { rows: new Map(leases.map((row) => [row.workerId, row])), storeNow: now };
  }

  private write(row: LeaseRow, current: LeaseRow | undefined, era?: CurrentEra): Promise<boolean> {
    const { store } = this.settings;
    return callStore(
      this.link,
      (call) => (current ? store.updateLease(row, current, call) : store.insertLease(row, call)),
      era?.guard,
    );
  }

  private row(
    { workerId, token, until }: Pick<Grant, 'workerId' | 'token' | 'until'>,
    owner: string,
  ): LeaseRow {
    const { namespace } = this.settings;
    return { namespace, workerId, reservedUntil: until, token, owner, layout: this.signature };
  }

  private announce(type: `lease-${'claimed' | 'renewed' | 'lost' | 'released'}`, grant: Grant): void {
    const { namespace } = this.settings;
    publish({ type, namespace, workerId: grant.workerId, reservedUntil: new Date(grant.until) });
  }
}
