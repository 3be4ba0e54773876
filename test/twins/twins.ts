// The oracle. Two databases hold the same rows: the plain twin has a library alone and small keys, and the keyed
// twin has keyflake and the same keys plus an offset. A generated case must mean the same on both.
import { inspect, isDeepStrictEqual } from 'node:util';
import { createPublicIds } from 'keyflake';
import { expect } from 'vitest';
import { freshDatabase } from '../support/databases.js';
import { builtRelease } from '../support/release.js';
import { sqlScript } from '../support/statement.js';

/** Neighbours of this are equal as doubles, so any rounding shows. */
export const OFFSET = 924803631318831000n;
const SAFE_OFFSET = 9007199254740000n;

const keyType = (as, kind, offset, format) => ({
  as,
  kind,
  offset,
  keyOf: (small) => format(offset + BigInt(small)),
  storedOf: (small) => (as === 'public' ? offset + BigInt(small) : format(offset + BigInt(small))),
});
/** Cases compare the keys of different tables, so all have one public name. */
export const PUBLIC = {
  publicName: 'twin',
  // The decoy columns are named as if they held keys.
  publicIds: { secret: crypto.getRandomValues(new Uint8Array(32)), strict: false },
};
const twinIds = createPublicIds({
  entity: PUBLIC.publicName,
  kind: 'snowflake',
  secret: PUBLIC.publicIds.secret,
});
/** `keyOf` gives a key of the plain twin as the keyed twin's program holds it. */
export const KEY_TYPES = {
  string: keyType('string', 'snowflake', OFFSET, String),
  bigint: keyType('bigint', 'snowflake', OFFSET, BigInt),
  number: keyType('number', 'ticket', SAFE_OFFSET, Number),
  public: keyType('public', 'snowflake', OFFSET, twinIds.encode),
  small: keyType('public', 'ticket', 0n, twinIds.encode),
  padded: keyType('padded', 'snowflake', OFFSET, (key) => `${key}`.padStart(19, '0')),
};
/** For sorting keys of any type. */
export const orderOf = (key) => twinIds.tryDecode(key) ?? BigInt(key);
/** Text that a careless adapter would take for a key. */
export const DECOYS = ['007', `${OFFSET + 2n}`, '0924803631318831003', 'text'];
/** Stored by others, in either letter case. */
export const ULIDS = [
  '01ARZ3NDEKTSV4RRFFQ69G5FAV',
  '01arz3ndektsv4rrffq69g5faw',
  '01ARZ3NDEKTSV4RRFFQ69G5FAX',
  '01arz3ndektsv4rrffq69g5fay',
];
/** Those, and the spelling that keyflake would have given the ones in small letters, which no row has. */
export const SOUGHT_ULIDS = [...new Set([...ULIDS, ...ULIDS.map((id) => id.toUpperCase())])];
export const TABLES = ['orders', 'line', 'tag', 'doc', 'page'];

const { KEYFLAKE_CASES = 200, KEYFLAKE_SEED = 1, KEYFLAKE_RELEASE } = process.env;

/** Today's adapter or, to see what the oracle finds there, that of a release. */
export const loadAdapter = (name) =>
  import(
    KEYFLAKE_RELEASE
      ? `${builtRelease(KEYFLAKE_RELEASE)}/dist/esm/adapters/${name}/index.js`
      : `../../adapters/${name}/index.ts`
  );

/** Keys are 1 to 49 in the plain twin, and every other integer is 100 or more. `tag` has no keys, whatever its names say. */
export async function twinDatabase(kind, { as, storedOf } = { storedOf: Number }) {
  const url = await freshDatabase(kind);
  const key = as === 'padded' ? 'VARCHAR(19)' : 'BIGINT';
  const at = (small) => (small === null ? 'NULL' : `'${storedOf(small)}'`);
  const text = kind === 'mysql' ? 'VARCHAR(30) COLLATE utf8mb4_bin' : 'VARCHAR(30)';
  const rows = (list, row) => list.map((each, index) => `(${row(each, index)})`).join();
  const decoy = (index) => `'${DECOYS[index % DECOYS.length]}'`;
  await sqlScript(
    url,
    `CREATE TABLE orders (id ${key} NOT NULL PRIMARY KEY, _id ${text}, total INTEGER);
     CREATE TABLE line (id ${key} NOT NULL PRIMARY KEY, order_id ${key}, orderid ${text}, total INTEGER);
     CREATE TABLE tag (id ${text} NOT NULL PRIMARY KEY, order_id ${text}, total INTEGER);
     CREATE TABLE doc (id ${text} NOT NULL PRIMARY KEY, total INTEGER);
     CREATE TABLE page (id ${key} NOT NULL PRIMARY KEY, doc_id ${text});
     INSERT INTO orders VALUES ${rows([1, 2, 3, 4, 5], (id, index) => [at(id), decoy(index), 100 + (index % 3)])};
     INSERT INTO line VALUES ${rows([1, 1, 2, 4, 4, null], (order, index) => [at(index + 2), at(order), decoy(index), 100 + (index % 4)])};
     INSERT INTO tag VALUES ${rows(DECOYS, (_, index) => [decoy(index), decoy(index + 1), 100 + index])};
     INSERT INTO doc VALUES ${rows(ULIDS, (id, index) => [`'${id}'`, 100 + index])};
     INSERT INTO page VALUES ${rows(ULIDS, (id, index) => [at(index + 1), `'${id}'`])};`,
  );
  return url;
}

/** Seeded choices, or a replay of given ones. Each twin makes the same, and `forms` names them for a report. */
export class Choices {
  forms = new Set();
  made = [];

