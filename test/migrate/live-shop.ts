// A shop under load, and its twin, which takes the same writes and no migration.
import pg from 'pg';
import { freshDatabase, sql } from '../support/databases.js';
import { times } from '../support/helpers.js';

const WRITERS = 4;

const schema = (rows) => `
  CREATE TABLE orders (id SERIAL, parent INT, total INT NOT NULL, edits INT NOT NULL DEFAULT 0);
  CREATE TABLE line (order_id INT NOT NULL, n INT NOT NULL);
  INSERT INTO orders (parent, total) SELECT CASE WHEN g % 100 = 0 THEN g - ${WRITERS} END, g % 1000 FROM generate_series(1, ${rows}) AS g;
  INSERT INTO line SELECT g, 0 FROM generate_series(1, ${rows}, 5) AS g;
  ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (parent) REFERENCES orders ON DELETE SET NULL;
  ALTER TABLE line ADD PRIMARY KEY (order_id, n), ADD FOREIGN KEY (order_id) REFERENCES orders ON DELETE CASCADE;
  CREATE INDEX by_parent ON orders (parent) WHERE parent IS NOT NULL;
  CREATE VIEW totals AS SELECT id, total FROM orders;
  CREATE FUNCTION count_edit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF NEW.id > 0 THEN NEW.edits := OLD.edits + 1; END IF; RETURN NEW; END';
  CREATE TRIGGER count_edit BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION count_edit();
  ANALYZE`;

export async function liveShop(rows) {
  const [url, twin] = [await freshDatabase('postgres'), await freshDatabase('postgres')];
  await Promise.all([sql(url, schema(rows)), sql(twin, schema(rows))]);
  const outcome = { statements: 0, longestMs: 0, errors: [] };
  let isRunning = true;

  /** Each writer keeps to rows of its own, so that the twins do not depend on the order among writers. */
  async function write(writer) {
    const [live, copy] = [new pg.Client(url), new pg.Client(twin)];
    await Promise.all([live.connect(), copy.connect()]);
    async function timed(statement) {
      const started = performance.now();
      const result = await live
        .query(statement)
        .catch((error) => void outcome.errors.push(`${statement}: ${error.message}`));
      outcome.longestMs = Math.max(outcome.longestMs, performance.now() - started);
      outcome.statements++;
      return result?.rows;
    }
    const both = (statement) => timed(statement).then(() => copy.query(statement));
    for (let turn = 1; isRunning; turn++) {
      const old = (step) => ((turn * step) % (rows / WRITERS)) * WRITERS + writer;
      const [{ id } = {}] = (await timed(`INSERT INTO orders (total) VALUES (${turn}) RETURNING id`)) ?? [];
      await copy.query(`INSERT INTO orders (id, total) VALUES (${id}, ${turn})`);
      await both(`INSERT INTO line (order_id, n) VALUES (${id}, 1), (${id}, 2)`);
      await both(`UPDATE orders SET total = total + 1 WHERE id = ${old(7919)}`);
      await both(`DELETE FROM orders WHERE id = ${turn % 2 ? id : old(104729)}`);
      await timed(`SELECT * FROM totals WHERE id = ${old(31)}`);
      await live.query('SELECT pg_sleep(0.02)');
    }
    await Promise.all([live.end(), copy.end()]);
  }
  const writing = Promise.all(times(WRITERS, write));

  const checksums = (each) =>
    sql(
      each,
      `SELECT COUNT(*), SUM(hashtext(ROW(id, parent, total, edits)::text)) FROM orders
       UNION ALL SELECT COUNT(*), SUM(hashtext(ROW(order_id, n)::text)) FROM line`,
    );
  return {
    url,
    async stop() {
      isRunning = false;
      await writing;
      return { ...outcome, live: await checksums(url), twin: await checksums(twin) };
    },
  };
}
