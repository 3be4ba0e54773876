import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 120_000;

/** Asks again until the answer is truthy. An error counts as no answer, until the time is up. */
export async function until(what, ask) {
  const deadline = Date.now() + PATIENCE_MS;
  let cause;
  while (Date.now() < deadline) {
    try {
      const answer = await ask();
      if (answer) return answer;
    } catch (error) {
      cause = error;
    }
    await sleep(200);
  }
  throw new Error(`Gave up waiting until ${what}.`, { cause });
}
