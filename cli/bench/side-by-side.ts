// Lets several tables be filled in turns.

/** Lets the others have a turn, and resolves when it is ours again. */
export type PassTurn = () => Promise<void>;

/**
 * Runs tasks one at a time, each until it passes the turn, so that a slow spell of the machine falls on all alike.
 * When one fails, the others fail at their next turn, and all have ended before this rejects.
 */
export async function sideBySide(tasks: ((pass: PassTurn) => Promise<void>)[]): Promise<void> {
  const failure = new AbortController();
  const waiting: (() => void)[] = [];
  const wait = () => new Promise<void>((resolve) => waiting.push(resolve));
  const wakeNext = () => waiting.shift()?.();

  async function pass(): Promise<void> {
    const turn = wait();
    wakeNext();
    await turn;
    failure.signal.throwIfAborted();
  }

  const ended = tasks.map((task) =>
    wait()
      .then(() => (failure.signal.aborted ? undefined : task(pass)))
      .catch((error) => failure.abort(error))
      .finally(wakeNext),
  );
  wakeNext();
  await Promise.all(ended);
  failure.signal.throwIfAborted();
}
