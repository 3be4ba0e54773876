import { quote } from '../dialects/index.js';
import { doBlock, postgresLiteral as literal, POSTGRES } from '../dialects/postgres.js';
import { makeStore, storeLocation } from '../postgres-schema.js';
import { GAPLESS, LEASES, OWN_SCHEMA } from '../schema.js';
import { GAPLESS_FUNCTION } from './postgres-gapless.js';
import { freeWorkerId, NEVER, OWNER, QUARANTINE_MS, type WorkerRequest } from './worker.js';

const START_BITS = 20;
/** The default limit on clock skew. */
const RESTART_JUMP_MS = 60_000;
const LOCK = "hashtext('keyflake_snowflake')";

/** Each {name} is filled in when it is installed. */
const SNOWFLAKE_FUNCTION = `
CREATE OR REPLACE FUNCTION {schema}.keyflake_snowflake() RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
  -- An id's tick and sequence are a count that only rises, plus a shift that only rises and keeps it up with the clock.
  -- The low bits of the shift tell which start of the server last raised it.
  this_start CONSTANT bigint := (date_part('epoch', pg_postmaster_start_time()) * 1000)::bigint & ${2 ** START_BITS - 1};
  clock CONSTANT bigint := (floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - ({epoch})) / {tick_ms};
  shift bigint;
  taken bigint;
  tick bigint;
  wanted bigint;
  ignored text;
BEGIN
  LOOP
    shift := pg_sequence_last_value({shift});
    taken := nextval({count});
    tick := (shift >> ${START_BITS}) + (taken >> {sequence_bits});
    IF tick >= clock AND shift & ${2 ** START_BITS - 1} = this_start THEN
      -- If the shift stood still meanwhile, a higher count cannot have had a lower shift.
      EXIT WHEN pg_sequence_last_value({shift}) = shift;
      CONTINUE;
    END IF;
    BEGIN
      ignored := pg_advisory_xact_lock(${LOCK});
      shift := pg_sequence_last_value({shift});
      wanted := GREATEST(shift >> ${START_BITS}, clock - (taken >> {sequence_bits}));
      IF shift & ${2 ** START_BITS - 1} IS DISTINCT FROM this_start THEN
        -- A crash or a promotion may have lost the latest ids, and the clock may be another.
        wanted := wanted + ${RESTART_JUMP_MS} / {tick_ms};
        IF NOT EXISTS (SELECT FROM {store}.${LEASES} WHERE token = {token}) THEN
          RAISE 'keyflake_snowflake() has lost its worker id. Run the output of "keyflake schema postgres --functions" again.';
        END IF;
      END IF;
      ignored := setval({shift}, (wanted << ${START_BITS}) | this_start);
      -- Undoing this block frees the lock at once, and a sequence is never undone.
      RAISE SQLSTATE 'KF000';
    EXCEPTION WHEN SQLSTATE 'KF000' THEN
    END;
  END LOOP;
  IF tick > {last_tick} THEN
    RAISE 'The time bits of keyflake_snowflake() have run out. Correct the clock, or move to a later epoch.';
  END IF;
  RETURN ((tick >> {stripe_bits}) << {time_shift}) | {worker_part} | ((tick & {stripe_mask}) << {sequence_bits})
    | ((taken & {sequence_mask}) << {sequence_shift});
END $function$`;

const storeOf = ({ schema, holdsStore }: WorkerRequest) => (holdsStore ? { schema } : { home: schema });

