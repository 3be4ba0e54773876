// A script as the text that each runner takes.
import type { SqlDialect } from '../../adapters/stores/dialects/dialect.js';
import { doBlock, dollarQuoted } from '../../adapters/stores/dialects/postgres.js';
import type { Program, Script } from './plan.js';

/** A line break in a name must not end the comment. */
const comments = (notes: string[], mark: string) =>
  notes.map((note) => `${mark} ${note.replace(/[\r\n\u2028\u2029]/g, ' ')}\n`).join('');

/** A statement of the user's may end in a comment. */
export const terminated = (statement: string) => `${statement}${/--[^\n]*$/.test(statement) ? '\n' : ''};`;

/** The mysql client would end a trigger at its first semicolon. */
const forClient = (statement: string) =>
  statement.startsWith('CREATE TRIGGER IF NOT EXISTS `') && statement.endsWith('\nEND')
    ? `DELIMITER ;;\n${statement};;\nDELIMITER ;`
    : terminated(statement);

export function asSql(notes: string[], script: Script, end = forClient): string {
  const { before = [], after = [], statements, isTransactional } = script;
  const all = [...before, ...(isTransactional ? ['BEGIN', ...statements, 'COMMIT'] : statements), ...after];
  return `${comments(notes, '--')}\n${all.map(end).join('\n')}`;
}

export function asProgram(notes: string[], { text, language }: Program): string {
  return language === 'sh'
    ? `#!/bin/sh\n${comments(notes, '#')}\n${text}`
    : `${comments(notes, '--')}\n${text}`;
}

/** After a BEGIN, Prisma would report only that the transaction is aborted. One block is as atomic, and fails with its cause. */
export function asPrisma(notes: string[], script: Script, dialect: SqlDialect): string {
  if (dialect !== 'postgres') return asSql(notes, script, terminated);
  const body = script.statements.map((statement) => `EXECUTE ${dollarQuoted(statement, 'step')};\n`).join('');
  return asSql(notes, { ...script, statements: [doBlock(`BEGIN\n${body}END`)], isTransactional: false });
}

/** Drizzle brings the transaction. */
export function asDrizzle(notes: string[], { statements }: Script): string {
  const all = statements.length > 0 ? statements : ['SELECT 1'];
  return `${comments(notes, '--')}\n${all.map(terminated).join('\n--> statement-breakpoint\n')}`;
}

/** TypeORM brings the transaction, and turns SQLite's foreign keys off around it. */
export function asTypeorm(notes: string[], { statements }: Script, className: string): string {
  return `import type { MigrationInterface, QueryRunner } from 'typeorm';

${comments(notes, '//')}export class ${className} implements MigrationInterface {
  name = '${className}';

  async up(queryRunner: QueryRunner): Promise<void> {
${statements.map((statement) => `    await queryRunner.query(${JSON.stringify(statement)});`).join('\n')}
  }

  async down(): Promise<void> {
    throw new Error('The new keys may not fit the old columns. Restore a backup instead.');
  }
}`;
}
