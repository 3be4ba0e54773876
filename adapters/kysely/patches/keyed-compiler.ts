// Wraps a dialect's compiler, to put slots and exact keys into each statement.
import type { QueryCompiler } from 'kysely';
import { rewrite, tableAt } from '../read/rewrite.js';
import { withExactSelections } from '../read/selections.js';
import { type InsertNotes, isPlainInsert, withSlots } from '../write/insert.js';
import type { KeyedDialect } from './keyed-driver.js';

/** After every plugin, so that names are the database's own. */
export function keyedCompiler(inner: QueryCompiler, keyed: KeyedDialect): QueryCompiler {
  const { dialect, map, scopeOf } = keyed;
  const compile: QueryCompiler['compileQuery'] = (given, id) => {
    if (isPlainInsert(given)) {
      const table = tableAt(given.into, map);
      return inner.compileQuery(table ? withSlots(given, table, keyed, true) : given, id);
    }
    const query = rewrite(given, scopeOf(given), keyed);
    const sent = withExactSelections(query, scopeOf(query), dialect);
    // Rows are read by the query as it was before its JSON was cast.
    return sent === query ? inner.compileQuery(query, id) : { ...inner.compileQuery(sent, id), query };
  };

  function takeNotes(): InsertNotes | undefined {
    const { notes } = keyed;
    if (notes.given.length + notes.leftToDatabase.length === 0) return undefined;
    keyed.notes = { given: [], leftToDatabase: [] };
    return notes;
  }

  return {
    compileQuery(given, id) {
      // A statement that was refused may have left some.
      takeNotes();
      const compiled = compile(given, id);
      const notes = takeNotes();
      if (notes) keyed.notesOf.set(compiled.query, notes);
      return compiled;
    },
  };
}
