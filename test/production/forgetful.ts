import { memoryStore } from 'keyflake/stores';
import { vi } from 'vitest';
import { readNote, STORE_NOTE } from '../../src/recovery/notes.js';
import { realRuntime } from '../../src/runtime.js';

/** A database whose identity and clock a test sets. Each call of `connect` is another process's store on it. */
export function database() {
  const [rows, names] = [memoryStore(), new Set()];
  const state = { identity: 'server=a', now: 1000, rows };
  const readCounter = async (name) => [
    name,
    await state.rows.advanceCounter({ name, count: 0, floor: 0n, max: 2n ** 63n }),
  ];
  const underIdentity =
    (write, refusal) =>
    async (...args) =>
      (args.at(-1)?.identity ?? state.identity) === state.identity ? write(...args) : refusal;
  const connect = () => ({
    ...rows,
    insertLease: underIdentity(rows.insertLease, false),
    updateLease: underIdentity(rows.updateLease, false),
    advanceCounter: underIdentity(
      (advance) => names.add(advance.name) && state.rows.advanceCounter(advance),
      undefined,
    ),
    recovery: {
      async readLease({ namespace, workerId }) {
        return {
          lease: (await rows.readLeases(namespace)).leases.find((row) => row.workerId === workerId),
          now: state.now,
          identity: state.identity,
        };
      },
      readCounters: async (name) =>
        new Map(await Promise.all([...names].filter((each) => (name ?? each) === each).map(readCounter))),
    },
  });
  const sleep = vi.fn(async () => {});
  const link = () => ({ store: connect(), timeoutMs: 1000, runtime: { ...realRuntime, sleep } });
  const record = async (era) => (await readNote(link(), STORE_NOTE)).replace(era);
  return { state, link, record, sleep };
}
