// A short sequence, so that two holders of one worker id collide at once.
const LEASE = { layout: { sequenceBits: 5 } };
const LAG_MS = 2000;

/** The database goes back to an earlier moment, while processes run and start. */
export async function loss(fleet, database) {
  const start = (count) =>
    Array.from({ length: count }, () => fleet.start({ urls: [database.url], lease: LEASE }));
  const early = start(4);
  await fleet.allWork(early, 'at the start');
  await fleet.pause(LAG_MS);

  await database.fallBehind();
  const fellBehindAt = Date.now();
  const forgotten = start(4);
  await fleet.allWork(forgotten, 'before the loss');
  await fleet.pause(LAG_MS);
  const lagMs = Date.now() - fellBehindAt;

  // Those that could tell by their own grants are asleep, so the first newcomers have only the store to go by.
  const witnesses = database.needsSleepingWitnesses ? [...early, ...forgotten] : forgotten;
  for (const { child } of witnesses) child.kill('SIGSTOP');
  await database.lose();
  const late = start(4);
  await fleet.allWork(late, 'in new processes');
  for (const { child } of witnesses) child.kill('SIGCONT');
  const all = [...early, ...forgotten, ...late, ...start(2)];
  await fleet.allWork(all, 'after the loss');
  await fleet.pause(LAG_MS);
  await fleet.shutDown(all);
  if (!fleet.events['store-forgot']) fleet.problems.push('no event told of the loss');
  return `${(lagMs / 1000).toFixed(1)} s of writes lost, under ${all.length} processes`;
}
