import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTickets } from 'keyflake';
import mysql from 'mysql2/promise';
import { expect, test } from 'vitest';
import { numbers } from '../sql-keys/support.js';
import { describeOn, freshDatabase, scratchFolder, sql, storeAt } from '../support/databases.js';
import { run as exec } from '../support/helpers.js';
import { migration, refusal, run } from './support.js';

const SHOP = `CREATE TABLE customer (id INT PRIMARY KEY); INSERT INTO customer VALUES (1);
  CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, customer INT DEFAULT 1, total INT COMMENT 'it''s $HOME',
    CONSTRAINT of_customer FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE CASCADE);
  CREATE TABLE audit (n INT PRIMARY KEY, order_id INT); INSERT INTO audit VALUES (1, 1);
  INSERT INTO orders (total) ${numbers(5000)}`;

/** A function that runs one step of the online script. */
async function onlineScript(url) {
  const [script, options] = ['widen.sh', 'my.cnf'].map((name) => join(scratchFolder(), name));
  const { hostname, port, username, password } = new URL(url);
  writeFileSync(
    options,
    `[client]\nhost=${hostname}\nport=${port}\nuser=${username}\npassword=${password}\n`,
  );
  const text = await migration(
    url,
    '--table',
    'orders',
    '--also',
    'audit.order_id',
    '--to',
    'ticket',
    '--online',
    '--batch',
    '500',
  );
  expect(text).not.toContain(password);
  writeFileSync(script, text);
  return (...args) => exec('sh', [script, ...args], { env: { ...process.env, KEYFLAKE_MYSQL_CNF: options } });
}

const succeeded = expect.objectContaining({ code: 0 });
const definitionOf = async (url) =>
  (await sql(url, 'SHOW CREATE TABLE orders'))[0]['Create Table'].replace(/ AUTO_INCREMENT=\d+/, '');
const leftovers = (url) =>
  sql(
    url,
    `SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME REGEXP '^keyflake_(new|old)'
     UNION SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE()`,
  );

describeOn(['mysql', 'mariadb'], 'migrate --online', (kind) => {
  test('copies each table once beside a writer, and then switches', async () => {
    const url = await freshDatabase(kind);
    await run(
      url,
      `${SHOP}; CREATE TABLE twin (PRIMARY KEY (id)) SELECT id + 0 AS id, customer, total FROM orders`,
    );
    const [before, step] = [await definitionOf(url), await onlineScript(url)];
    const writer = await mysql.createConnection(url);
    let [isCopying, last] = [true, 0];
    const writing = (async () => {
      for (let turn = 1; isCopying; turn++) {
        [{ insertId: last }] = await writer.query(`INSERT INTO orders (total) VALUES (${turn})`);
        await writer.query(`INSERT INTO twin VALUES (${last}, 1, ${turn})`);
        for (const table of ['orders', 'twin']) {
          await writer.query(`UPDATE ${table} SET total = total + 1 WHERE id = ${(turn * 37) % 5000}`);
          await writer.query(`DELETE FROM ${table} WHERE id = ${(turn * 53) % 5000}`);
        }
      }
    })().finally(() => writer.end());
    expect(await step('copy', '--recursion-method=none')).toEqual(succeeded);
    isCopying = false;
    await writing;
    for (const _ of ['once', 'again']) expect(await step('switch')).toEqual(succeeded);

    const contents = (table) =>
      sql(url, `SELECT CONCAT_WS(' ', id, customer, total) AS line FROM ${table} ORDER BY id`);
    expect(await contents('orders')).toEqual(await contents('twin'));
    expect(await definitionOf(url)).toBe(
      before.replace(
        /`id` int(\(11\))? NOT NULL AUTO_INCREMENT/,
        (_, width) => `\`id\` bigint${width ? '(20)' : ''} NOT NULL`,
      ),
    );
    expect(await leftovers(url)).toEqual([]);
    expect(
      await createTickets({ store: await storeAt(url), name: 'orders.id', strict: true }).next(),
    ).toBeGreaterThan(last);
  });

  test('does not switch to a copy that differs, and can be taken back', async () => {
    const url = await freshDatabase(kind);
    await run(url, SHOP);
    const [before, step] = [await definitionOf(url), await onlineScript(url)];
    expect(await step('copy', '--recursion-method=none')).toEqual(succeeded);
    const [{ TABLE_NAME: copy }] = (await leftovers(url)).filter(({ TABLE_NAME }) =>
      /new_orders/.test(TABLE_NAME),
    );
    await sql(url, `UPDATE ${copy} SET total = -1 LIMIT 1`);
    expect(await step('switch')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/copy of orders is not whole/),
    });
    expect(await step('undo')).toEqual(succeeded);
    expect([await definitionOf(url), await leftovers(url)]).toEqual([before, []]);
  });

  test.each([
    ['CREATE TABLE b (a INT, CONSTRAINT to_a FOREIGN KEY (a) REFERENCES a (id))', /to_a of b .* orphans/],
    ['CREATE TRIGGER t BEFORE INSERT ON a FOR EACH ROW SET @n = 1', /cannot keep the trigger t/],
  ])('refuses first: %s', async (statement, message) => {
    const url = await freshDatabase(kind);
    await run(url, `CREATE TABLE a (id INT AUTO_INCREMENT PRIMARY KEY); ${statement}`);
    expect(await refusal(url, '--table', 'a', '--online')).toMatch(message);
  });
});