  constructor(source) {
    this.replay = Array.isArray(source) ? source : undefined;
    this.state = Math.imul(source, 0x9e3779b1);
  }

  below(count) {
    this.state = (this.state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    const random = Math.imul(mixed ^ (mixed >>> 13), 0x85ebca6b) >>> 8;
    this.made.push((this.replay ? (this.replay[this.made.length] ?? 0) : random) % count);
    return this.made.at(-1);
  }

  pick(...items) {
    return items[this.below(items.length)];
  }

  /** Runs one of the named ways to build something. A way that is false is not on offer. */
  form(ways) {
    const [name, build] = this.pick(...Object.entries(ways).filter(([, each]) => each));
    this.forms.add(name);
    return build();
  }
}

const isSmall = (value) => typeof value !== 'object' && /^([1-9]|[1-4]\d)$/.test(`${value}`);

/**
 * What the keyed twin must give for a result of the plain one. Under the name `n` is a count. Under a name that
 * begins with `raw`, a key may have any type that is exact.
 */
function translated(value, type, name = '') {
  if (Array.isArray(value)) return value.map((each) => translated(each, type, name));
  if (value && typeof value === 'object')
    return Object.fromEntries(
      Object.entries(value).map(([inner, each]) => [
        inner,
        translated(each, type, name.startsWith('raw') ? name : inner),
      ]),
    );
  if (!isSmall(value) || name === 'n') return value;
  return name.startsWith('raw') ? `${type.storedOf(value)}` : type.keyOf(value);
}

function plainData(value, name = '') {
  if (Array.isArray(value)) return value.map((each) => plainData(each, name));
  if (value && typeof value === 'object')
    return Object.fromEntries(
      Object.entries(value).map(([inner, each]) => [
        inner,
        plainData(each, name.startsWith('raw') ? name : inner),
      ]),
    );
  // SQL of the user's own may give a public key raw.
  if (name.startsWith('raw') && twinIds.tryDecode(value)) return `${twinIds.decode(value)}`;
  const isKey = typeof value === 'bigint' || (Number.isSafeInteger(value) && value > SAFE_OFFSET);
  return isKey && name.startsWith('raw') ? `${value}` : value;
}

async function outcomeOf(run, source) {
  const choices = new Choices(source);
  try {
    // Several queries in a row, since an answer must not depend on what was read before.
    const value = [];
    for (let left = choices.below(2); left >= 0; left--) value.push(await run(choices));
    return { value, choices };
  } catch (error) {
    return { error, choices };
  }
}

async function judge({ plain, keyed, type }, source) {
  const [wanted, got] = await Promise.all([outcomeOf(plain, source), outcomeOf(keyed, source)]);
  const expected = translated(wanted.value, type);
  const { made, forms, sql } = got.choices;
  const found = {
    made,
    forms: [...forms],
    sql,
    wanted: wanted.error?.message ?? expected,
    got: got.error?.message ?? got.value,
  };
  if (wanted.error && got.error) return { ...found, verdict: 'invalid' };
  if (got.error?.name === 'KeyflakeError') return { ...found, verdict: 'refused' };
  const agrees = !wanted.error && !got.error && isDeepStrictEqual(plainData(got.value), expected);
  return { ...found, verdict: agrees ? 'agreed' : 'disagreed' };
}

/** The first way of each choice is the plainest, so each is set to that wherever the twins still disagree. */
async function shrunk(twins, failure) {
  let smallest = failure;
  for (let at = 0; at < smallest.made.length; at++) {
    const simpler = smallest.made[at] > 0 && (await judge(twins, smallest.made.with(at, 0)));
    if (simpler.verdict === 'disagreed') smallest = simpler;
  }
  return smallest;
}

/** `plain` and `keyed` each run one case from its choices. `type` is that of the keyed twin's keys. */
export async function expectTwinsToAgree({ share = 1, ...twins }) {
  const cases = Math.ceil(KEYFLAKE_CASES * share);
  const counts = { agreed: 0, disagreed: 0, refused: 0, invalid: 0 };
  /** Shrunk failures. Each stands for all that have its forms and more. */
  const kinds = [];
  const isKnown = (failure) => kinds.some(({ forms }) => forms.every((form) => failure.forms.includes(form)));
  for (let seed = Number(KEYFLAKE_SEED); seed < Number(KEYFLAKE_SEED) + cases; seed++) {
    const outcome = await judge(twins, seed);
    counts[outcome.verdict]++;
    if (outcome.verdict !== 'disagreed' || isKnown(outcome)) continue;
    const { made: _, verdict, ...smallest } = await shrunk(twins, outcome);
    if (!isKnown(smallest)) kinds.push({ seed, ...smallest });
  }
  if (process.env.KEYFLAKE_CASES) console.log(expect.getState().currentTestName, JSON.stringify(counts));
  const shown = kinds.map((each) => inspect(each, { depth: 6, breakLength: 2000, compact: 9 }).slice(0, 900));
  expect(shown, `${counts.disagreed} of ${cases} cases disagree`).toEqual([]);
  expect(counts.refused, 'cases refused').toBeLessThan(cases / 100);
  expect(counts.invalid, 'cases that fail on both twins').toBeLessThan(cases / 20);
}

/** Runs a write, reads every table, and takes the write back. */
export async function undone(transaction, write) {
  const undo = new Error('undo');
  await transaction(async (tx) => {
    undo.result = await write(tx);
    throw undo;
  }).catch((error) => error === undo || Promise.reject(error));
  return undo.result;
}
