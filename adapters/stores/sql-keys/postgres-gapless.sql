-- It names its counter as docs/reference/formats.md says, and has the rights of its caller.
CREATE OR REPLACE FUNCTION {name}(target regclass, number_column name, scope json DEFAULT '{}', counter text DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql AS $function$
DECLARE
  counters regclass;
  spellings text[] := '{}';
  rows_of_scope text := 'true';
  part record;
  spelling text;
  taken bigint;
BEGIN
  SELECT COALESCE(to_regclass(relnamespace::regnamespace || '.keyflake_gapless'), to_regclass('keyflake_gapless')),
    COALESCE(counter, relname || '.' || number_column)
  INTO counters, counter FROM pg_class WHERE oid = target;
  IF counters IS NULL THEN
    RAISE 'Gapless numbers need the table keyflake_gapless. Run the output of "keyflake schema postgres --gapless".';
  END IF;
  FOR part IN
    SELECT key, value, format_type(atttypid, atttypmod) AS type, typname = 'citext' OR NOT collisdeterministic AS folds
    FROM json_each_text(scope) WITH ORDINALITY
      LEFT JOIN pg_attribute ON attrelid = target AND attname = key
      LEFT JOIN pg_type ON pg_type.oid = atttypid
      LEFT JOIN pg_collation ON pg_collation.oid = attcollation
    ORDER BY ordinality
  LOOP
    IF part.type IS NULL OR part.value IS NULL OR part.folds THEN
      RAISE 'The scope "%" must be a column of % that tells spellings apart, and must have a value.', part.key, target;
    END IF;
    EXECUTE format('SELECT %L::%s::text', part.value, part.type) INTO spelling;
    rows_of_scope := format('%s AND %I = %L', rows_of_scope, part.key, spelling);
    spellings := spellings || CASE
      WHEN part.type = 'bytea' THEN encode(spelling::bytea, 'hex')
      WHEN spelling ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN lower(spelling)
      ELSE spelling END;
  END LOOP;
  IF cardinality(spellings) > 0 THEN
    counter := counter || array_to_json(spellings);
    IF octet_length(counter) > 255 OR counter ~ E'[\\u007f-\\u009f]' THEN
      counter := 'scope:' || encode(sha256(convert_to(counter, 'UTF8')), 'hex');
    END IF;
  END IF;
  -- The lock comes first, so that the rows are read as the writer before has left them.
  EXECUTE format('INSERT INTO %s VALUES ($1, 0) ON CONFLICT (name) DO UPDATE SET name = excluded.name', counters) USING counter;
  EXECUTE format('UPDATE %s SET last_ticket = GREATEST(last_ticket, (SELECT MAX(%I) FROM %s WHERE %s)) + 1 WHERE name = $1 RETURNING last_ticket',
    counters, number_column, target, rows_of_scope) INTO taken USING counter;
  RETURN taken;
END $function$
