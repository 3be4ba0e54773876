// The oracle is a twin table on SQLite's AUTOINCREMENT. After any sequence of writes, the table of tickets must hold
// the same rows. Generated keys may differ, since tickets come in blocks, so rows are told apart by their emails.
import Database from 'better-sqlite3';
import { keyedCollection } from 'keyflake/mongodb';
import { MongoClient } from 'mongodb';
import { describe, expect, onTestFinished, test } from 'vitest';
import { rows, run } from '../migrate/support.js';
import { describeOn, freshDatabase, SQL } from '../support/databases.js';
import { times } from '../support/helpers.js';
import { Choices } from '../twins/twins.js';
import { databaseWith, itemsTable, ORMS, openItems } from './items.js';

const { KEYFLAKE_CASES = 60, KEYFLAKE_SEED = 1 } = process.env;
const TICKETS = { blocks: 'ticket', strict: { kind: 'ticket', strict: true } };

function autoIncrementTwin() {
  const db = new Database().exec(itemsTable('INTEGER PRIMARY KEY AUTOINCREMENT', 'item'));
  const write = (ending) => (item) =>
    db.prepare(`INSERT INTO item VALUES (?, ?, ?) ${ending}`).run(item.id ?? null, item.email, item.name);
  return {
    insert: (items) => items.toSorted((a, b) => Number(!a.id) - Number(!b.id)).forEach(write('')),
    upsert: write('ON CONFLICT (email) DO UPDATE SET name = excluded.name'),
    ignore: write('ON CONFLICT DO NOTHING'),
    remove: (email) => db.prepare('DELETE FROM item WHERE email = ?').run(email),
    read: () => db.prepare('SELECT * FROM item').all(),
  };
}

/**
 * Runs one sequence on the twin and on `table`. With `isShared`, other clients and raw SQL write too. A key that they
 * bring may lie in a client's block, so a plain insert may then fail, once: it is counted, and tried again.
 */
async function play(table, isShared) {
  const [choices, twin] = [new Choices(Number(KEYFLAKE_SEED) + Number(isShared)), autoIncrementTwin()];
  const clients = await Promise.all(times(isShared ? 3 : 1, table.open));
  const counts = { errors: 0, keysBrought: 0, reused: 0 };
  const [emailsById, brought] = [new Map(), new Map()];
  let stored = [];

  /** Keys that neither table holds: most of them just where the next tickets are. */
  function freeKeys(count) {
    const taken = new Set([...emailsById.keys(), ...twin.read().map(({ id }) => id)]);
    let key =
      Math.max(0, ...stored.map(({ id }) => id)) + choices.pick(0, 0, 0, 2, 40) - choices.pick(0, 0, 20);
    counts.keysBrought++;
    return times(count, () => {
      do key++;
      while (key < 1 || taken.has(key));
      return BigInt(key);
    });
  }

  for (let step = 0; step < KEYFLAKE_CASES; step++) {
    const at = choices.below(clients.length);
    const item = (index = 0) => ({ email: `${step}.${index}`, name: `step ${step}` });
    const oldOrNew = () => ({
      ...item(),
      ...(stored.length && choices.below(3) === 0 && { email: choices.pick(...stored).email }),
    });
    const withKeys = () => freeKeys(1 + choices.below(4)).map((id, index) => ({ ...item(index), id }));
    async function both(call, given) {
      twin[call](given);
      for (const { id, email } of [given].flat()) if (id) brought.set(email, Number(id));
      await clients[at][call](given).catch((error) => {
        if (!isShared || (call !== 'insert' && !table.upsertsFailLoudly)) throw error;
        counts.errors++;
        return clients[at][call](given);
      });
    }
    await choices.form({
      insert: () => both('insert', times(1 + choices.below(3), item)),
      upsert: () => both('upsert', oldOrNew()),
      ignore: () => both('ignore', oldOrNew()),
      seed: () => both('insert', withKeys()),
      'seed among keyless rows': !isShared && (() => both('insert', [item(8), ...withKeys(), item(9)])),
      import:
        isShared &&
        (async () => {
          const items = withKeys();
          twin.insert(items);
          await table.import(items);
        }),
      async delete() {
        const { email = '' } = stored.at(-1) ?? {};
        twin.remove(email);
        await table.remove(email);
      },
      async restart() {
        await clients[at].close();
        clients[at] = await table.open();
      },
    });

    stored = (await table.read()).map((row) => ({ ...row, id: Number(row.id) })).sort((a, b) => a.id - b.id);
    const content = (all) => all.map(({ email, name }) => `${email}: ${name}`).sort();
    expect(content(stored), `step ${step}`).toEqual(content(twin.read()));
    for (const { id, email } of stored) {
      expect(id).toBe(brought.get(email) ?? id);
      if ((emailsById.get(id) ?? email) !== email) counts.reused++;
      emailsById.set(id, email);
    }
  }
  return counts;
}

function defineTests(tableFor) {
  describe.each(Object.keys(TICKETS))('in %s', (mode) => {
    test('one client loses no row, meets no error, and uses no deleted key again', async () => {
      expect(await play(await tableFor(TICKETS[mode]), false)).toMatchObject({ errors: 0, reused: 0 });
    });

    test('several clients and raw SQL lose no row, with fewer errors than writes that brought keys', async () => {
      const { errors, keysBrought } = await play(await tableFor(TICKETS[mode]), true);
      if (process.env.KEYFLAKE_CASES) console.log(expect.getState().currentTestName, { errors, keysBrought });
      expect(errors).toBeLessThan(keysBrought);
    });
  });
}

describeOn(SQL, 'tickets', (kind) => {
  describe.each(ORMS)('through %s', (orm) =>
    defineTests(async (choice) => {
      const url = await databaseWith(kind, itemsTable());
      const values = (items) => items.map(({ id, email, name }) => `(${id}, '${email}', '${name}')`);
      return {
        open: () => openItems(orm, kind, url, choice),
        import: (items) => run(url, `INSERT INTO "IntegerItem" VALUES ${values(items)}`),
        remove: (email) => run(url, `DELETE FROM "IntegerItem" WHERE email = '${email}'`),
        read: () => rows(url, 'SELECT * FROM "IntegerItem"'),
      };
    }),
  );
});

describeOn(['mongodb'], 'tickets', (kind) =>
  defineTests(async (id) => {
    const url = await freshDatabase(kind);
    const connect = () => {
      const client = new MongoClient(url);
      onTestFinished(() => client.close());
      return client;
    };
    const plain = connect().db().collection('items');
    const documents = (items) => items.map(({ id: _id, ...rest }) => ({ ...rest, ...(_id && { _id }) }));
    return {
      upsertsFailLoudly: true,
      async open() {
        const client = connect();
        const items = await keyedCollection(client.db(), 'items', { id });
        const change =
          (operator) =>
          ({ email, name }) =>
            items.updateOne({ email }, { [operator]: { name } }, { upsert: true });
        return {
          // A failed insertMany keeps its first documents.
          insert: (given) =>
            items.insertMany(documents(given)).catch(async (error) => {
              await plain.deleteMany({ email: { $in: given.map(({ email }) => email) } });
              throw error;
            }),
          upsert: change('$set'),
          ignore: change('$setOnInsert'),
          close: () => client.close(),
        };
      },
      import: (items) => plain.insertMany(documents(items)),
      remove: (email) => plain.deleteOne({ email }),
      read: async () => (await plain.find().toArray()).map(({ _id, ...rest }) => ({ ...rest, id: _id })),
    };
  }),
);
