// The scripts that install and remove the functions that make keys on PostgreSQL.
import { quote } from '../dialects/index.js';
import { doBlock, postgresLiteral as literal, POSTGRES } from '../dialects/postgres.js';
import { makeStore, storeLocation } from '../postgres-schema.js';
import { GAPLESS, LEASES } from '../schema.js';
import { program } from './program.js';
import { freeWorkerId, NEVER, OWNER, QUARANTINE_MS, type WorkerRequest } from './worker.js';

const START_BITS = 20;
/** The default limit on clock skew. */
const RESTART_JUMP_MS = 60_000;

const storeOf = ({ schema, holdsStore }: WorkerRequest) => (holdsStore ? { schema } : { home: schema });

function claimAndCreate(request: WorkerRequest): string {
  const shared = { start_bits: START_BITS, start_mask: 2 ** START_BITS - 1 };
  return program('postgres-install', {
    ...shared,
    function: program('postgres-snowflake', { ...shared, restart_jump_ms: RESTART_JUMP_MS }),
    store_location: storeLocation(storeOf(request)),
    home: request.schema ? literal(request.schema) : 'current_schema()',
    may_be_apart: !request.isScratch,
    namespace: literal(request.namespace),
    asked_layout: literal(request.layout),
    is_layout_chosen: request.isLayoutChosen,
    free_worker_id: freeWorkerId(POSTGRES, LEASES, 'space', '(1 << worker_bits) - 1', request.workerId),
    now: POSTGRES.now,
    never: NEVER,
    owner: OWNER,
    quarantine_ms: QUARANTINE_MS,
  });
}

/** The 12 bits after the millisecond hold its fraction, as in PostgreSQL's own. */
const OWN_UUID = `SELECT encode(overlay(uuid_send(gen_random_uuid())
    PLACING int8send(((micros / 1000) << 16) | 28672 | (micros % 1000 * 4096 / 1000)) FROM 1 FOR 8), 'hex')::uuid
  FROM (SELECT (date_part('epoch', clock_timestamp()) * 1000000)::bigint AS micros) AS clock`;

export function postgresUuidFunction(schema?: string): string[] {
  const name = `${quote('postgres', schema, 'keyflake_uuidv7')}()`;
  const create = (body: string) =>
    `EXECUTE ${literal(`CREATE OR REPLACE FUNCTION ${name} RETURNS uuid LANGUAGE sql AS ${literal(body)}; GRANT EXECUTE ON FUNCTION ${name} TO PUBLIC`)};`;
  return [
    doBlock(`BEGIN
  IF to_regprocedure('pg_catalog.uuidv7()') IS NOT NULL THEN
    ${create('SELECT pg_catalog.uuidv7()')}
  ELSIF to_regprocedure('gen_random_uuid()') IS NOT NULL THEN
    ${create(OWN_UUID)}
  END IF;
END`),
  ];
}

export function postgresSnowflakeFunction(request: WorkerRequest): string[] {
  return [makeStore(storeOf(request)), doBlock(claimAndCreate(request))];
}

export function postgresFunctions(request: WorkerRequest): string[] {
  const { schema } = request;
  const gapless = program('postgres-gapless', { name: quote('postgres', schema, `${GAPLESS}_number`) });
  return [...postgresSnowflakeFunction(request), ...postgresUuidFunction(schema), gapless];
}

/** PostgreSQL refuses while a default still uses one. The worker id is given back from its last tick on. */
export function postgresRemoval(schema?: string): string[] {
  const name = (bare: string) => quote('postgres', schema, bare);
  const lastValue = (ending: string) => `COALESCE(pg_sequence_last_value(state || '${ending}'), 0)`;
  const number = (pattern: string) => `substring(layout FROM '${pattern}')::bigint`;
  const lastTick = `(${lastValue('_shift')} >> ${START_BITS}) + (${lastValue('_count')} >> ${number('[.]s([0-9]+)')}::int)`;
  return [
    doBlock(`
DECLARE
  installed CONSTANT json := obj_description(to_regprocedure(${literal(`${name('keyflake_snowflake')}()`)}), 'pg_proc');
  state CONSTANT text := installed->>'state';
  path CONSTANT text := current_setting('search_path');
BEGIN
  DROP FUNCTION IF EXISTS ${name('keyflake_snowflake')}, ${name('keyflake_uuidv7')}, ${name(`${GAPLESS}_number`)};
  IF installed IS NULL THEN RETURN; END IF;
  -- This waits for the transactions that have taken ids.
  EXECUTE format('ALTER SEQUENCE %s_count NO CYCLE', state);
  PERFORM set_config('search_path', COALESCE(installed->>'store', ${schema ? `quote_ident(${literal(schema)})` : 'path'}), true);
  UPDATE ${LEASES} SET owner = '', reserved_until = ${RESTART_JUMP_MS} + GREATEST(${POSTGRES.now},
    ${number('@(.+)')} + ${number('/([0-9]+)ms')} * (${lastTick}))
  WHERE token = installed->>'token';
  PERFORM set_config('search_path', path, true);
  EXECUTE format('DROP SEQUENCE IF EXISTS %1$s_count, %1$s_shift, %1$s_running', state);
END`),
  ];
}
