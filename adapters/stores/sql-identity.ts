import type { Dialect } from './dialects/dialect.js';
import type { Statements } from './statements.js';

/** How this account can tell, on this server, that another server or a restored table has taken over. */
export interface SqlIdentity {
  /** Gives `name=value&` for each part. */
  expression: string;
  /** False where it must be read before a write, since a replica would work it out differently. */
  fitsInWrites: boolean;
}

/** Managed services refuse some functions, so only the parts that answer are kept. */
export async function probeIdentity(
  dialect: Dialect,
  parts: Record<string, string>,
  statements: Statements,
  signal: AbortSignal,
): Promise<SqlIdentity> {
  const usable = ["''"];
  for (const [name, value] of Object.entries(parts)) {
    const text = dialect.concat([`'${name}='`, `CAST(${value} AS ${dialect.textCast})`, "'&'"]);
    const outcome = await statements.attempt(`SELECT ${text}`, [], signal);
    if ('failure' in outcome && outcome.failure === 'contention') throw outcome.cause;
    if ('rows' in outcome) usable.push(`COALESCE(${text}, '')`);
  }
  return {
    expression: dialect.concat(usable),
    fitsInWrites: !(await statements.holds(dialect.replaysStatements, signal)),
  };
}
