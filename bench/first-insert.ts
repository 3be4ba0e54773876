// One new process's first insert, for first-key.ts: node first-insert.ts <url> <kind>. Prints its milliseconds.
import { Kysely, MysqlDialect, PostgresDialect } from 'kysely';
import { MongoClient } from 'mongodb';
import mysql from 'mysql2';
import pg from 'pg';
import { withKeys } from '../adapters/kysely/index.js';
import { keyedCollection } from '../adapters/mongodb/index.js';

const [url, kind] = process.argv.slice(2) as [string, 'plain' | 'snowflake' | 'ticket'];
const table = `first_${kind}`;

async function insertDocument(): Promise<unknown> {
  const db = new MongoClient(url).db();
  if (kind === 'plain') return db.collection(table).insertOne({});
  return (await keyedCollection(db, table, { id: kind })).insertOne({});
}

function insertRow(): Promise<unknown> {
  const client = url.startsWith('mysql') ? mysql.createPool(url) : new pg.Pool({ connectionString: url });
  const plain =
    client instanceof pg.Pool ? new PostgresDialect({ pool: client }) : new MysqlDialect({ pool: client });
  const dialect = kind === 'plain' ? plain : withKeys(plain, { client, tables: { [table]: kind } });
  return new Kysely<Record<string, { note: string }>>({ dialect })
    .insertInto(table)
    .values({ note: '' })
    .execute();
}

const start = performance.now();
await (url.startsWith('mongodb') ? insertDocument() : insertRow());
console.log(performance.now() - start);
process.exit();
