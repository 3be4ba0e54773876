// The helpers of an online script. They are temporary, and go with its connection.
import { dollarQuoted, postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import { TRIGGER } from './shadows.js';

/** Below PostgreSQL's deadlock_timeout of a second, so that the script gives way before it cancels the application. */
const MAX_WAIT_MS = 500;

export const SESSION = `\\set ON_ERROR_STOP on
\\set QUIET on
\\set AUTOCOMMIT on
SET client_encoding = 'UTF8';
SET statement_timeout = 0;
SET lock_timeout = 0;
SET default_transaction_isolation = 'read committed';
SET client_min_messages = warning;

-- One run at a time. The connection of a run that was killed may still be at work.
DO $$ BEGIN
  PERFORM set_config(name, '0', false) FROM pg_settings WHERE name = 'transaction_timeout';
  BEGIN
    PERFORM set_config('client_connection_check_interval', '1s', false);
  EXCEPTION WHEN invalid_parameter_value THEN
  END;
END $$;
DO $$ BEGIN
  FOR try IN 0..2147483646 LOOP
    EXIT WHEN pg_try_advisory_lock(hashtext('keyflake_online'));
    IF try % 50 = 0 THEN RAISE INFO 'Waiting for another run to end.'; END IF;
    PERFORM pg_sleep(0.2);
    COMMIT;
  END LOOP;
END $$;

-- Locks the tables and runs the statements. If it would hold others up for long, it undoes that and gives false.
CREATE FUNCTION pg_temp.try_locked(tables regclass[], lock_mode text, statements text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  deadline timestamptz;
  step text;
BEGIN
  -- This lock holds up no read or write, and waiting for it makes autovacuum give way.
  PERFORM set_config('lock_timeout', '5s', true);
  FOREACH step IN ARRAY tables::text[] LOOP
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', step);
  END LOOP;
  -- Most tries are short. Their order varies, since any one order may be the reverse of the application's.
  deadline := clock_timestamp() + (30 + ${MAX_WAIT_MS - 30} * random() ^ 3) * interval '1 ms';
  FOREACH step IN ARRAY ARRAY(SELECT format('LOCK TABLE ONLY %s IN %s MODE', each, lock_mode)
    FROM unnest(tables) AS each ORDER BY random()) || statements
  LOOP
    PERFORM set_config('lock_timeout', GREATEST(5, date_part('epoch', deadline - clock_timestamp()) * 1000)::int::text, true);
    EXECUTE step;
  END LOOP;
  RETURN true;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
  RETURN false;
END $$;

CREATE PROCEDURE pg_temp.locked(tables regclass[], statements text[]) LANGUAGE plpgsql AS $$
BEGIN
  FOR try IN 1..2147483646 LOOP
    EXIT WHEN pg_temp.try_locked(tables, 'ACCESS EXCLUSIVE', statements);
    IF try % 50 = 0 THEN RAISE INFO 'Still waiting for a moment when % are free. See pg_stat_activity.', tables; END IF;
    COMMIT;
    PERFORM pg_sleep(0.1 + 0.2 * random());
  END LOOP;
END $$;`;

export const FILL_PROCEDURE = `-- The user's triggers that an update of the shadows would set off.
CREATE FUNCTION pg_temp.firing(leaf regclass) RETURNS TABLE (name name, enabled "char") LANGUAGE sql AS $$
  SELECT tgname, tgenabled FROM pg_trigger
  WHERE tgrelid = leaf AND NOT tgisinternal AND tgname <> '${TRIGGER}' AND tgtype & 16 > 0
    -- Any update may count as one of a generated column.
    AND (tgattr = '' OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = leaf AND attnum = ANY (tgattr) AND attgenerated <> ''))
    AND tgenabled IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END)
$$;

-- Goes through a table by its pages. It skips locked rows and comes back, so it never waits and cannot deadlock.
CREATE PROCEDURE pg_temp.fill(leaf regclass, assignments text, are_equal text, batch int, pause_ms int)
LANGUAGE plpgsql AS $$
DECLARE
  pages CONSTANT bigint := pg_relation_size(leaf) / current_setting('block_size')::int;
  stride CONSTANT bigint := GREATEST(1, batch / (SELECT COALESCE(NULLIF(GREATEST(reltuples, 0), 0) / NULLIF(relpages, 0), 100)
    FROM pg_class WHERE oid = leaf));
  page bigint := 0;
  told timestamptz := clock_timestamp();
  unfilled text;
  work text;
  is_left boolean;
BEGIN
  WHILE page < pages LOOP
    PERFORM set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true), set_config('synchronous_commit', 'off', true);
    unfilled := format('SELECT ctid FROM ONLY %s WHERE ctid >= ''(%s,0)'' AND ctid < ''(%s,0)'' AND NOT (%s)',
      leaf, page, page + stride, are_equal);
    EXECUTE format('SELECT EXISTS (%s)', unfilled) INTO is_left;
    IF is_left THEN
      work := format('UPDATE ONLY %s SET %s WHERE ctid = ANY (ARRAY(%s LIMIT %s FOR NO KEY UPDATE SKIP LOCKED))',
        leaf, assignments, unfilled, batch);
      IF EXISTS (SELECT FROM pg_temp.firing(leaf)) THEN
        BEGIN
          PERFORM set_config('session_replication_role', 'replica', true);
        EXCEPTION WHEN insufficient_privilege THEN
        END;
      END IF;
      IF NOT EXISTS (SELECT FROM pg_temp.firing(leaf)) THEN
        EXECUTE work;
      ELSE
        -- Triggers are off for this transaction alone, and writers wait for it.
        PERFORM pg_temp.try_locked(ARRAY[leaf], 'SHARE ROW EXCLUSIVE',
          ARRAY(SELECT format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', leaf, name) FROM pg_temp.firing(leaf)) || work ||
          ARRAY(SELECT format('ALTER TABLE ONLY %s ENABLE %s TRIGGER %I', leaf,
            CASE enabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, name) FROM pg_temp.firing(leaf)));
      END IF;
      COMMIT;
      PERFORM pg_sleep(pause_ms / 1000.0);
    ELSE
      page := page + stride;
    END IF;
    IF page >= pages OR clock_timestamp() > told + interval '5 s' THEN
      told := clock_timestamp();
      RAISE INFO '%: % percent filled', leaf, LEAST(100, 100 * page / pages);
    END IF;
    COMMIT;
  END LOOP;
END $$;`;

/** To a snapshot from before the fill, the new columns are null. Standbys show here if they have hot_standby_feedback. */
export const OUTLIVE_PROCEDURE = `CREATE PROCEDURE pg_temp.outlive_snapshots() LANGUAGE plpgsql AS $$
DECLARE
  filled CONSTANT xid := pg_current_xact_id()::xid;
  holders text;
BEGIN
  FOR try IN 1..2147483646 LOOP
    COMMIT;
    SELECT string_agg(holder, ', ') INTO holders FROM (
      SELECT 'process ' || pid, backend_xmin FROM pg_stat_activity
        WHERE pid <> pg_backend_pid() AND usesysid IS NOT NULL AND COALESCE(datname = current_database(), true)
      UNION ALL SELECT 'slot ' || slot_name, xmin FROM pg_replication_slots WHERE active
    ) AS snapshots (holder, oldest) WHERE age(oldest) > age(filled);
    EXIT WHEN holders IS NULL;
    IF try % 50 = 0 THEN RAISE INFO 'Waiting for the old snapshots of %.', holders; END IF;
    PERFORM pg_sleep(0.2);
  END LOOP;
END $$;`;

/** A call that runs the statements in one transaction, once it has these tables to itself. */
export function locked(tables: string[], statements: string[]): string {
  const steps = statements.map((statement) => `  ${dollarQuoted(statement, 'step')}`).join(',\n');
  return `CALL pg_temp.locked(ARRAY[${tables.map(literal).join(', ')}]::regclass[], ARRAY[\n${steps}\n]::text[]);`;
}

/** Runs the lines only if the condition holds, so that a second run goes on where the first one stopped. */
export const onlyIf = (condition: string, lines: string[]) =>
  [`SELECT ${condition} AS is_due \\gset`, '\\if :is_due', ...lines, '\\endif'].join('\n');

export const heading = (text: string) => `\n\\echo '${text}'`;
