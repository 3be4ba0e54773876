// The SQL of SQLite.
import { detailsOf } from '../../../src/errors.js';
import { advanceReturning, type Dialect } from './dialect.js';

/** SQL cannot tell one file from another, so a driver may put the file's identity in place of this call. */
export const FILE_IDENTITY = 'keyflake_file()';

export const SQLITE: Dialect = {
  name: 'sqlite',
  title: 'SQLite',
  identifierQuote: '"',
  nameType: 'TEXT',
  textType: 'TEXT',
  tableOptions: '',
  integerCast: 'INTEGER',
  textCast: 'TEXT',
  now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
  greatest: 'MAX',
  skipDuplicate: 'ON CONFLICT DO NOTHING',
  // Any write takes SQLite's one lock.
  lockDuplicate: 'ON CONFLICT DO NOTHING',
  fromNothing: '',
  onPrimary: '',
  identity: { facts: () => ({ file: FILE_IDENTITY }), interpret: ({ file }) => ({ parts: { file } }) },
  concat: (texts) => texts.join(' || '),
  advance: advanceReturning,
  withPlaceholders: (sql) => sql,
  classify(error) {
    const { code = '', message = '' } = detailsOf(error);
    if (message.includes('no such table')) return 'missing-table';
    if (/no such function|not authorized to use function/.test(message)) return 'unsupported';
    if (/^SQLITE_(BUSY|LOCKED|PROTOCOL)/.test(`${code}`) || message.includes('database is locked'))
      return 'contention';
    return /^SQLITE_(READONLY|PERM)/.test(`${code}`) ? 'denied' : undefined;
  },
};
