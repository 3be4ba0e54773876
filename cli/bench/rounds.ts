// The order in which tables are filled, and how many times.
import { invalidOption } from '../../src/input/options.js';
import type { Engine, Settings } from './engine.js';
import { fillAtFullSpeed, type Recorder } from './fill.js';
import { BASELINE, KEYS, type KeyName } from './keys.js';
import { type Measurement, measure } from './measure.js';
import { type PassTurn, sideBySide } from './side-by-side.js';
import type { Runs } from './summary.js';
import { fillAtRate } from './writers.js';

export type Progress = (share: number, key: KeyName) => void;

export interface Plan {
  /** The baseline first. */
  keys: KeyName[];
  settings: Settings;
  /** Without it, rounds go on until about a minute after `began`. */
  repeats: number | undefined;
  began: number;
}

const WARM_UP_ROWS = 120_000;
const BUDGET_MS = 60_000;
const ROUNDS = { min: 2, max: 15 };
/** A key this far behind needs no second round to be told from the rest. */
const CLEARLY_SLOW = 0.3;
/** Tables that are filled side by side are all on the disk at once. */
const MAX_ROWS_AT_ONCE = 30_000_000;

/** Fills a table for each key, round after round. */
export async function runRounds(
  engine: Engine,
  { keys, settings, repeats, began }: Plan,
  signal: AbortSignal,
  progress: Progress,
): Promise<Runs[]> {
  const entries = keys.map((key): Runs => ({ key, storage: '', runs: [] }));
  const spent = () => (performance.now() - began) / BUDGET_MS;
  const firstRate = ({ runs }: Runs) => (runs[0] as Measurement).rowsPerSecond;

  // Unmeasured, so that no key pays for a cold process, or for the pages that a random key left to be written.
  const warmUp = { ...settings, rows: Math.min(settings.rows, WARM_UP_ROWS) };
  let needsWarmUp = !settings.rate;

  let running = entries;
  for (let round = 0; round < (repeats ?? ROUNDS.max); round++) {
    if (needsWarmUp) await fillTable(engine, BASELINE, warmUp, () => signal.throwIfAborted());
    const roundBegan = spent();
    const rowsDone = new Map<Runs, number>();
    async function run(entry: Runs, pass?: PassTurn): Promise<void> {
      function onRows(rows: number): void {
        signal.throwIfAborted();
        rowsDone.set(entry, rows);
        const share =
          [...rowsDone.values()].reduce((sum, each) => sum + each) / settings.rows / running.length;
        progress(repeats ? (round + share) / repeats : Math.min(spent(), round + share, 0.99), entry.key);
      }
      const { storage, measurement } = await fillTable(engine, entry.key, settings, onRows, pass);
      entry.storage = storage;
      entry.runs.push(measurement);
    }

    // The order alternates, so that no key always meets a cold or a tired machine.
    await runInTurn(engine, settings, round % 2 === 0 ? running : running.toReversed(), run);
    needsWarmUp = !settings.rate && running.some(({ key }) => KEYS[key].scatters);

    if (repeats) continue;
    running = entries.filter((each) => firstRate(each) > CLEARLY_SLOW * firstRate(entries[0] as Runs));
    const nextRound = spent() - roundBegan;
    if (round + 1 >= ROUNDS.min && spent() + nextRound / 2 > 1) break;
  }
  return entries;
}

/** Ordered keys go first, and side by side where the engine keeps their tables apart. */
async function runInTurn(
  engine: Engine,
  settings: Settings,
  entries: Runs[],
  run: (entry: Runs, pass?: PassTurn) => Promise<void>,
): Promise<void> {
  const ascending = entries.filter(({ key }) => !KEYS[key].scatters);
  const scattering = entries.filter(({ key }) => KEYS[key].scatters);
  const takeTurns =
    engine.isolatesTables && !settings.rate && ascending.length * settings.rows <= MAX_ROWS_AT_ONCE;
  if (takeTurns) await sideBySide(ascending.map((entry) => (pass) => run(entry, pass)));
  for (const entry of takeTurns ? scattering : [...ascending, ...scattering]) await run(entry);
}

async function fillTable(
  engine: Engine,
  name: KeyName,
  settings: Settings,
  onRows: (rows: number) => void,
  pass?: PassTurn,
): Promise<{ storage: string; measurement: Measurement }> {
  onRows(0);
  const key = KEYS[name];
  if (key.sqlFunction && engine.target.kind !== 'postgres')
    throw invalidOption('A key in --keys', name, 'left out unless the database is PostgreSQL');
  const table = await engine.openTable(key);
  const fill = (record: Recorder) =>
    settings.rate
      ? fillAtRate(engine.target, table, name, settings, record)
      : fillAtFullSpeed(table, key, settings, record);
  const measurement = await measure(table, key, settings, fill, onRows, pass).finally(table.drop);
  return { storage: table.storage, measurement };
}
