import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Counts what the processes wrote out, trusting nothing that they reported. */
export function tally(folder, kind) {
  const files = readdirSync(folder)
    .filter((name) => name.endsWith(`.${kind}`))
    .map((name) => readFileSync(join(folder, name)))
    // A killed process may have left part of an id.
    .map((bytes) => new BigUint64Array(Uint8Array.from(bytes).buffer, 0, bytes.length >> 3));
  const all = new BigUint64Array(files.reduce((total, ids) => total + ids.length, 0));
  let filled = 0;
  let descents = 0;
  for (const ids of files) {
    for (let at = 1; at < ids.length; at++) if (ids[at] <= ids[at - 1]) descents++;
    all.set(ids, filled);
    filled += ids.length;
  }
  all.sort();
  let repeats = 0;
  for (let at = 1; at < all.length; at++) if (all[at] === all[at - 1]) repeats++;
  return { ids: all.length, repeats, descents };
}
