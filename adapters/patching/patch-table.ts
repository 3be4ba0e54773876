// Each adapter lists in one table every method of its library that it wraps, and every private part that it uses.
// It can wrap only what the table lists, and its set-up checks the table against the installed version.
import { missingPart, type Wrapper, wrapMethod } from './wrap-method.js';

/** Parts of one class that are patched for one reason. */
export interface Patch {
  owner: string;
  parts: readonly string[];
  reason: string;
  /** The library's issue about it, as `owner/repository#number`, where one is known. */
  upstream?: string;
  /** They are only read or called, and stay as they are. */
  isUnchanged?: boolean;
  /** Which versions or drivers have them, if not all. The adapter then tells `check` which to expect. */
  onlyIn?: string;
  /** The library makes their owner anew for each call, so they are checked then, before anything is sent. */
  isCheckedAtUse?: boolean;
}

type NameIn<Row> = Row extends Patch ? `${Row['owner']}.${Row['parts'][number]}` : never;

/** The `Owner.part` of any row of a table. */
export type PartOf<Table> = Table extends PatchTable<infer Rows> ? NameIn<Rows[number]> : never;

export class PatchTable<const Rows extends readonly Patch[]> {
  /** `Owner.part` to `part`. */
  private readonly parts = new Map<string, string>();

  /** `versions` says which are supported, for the error. */
  constructor(
    readonly versions: string,
    readonly rows: Rows,
  ) {
    for (const { owner, parts } of rows) for (const part of parts) this.parts.set(`${owner}.${part}`, part);
  }

  /** Throws UNSUPPORTED unless these owners have all their parts. Of rows with `onlyIn`, just those in `expected` count. */
  check(
    owners: { [Owner in Rows[number]['owner']]?: object },
    expected: readonly NameIn<Rows[number]>[] = [],
  ): void {
    for (const { owner, parts, onlyIn } of this.rows) {
      if (!(owner in owners)) continue;
      const holder = (owners as Record<string, Record<string, unknown> | undefined>)[owner];
      const isExpected = (part: string) =>
        !onlyIn || (expected as readonly string[]).includes(`${owner}.${part}`);
      const missing = parts.find((part) => isExpected(part) && holder?.[part] === undefined);
      if (missing) throw missingPart(`${owner}.${missing}`, this.versions);
    }
  }

  /** `wrapMethod`, for a method that the table lists. */
  wrap<Self, Args extends unknown[] = unknown[], Result = unknown>(
    target: object,
    name: NameIn<Rows[number]>,
    wrapper: Wrapper<Self, Args, Result>,
  ): void {
    const method = this.parts.get(name) as string;
    if (!(target as Record<string, unknown>)[method]) throw missingPart(name, this.versions);
    wrapMethod(target, method, wrapper);
  }

  /** A listed part that the caller has read. Throws UNSUPPORTED if it is not there. */
  require<Part>(part: Part | undefined | null, name: NameIn<Rows[number]>): Part {
    if (part === undefined || part === null) throw missingPart(name, this.versions);
    return part;
  }
}
