-- The body of a DO block. It takes a worker id, and makes keyflake_snowflake() for the layout that the namespace has by then.
DECLARE
  path CONSTANT text := current_setting('search_path');
  store CONSTANT text := (SELECT quote_ident(schema) FROM ({store_location}) AS found);
  -- The function must be where a column's default finds it.
  home CONSTANT text := CASE store WHEN 'keyflake'
    THEN quote_ident({home}) ELSE store END;
  space CONSTANT text := {namespace};
  -- The sequences keep out of the application's schemas, where migration tools drop those that they do not know.
  apart CONSTANT boolean := {may_be_apart} AND COALESCE(
    has_schema_privilege(to_regnamespace('keyflake'), 'CREATE'), has_database_privilege(current_database(), 'CREATE'));
  state text := CASE WHEN apart THEN 'keyflake.s' || left(md5(home), 12) ELSE home || '.keyflake' END;
  installed json;
  is_held boolean;
  signature text;
  worker_bits int; sequence_bits int; stripe_bits int; tick_ms int; epoch bigint; is_worker_last boolean;
  worker int; not_before bigint; new_token text := md5(random()::text || clock_timestamp()::text);
  source text := $source${function}$source$;
  item record;
BEGIN
  IF current_setting('server_version_num')::int < 150000 THEN
    RAISE 'keyflake_snowflake() needs PostgreSQL 15 or later, to notice a crash. Let an adapter make the keys.';
  END IF;
  PERFORM pg_advisory_xact_lock(hashtext('keyflake_install'));
  PERFORM set_config('search_path', store, true);
  INSERT INTO keyflake_leases VALUES (space, 0, 0, '', '', COALESCE(
    (SELECT MIN(layout) FROM keyflake_leases WHERE namespace = space), {asked_layout})) ON CONFLICT DO NOTHING;
  signature := (SELECT layout FROM keyflake_leases WHERE namespace = space AND worker_id = 0);
  IF {is_layout_chosen} AND signature <> {asked_layout} THEN
    RAISE 'Namespace "%" holds ids of layout %. Leave out --layout, and that one is used.', space, signature;
  END IF;
  installed := obj_description(to_regprocedure(home || '.keyflake_snowflake()'), 'pg_proc');
  is_held := EXISTS (SELECT FROM keyflake_leases WHERE token = installed->>'token' AND reserved_until = {never})
    AND to_regclass((installed->>'state') || '_shift') IS NOT NULL;
  IF is_held AND installed->>'namespace' <> space THEN
    RAISE 'keyflake_snowflake() already serves namespace "%". Remove it first, with --remove.', installed->>'namespace';
  END IF;
  IF is_held AND to_regclass((installed->>'state') || '_running') IS NOT NULL THEN
    PERFORM set_config('search_path', path, true);
    RETURN;
  END IF;

  worker_bits := substring(signature FROM 'w([0-9]+)');
  sequence_bits := substring(signature FROM '[.]s([0-9]+)');
  stripe_bits := COALESCE(substring(signature FROM '[.]t([0-9]+)'), '0');
  tick_ms := substring(signature FROM '/([0-9]+)ms');
  epoch := substring(signature FROM '@(.+)');
  is_worker_last := signature ~ 'w[0-9]+/';
  IF is_held THEN
    -- An earlier function is replaced, and its worker id and sequences go on.
    worker := installed->>'workerId'; new_token := installed->>'token'; state := installed->>'state';
  ELSE
    LOOP
      worker := ({free_worker_id});
      IF worker IS NULL THEN RAISE 'No such worker id is free in namespace "%". Try again when one is.', space; END IF;
      INSERT INTO keyflake_leases VALUES (space, worker, 0, '', '', signature) ON CONFLICT DO NOTHING;
      SELECT reserved_until INTO not_before FROM keyflake_leases WHERE namespace = space AND worker_id = worker FOR UPDATE;
      EXIT WHEN not_before <= {now};
    END LOOP;
    UPDATE keyflake_leases SET reserved_until = {never}, token = new_token, owner = '{owner}' WHERE namespace = space AND worker_id = worker;
    not_before := GREATEST(not_before, epoch,
      (SELECT (token::json->>'since')::bigint + {quarantine_ms} FROM keyflake_leases WHERE namespace = ' ' AND worker_id = 0));

    IF apart AND to_regnamespace('keyflake') IS NULL THEN CREATE SCHEMA keyflake; END IF;
    EXECUTE format('CREATE SEQUENCE IF NOT EXISTS %1$s_count; CREATE SEQUENCE IF NOT EXISTS %1$s_shift MINVALUE 0', state);
    PERFORM setval(state || '_shift',
      (GREATEST((not_before - epoch) / tick_ms + 1, pg_sequence_last_value(state || '_shift') >> {start_bits}) << {start_bits})
      | ((date_part('epoch', pg_postmaster_start_time()) * 1000)::bigint & {start_mask}));
  END IF;
  IF (SELECT seqcache FROM pg_sequence WHERE seqrelid = to_regclass(state || '_count')) > 1 OR version() LIKE '%-YB-%' THEN
    RAISE 'This server caches sequences, so keyflake_snowflake() would repeat ids. Let an adapter make the keys.';
  END IF;
  EXECUTE format('CREATE UNLOGGED SEQUENCE IF NOT EXISTS %s_running', state);
  PERFORM setval(state || '_running', 1);
  FOR item IN SELECT * FROM json_each_text(json_build_object(
    'count', quote_literal(state || '_count'), 'shift', quote_literal(state || '_shift'),
    'running', quote_literal(state || '_running'), 'token', quote_literal(new_token), 'epoch', epoch, 'tick_ms', tick_ms,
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
END
