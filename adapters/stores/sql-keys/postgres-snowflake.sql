-- postgres-install.sql fills in the layout and the names, and makes this function.
CREATE OR REPLACE FUNCTION {schema}.keyflake_snowflake() RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
  -- An id's tick and sequence are a count that only rises, plus a shift that only rises and keeps it up with the clock.
  -- The low bits of the shift tell which start of the server last raised it.
  this_start CONSTANT bigint := (date_part('epoch', pg_postmaster_start_time()) * 1000)::bigint & {start_mask};
  clock CONSTANT bigint := (floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - ({epoch})) / {tick_ms};
  -- A crash of one backend keeps the server's start time, but empties this unlogged sequence.
  running CONSTANT regclass := to_regclass({running});
  is_running boolean := pg_sequence_last_value(running) IS NOT NULL;
  jump CONSTANT bigint := {restart_jump_ms} / {tick_ms} + 1;
  shift bigint;
  taken bigint;
  tick bigint;
  wanted bigint;
  ignored text;
BEGIN
  IF running IS NULL THEN
    RAISE 'keyflake_snowflake() has lost its sequences, as after a dump of one schema. Run the output of "keyflake schema postgres --functions" again.';
  END IF;
  LOOP
    shift := pg_sequence_last_value({shift});
    taken := nextval({count});
    tick := (shift >> {start_bits}) + (taken >> {sequence_bits});
    IF is_running AND tick >= clock AND shift & {start_mask} = this_start THEN
      -- If the shift stood still meanwhile, a higher count cannot have had a lower shift.
      EXIT WHEN pg_sequence_last_value({shift}) = shift;
      CONTINUE;
    END IF;
    BEGIN
      ignored := pg_advisory_xact_lock(hashtext('keyflake_snowflake'));
      shift := pg_sequence_last_value({shift});
      wanted := clock - (taken >> {sequence_bits});
      IF pg_sequence_last_value(running) IS NULL OR shift & {start_mask} IS DISTINCT FROM this_start THEN
        -- A crash or a promotion may have lost the latest ids, and the clock may be another.
        -- Whole jumps are counted from the clock, so that a jump which a second crash undoes is not made again.
        wanted := wanted + jump * (1 + (GREATEST((shift >> {start_bits}) - wanted, 0) + jump - 1) / jump);
        IF NOT EXISTS (SELECT FROM {store}.keyflake_leases WHERE token = {token}) THEN
          RAISE 'keyflake_snowflake() has lost its worker id. Run the output of "keyflake schema postgres --functions" again.';
        END IF;
      END IF;
      -- A cached sequence is ahead of the number that it gave, so the catalog is seldom read.
      IF pg_sequence_last_value({count}) <> taken THEN
        IF (SELECT seqcache FROM pg_sequence WHERE seqrelid = {count}::regclass) > 1 THEN
          RAISE 'keyflake_snowflake() would repeat ids with a cached sequence. Run ALTER SEQUENCE % CACHE 1, or let an adapter make the keys.', {count};
        END IF;
      END IF;
      ignored := setval({shift}, (GREATEST(shift >> {start_bits}, wanted) << {start_bits}) | this_start);
      IF NOT is_running THEN ignored := setval(running, 1); END IF;
      is_running := true;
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
END $function$
