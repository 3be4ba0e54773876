// Writes the dumps of one release: npx tsx test/stored-data/make-dumps.ts 1.2.0
// It needs KEYFLAKE_POSTGRES_URL, KEYFLAKE_MYSQL_URL and KEYFLAKE_MONGODB_URL, pg_dump and mysqldump.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { BSON, MongoClient } from 'mongodb';
import { builtRelease } from '../support/release.js';
import { sql, sqlScript } from '../support/statement.js';
import { openDocuments, openShop, SECRET } from './shop.js';

const DATABASE = 'keyflake_dump';
const [version] = process.argv.slice(2);
const [release, folder] = [builtRelease(version), `test/stored-data/${version}`];
const { exports, bin } = JSON.parse(readFileSync(`${release}/package.json`, 'utf8'));
const load = (subpath) => import(`${release}/${exports[subpath].import.default}`);
const output = (program, args, env) =>
  execFileSync(program, args, { encoding: 'utf8', env: { ...process.env, ...env } });

const { createPublicIds } = await load('.');
const publicIds = createPublicIds({ entity: 'sale', kind: 'snowflake', prefix: 'sale', secret: SECRET });
const shown = {};

async function sell(kind, url) {
  const { sales, close } = await openShop(await load('./typeorm'), url, version, { synchronize: true });
  const rows = [];
  for (const tenant of [1, 1, 2]) rows.push(await sales.save({ tenant }));
  // Only the counters remember this one.
  await sales.delete({ id: (await sales.save({ tenant: 1 })).id });
  shown[kind] = rows.map(({ id }) => publicIds.encode(id));
  await close();
}

async function sellOnServer(kind, dump) {
  const server = process.env[`KEYFLAKE_${kind.toUpperCase()}_URL`];
  const url = Object.assign(new URL(server), { pathname: DATABASE });
  await sql(server, `CREATE DATABASE ${DATABASE}`);
  await sell(kind, url.href);
  const addDefault = ['migrate', '--db', url.href, '--table', 'sale', '--to', 'snowflake', '--default'];
  if (version >= '1.2.0')
    await sqlScript(url.href, output('node', [`${release}/${bin.keyflake}`, ...addDefault]));
  writeFileSync(
    `${folder}/${kind}.sql`,
    dump(url)
      .replace(/^(--|\\).*\n/gm, '')
      .replace(/\n{3,}/g, '\n\n'),
  );
  await sql(server, `DROP DATABASE ${DATABASE}${kind === 'postgres' ? ' WITH (FORCE)' : ''}`);
}

async function sellDocuments() {
  const client = new MongoClient(process.env.KEYFLAKE_MONGODB_URL);
  const { sales, notes } = await openDocuments(await load('./mongodb'), client.db(DATABASE));
  shown.mongodb = [publicIds.encode((await sales.insertOne({})).insertedId)];
  await notes.insertMany([{}, {}]);
  await client.close();
  const db = (await client.connect()).db(DATABASE, { promoteLongs: false });
  const collections = {};
  for (const each of await db.collections()) collections[each.collectionName] = await each.find().toArray();
  writeFileSync(`${folder}/mongodb.ejson`, `${BSON.EJSON.stringify(collections, { relaxed: false })}\n`);
  await db.dropDatabase().finally(() => client.close());
}

rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
await sell('sqlite', `sqlite:${folder}/sqlite.db`);
await sellOnServer('postgres', (url) => output('pg_dump', ['--inserts', '--no-owner', url.href]));
await sellOnServer('mysql', ({ hostname, port, username, password }) =>
  output(
    'mysqldump',
    [
      '--no-defaults',
      '--skip-comments',
      '--set-gtid-purged=OFF',
      `-h${hostname}`,
      `-P${port}`,
      `-u${username}`,
      DATABASE,
    ],
    { MYSQL_PWD: password },
  ),
);
await sellDocuments();
writeFileSync(`${folder}/public-ids.json`, `${JSON.stringify(shown, undefined, 2)}\n`);
