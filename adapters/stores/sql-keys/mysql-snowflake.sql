-- The body of the trigger that gives a snowflake to a row with no key.
BEGIN
  DECLARE keyflake_id_of_worker, keyflake_clock, keyflake_taken, keyflake_tick BIGINT;
  IF COALESCE({key}, 0) = 0 THEN
    {refuse_statement_log}
    SELECT worker_id, GREATEST(({now} - {epoch}) DIV {tick_ms}, (not_before - {epoch}) DIV {tick_ms} + 1) << {sequence_bits}
      INTO keyflake_id_of_worker, keyflake_clock FROM keyflake_worker WHERE one = 1 AND layout = '{layout}' LOCK IN SHARE MODE;
    IF keyflake_id_of_worker IS NULL THEN
      SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'keyflake: this trigger has no worker id. Run the script of keyflake migrate with its default again.';
    END IF;
    {take_step}
    IF keyflake_taken < keyflake_clock THEN
      INSERT INTO keyflake_steps VALUES (keyflake_clock, CONNECTION_ID());
      DELETE FROM keyflake_steps WHERE step = keyflake_clock AND taker = CONNECTION_ID();
      {take_step}
    END IF;
    SET keyflake_tick = keyflake_taken >> {sequence_bits};
    IF keyflake_tick > {last_tick} THEN
      SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'keyflake: the time bits have run out. Correct the clock, or move to a later epoch.';
    END IF;
    SET {key} = ((keyflake_tick >> {stripe_bits}) << {time_shift}) | (keyflake_id_of_worker << {worker_shift})
      | ((keyflake_tick & {stripe_mask}) << {sequence_bits}) | ((keyflake_taken & {sequence_mask}) << {sequence_shift});
  END IF;
END