/** Runs in the store's schema, with the layout that the namespace has by then. */
const claimAndCreate = (request: WorkerRequest) => `
DECLARE
  path CONSTANT text := current_setting('search_path');
  store CONSTANT text := (SELECT quote_ident(schema) FROM (${storeLocation(storeOf(request))}) AS found);
  -- The function must be where a column's default finds it.
  home CONSTANT text := CASE store WHEN '${OWN_SCHEMA}'
    THEN quote_ident(${request.schema ? literal(request.schema) : 'current_schema()'}) ELSE store END;
  space CONSTANT text := ${literal(request.namespace)};
  -- The sequences keep out of the application's schemas, where migration tools drop those that they do not know.
  apart CONSTANT boolean := ${!request.isScratch} AND COALESCE(
    has_schema_privilege(to_regnamespace('keyflake'), 'CREATE'), has_database_privilege(current_database(), 'CREATE'));
  state CONSTANT text := CASE WHEN apart THEN 'keyflake.s' || left(md5(home), 12) ELSE home || '.keyflake' END;
  installed json;
  signature text;
  worker_bits int; sequence_bits int; stripe_bits int; tick_ms int; epoch bigint; is_worker_last boolean;
  worker int; not_before bigint; new_token text := md5(random()::text || clock_timestamp()::text);
  source text := $source$${SNOWFLAKE_FUNCTION}$source$;
  item record;
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('keyflake_install'));
  PERFORM set_config('search_path', store, true);
  INSERT INTO ${LEASES} VALUES (space, 0, 0, '', '', COALESCE(
    (SELECT MIN(layout) FROM ${LEASES} WHERE namespace = space), ${literal(request.layout)})) ON CONFLICT DO NOTHING;
  signature := (SELECT layout FROM ${LEASES} WHERE namespace = space AND worker_id = 0);
  IF ${request.isLayoutChosen} AND signature <> ${literal(request.layout)} THEN
    RAISE 'Namespace "%" holds ids of layout %. Leave out --layout, and that one is used.', space, signature;
  END IF;
  installed := obj_description(to_regprocedure(home || '.keyflake_snowflake()'), 'pg_proc');
  IF EXISTS (SELECT FROM ${LEASES} WHERE token = installed->>'token' AND reserved_until = ${NEVER})
    AND to_regclass((installed->>'state') || '_shift') IS NOT NULL THEN
    PERFORM set_config('search_path', path, true);
    IF installed->>'namespace' = space THEN RETURN; END IF;
    RAISE 'keyflake_snowflake() already serves namespace "%". Remove it first, with --remove.', installed->>'namespace';
  END IF;

  worker_bits := substring(signature FROM 'w([0-9]+)');
  sequence_bits := substring(signature FROM '[.]s([0-9]+)');
  stripe_bits := COALESCE(substring(signature FROM '[.]t([0-9]+)'), '0');
  tick_ms := substring(signature FROM '/([0-9]+)ms');
  epoch := substring(signature FROM '@(.+)');
  is_worker_last := signature ~ 'w[0-9]+/';
  LOOP
    worker := (${freeWorkerId(POSTGRES, LEASES, 'space', '(1 << worker_bits) - 1', request.workerId)});
    IF worker IS NULL THEN RAISE 'No such worker id is free in namespace "%". Try again when one is.', space; END IF;
    INSERT INTO ${LEASES} VALUES (space, worker, 0, '', '', signature) ON CONFLICT DO NOTHING;
    SELECT reserved_until INTO not_before FROM ${LEASES} WHERE namespace = space AND worker_id = worker FOR UPDATE;
    EXIT WHEN not_before <= ${POSTGRES.now};
  END LOOP;
  UPDATE ${LEASES} SET reserved_until = ${NEVER}, token = new_token, owner = '${OWNER}' WHERE namespace = space AND worker_id = worker;
  not_before := GREATEST(not_before, epoch,
    (SELECT (token::json->>'since')::bigint + ${QUARANTINE_MS} FROM ${LEASES} WHERE namespace = ' ' AND worker_id = 0));

  IF apart AND to_regnamespace('keyflake') IS NULL THEN CREATE SCHEMA keyflake; END IF;
  EXECUTE format('CREATE SEQUENCE IF NOT EXISTS %1$s_count; CREATE SEQUENCE IF NOT EXISTS %1$s_shift MINVALUE 0', state);
  PERFORM setval(state || '_shift',
    (GREATEST((not_before - epoch) / tick_ms + 1, pg_sequence_last_value(state || '_shift') >> ${START_BITS}) << ${START_BITS})
    | ((date_part('epoch', pg_postmaster_start_time()) * 1000)::bigint & ${2 ** START_BITS - 1}));
  FOR item IN SELECT * FROM json_each_text(json_build_object(
    'count', quote_literal(state || '_count'), 'shift', quote_literal(state || '_shift'),
    'token', quote_literal(new_token), 'epoch', epoch, 'tick_ms', tick_ms,
    'last_tick', (1::bigint << LEAST(substring(signature FROM '^t([0-9]+)')::int + stripe_bits, 63 - worker_bits - sequence_bits)) - 1,
    'time_shift', worker_bits + stripe_bits + sequence_bits,
    'worker_part', worker::bigint << CASE WHEN is_worker_last THEN 0 ELSE stripe_bits + sequence_bits END,
    'stripe_bits', stripe_bits, 'stripe_mask', (1::bigint << stripe_bits) - 1,
    'sequence_bits', sequence_bits, 'sequence_mask', (1 << sequence_bits) - 1,
    'sequence_shift', CASE WHEN is_worker_last THEN worker_bits ELSE 0 END, 'schema', home, 'store', store))
  LOOP
    source := replace(source, '{' || item.key || '}', item.value);
  END LOOP;
  EXECUTE source;
  EXECUTE format('COMMENT ON FUNCTION %s.keyflake_snowflake() IS %L', home,
    json_build_object('namespace', space, 'workerId', worker, 'layout', signature, 'token', new_token, 'state', state, 'store', store));
  EXECUTE format('GRANT EXECUTE ON FUNCTION %s.keyflake_snowflake() TO PUBLIC', home);
  PERFORM set_config('search_path', path, true);
END`;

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
  const gapless = `CREATE OR REPLACE FUNCTION ${quote('postgres', schema, `${GAPLESS}_number`)}${GAPLESS_FUNCTION}`;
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
  EXECUTE format('DROP SEQUENCE %1$s_count, %1$s_shift', state);
END`),
  ];
}
