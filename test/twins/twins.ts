// The oracle. Two databases hold the same rows: the plain twin has a library alone and small keys, and the keyed
// twin has keyflake and the same keys plus an offset. A generated case must mean the same on both.
import { inspect, isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { freshDatabase } from '../support/databases.js';
import { builtRelease } from '../support/release.js';
import { sqlScript } from '../support/statement.js';

/** Neighbours of this are equal as doubles, so any rounding shows. */
export const OFFSET = 924803631318831000n;
/** Text that a careless adapter would take for a key. */
export const DECOYS = ['007', `${OFFSET + 2n}`, '0924803631318831003', 'text'];
/** Stored by others, in either letter case. */
export const ULIDS = [
  '01ARZ3NDEKTSV4RRFFQ69G5FAV',
  '01arz3ndektsv4rrffq69g5faw',
  '01ARZ3NDEKTSV4RRFFQ69G5FAX',
  '01arz3ndektsv4rrffq69g5fay',
];
export const TABLES = ['orders', 'line', 'tag', 'doc', 'page'];

const { KEYFLAKE_CASES = 300, KEYFLAKE_SEED = 1, KEYFLAKE_RELEASE } = process.env;

/** Today's adapter or, to see what the oracle finds there, that of a release. */
export const loadAdapter = (name) =>
  import(
    KEYFLAKE_RELEASE
      ? `${builtRelease(KEYFLAKE_RELEASE)}/dist/esm/adapters/${name}/index.js`
      : `../../adapters/${name}/index.ts`
  );

/** Keys are 1 to 49 in the plain twin, and every other integer is 100 or more. `tag` has no keys, whatever its names say. */
export async function twinDatabase(kind, offset, key = 'BIGINT') {
  const url = await freshDatabase(kind);
  const at = (small) => (small === null ? 'NULL' : offset + BigInt(small));
  const text = kind === 'mysql' ? 'VARCHAR(30) COLLATE utf8mb4_bin' : 'VARCHAR(30)';
  const rows = (list, row) => list.map((each, index) => `(${row(each, index)})`).join();
  const decoy = (index) => `'${DECOYS[index % DECOYS.length]}'`;
  await sqlScript(
    url,
    `CREATE TABLE orders (id ${key} NOT NULL PRIMARY KEY, _id ${text}, total INTEGER);
     CREATE TABLE line (id ${key} NOT NULL PRIMARY KEY, order_id BIGINT, orderid ${text}, total INTEGER);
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

/** Seeded choices. Each twin makes the same ones, and `forms` names them for a report. */
export class Choices {
  forms = new Set();

  constructor(seed) {
    this.state = Math.imul(seed, 0x9e3779b1);
  }

  below(count) {
    this.state = (this.state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    return (Math.imul(mixed ^ (mixed >>> 13), 0x85ebca6b) >>> 8) % count;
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
function translated(value, format, name = '') {
  if (Array.isArray(value)) return value.map((each) => translated(each, format, name));
  if (value && typeof value === 'object')
    return Object.fromEntries(
      Object.entries(value).map(([inner, each]) => [
        inner,
        translated(each, format, name.startsWith('raw') ? name : inner),
      ]),
    );
  return isSmall(value) && name !== 'n'
    ? (name.startsWith('raw') ? String : format)(OFFSET + BigInt(value))
    : value;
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
  return typeof value === 'bigint' && name.startsWith('raw') ? `${value}` : value;
}

async function outcomeOf(run, seed) {
  const choices = new Choices(seed);
  try {
    return { value: await run(choices), choices };
  } catch (error) {
    return { error, choices };
  }
}

/** `plain` and `keyed` each run one case from its choices. `format` gives a key the type that the keyed twin promises. */
export async function expectTwinsToAgree({ plain, keyed, format, share = 1 }) {
  const cases = Math.ceil(KEYFLAKE_CASES * share);
  const counts = { agreed: 0, refused: 0, invalid: 0 };
  const disagreements = [];
  for (let seed = Number(KEYFLAKE_SEED); seed < Number(KEYFLAKE_SEED) + cases; seed++) {
    const [wanted, got] = await Promise.all([outcomeOf(plain, seed), outcomeOf(keyed, seed)]);
    const expected = translated(wanted.value, format);
    if (wanted.error && got.error) counts.invalid++;
    else if (got.error?.name === 'KeyflakeError') counts.refused++;
    else if (!wanted.error && !got.error && isDeepStrictEqual(plainData(got.value), expected))
      counts.agreed++;
    else
      disagreements.push({
        seed,
        forms: [...got.choices.forms],
        sql: got.choices.sql,
        wanted: wanted.error?.message ?? expected,
        got: got.error?.message ?? got.value,
      });
    if (process.env.DEBUG_TWINS && got.error && seed < 400)
      console.log([...got.choices.forms].join(), '::', got.error.message.slice(-160));
  }
  if (process.env.KEYFLAKE_CASES)
    console.log(expect.getState().currentTestName, { ...counts, disagreed: disagreements.length });
  const simplest = simplestOfEachKind(disagreements).map((each) =>
    inspect(each, { depth: 6, breakLength: 2000, compact: 9 }).slice(0, 900),
  );
  expect(simplest, `${disagreements.length} of ${cases} cases disagree`).toEqual([]);
  expect(counts.refused, 'cases refused').toBeLessThan(cases / 100);
  expect(counts.invalid, 'cases that fail on both twins').toBeLessThan(cases / 20);
}

/** The case with the fewest forms stands for all that have those forms and more. */
function simplestOfEachKind(disagreements) {
  const kinds = [];
  for (const each of disagreements.toSorted((a, b) => a.forms.length - b.forms.length))
    if (!kinds.some(({ forms }) => forms.every((form) => each.forms.includes(form)))) kinds.push(each);
  return kinds;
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
