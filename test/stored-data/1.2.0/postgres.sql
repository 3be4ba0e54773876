

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA keyflake;

CREATE FUNCTION public.keyflake_snowflake() RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  -- An id's tick and sequence are a count that only rises, plus a shift that only rises and keeps it up with the clock.
  -- The low bits of the shift tell which start of the server last raised it.
  this_start CONSTANT bigint := (date_part('epoch', pg_postmaster_start_time()) * 1000)::bigint & 1048575;
  clock CONSTANT bigint := (floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - (1577836800000)) / 1;
  shift bigint;
  taken bigint;
  tick bigint;
  wanted bigint;
  ignored text;
BEGIN
  LOOP
    shift := pg_sequence_last_value('keyflake.s4c9184f37cff_shift');
    taken := nextval('keyflake.s4c9184f37cff_count');
    tick := (shift >> 20) + (taken >> 12);
    IF tick >= clock AND shift & 1048575 = this_start THEN
      -- If the shift stood still meanwhile, a higher count cannot have had a lower shift.
      EXIT WHEN pg_sequence_last_value('keyflake.s4c9184f37cff_shift') = shift;
      CONTINUE;
    END IF;
    BEGIN
      ignored := pg_advisory_xact_lock(hashtext('keyflake_snowflake'));
      shift := pg_sequence_last_value('keyflake.s4c9184f37cff_shift');
      wanted := GREATEST(shift >> 20, clock - (taken >> 12));
      IF shift & 1048575 IS DISTINCT FROM this_start THEN
        -- A crash or a promotion may have lost the latest ids, and the clock may be another.
        wanted := wanted + 60000 / 1;
        IF NOT EXISTS (SELECT FROM public.keyflake_leases WHERE token = '4e6a58876d8807f63ffb08a6238dd47c') THEN
          RAISE 'keyflake_snowflake() has lost its worker id. Run the output of "keyflake schema postgres --functions" again.';
        END IF;
      END IF;
      ignored := setval('keyflake.s4c9184f37cff_shift', (wanted << 20) | this_start);
      -- Undoing this block frees the lock at once, and a sequence is never undone.
      RAISE SQLSTATE 'KF000';
    EXCEPTION WHEN SQLSTATE 'KF000' THEN
    END;
  END LOOP;
  IF tick > 2199023255551 THEN
    RAISE 'The time bits of keyflake_snowflake() have run out. Correct the clock, or move to a later epoch.';
  END IF;
  RETURN ((tick >> 0) << 22) | 3612672 | ((tick & 0) << 12)
    | ((taken & 4095) << 0);
END $$;

COMMENT ON FUNCTION public.keyflake_snowflake() IS '{"namespace" : "default", "workerId" : 882, "layout" : "t41.w10.s12/1ms@1577836800000", "token" : "4e6a58876d8807f63ffb08a6238dd47c", "state" : "keyflake.s4c9184f37cff"}';

CREATE SEQUENCE keyflake.s4c9184f37cff_count
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE SEQUENCE keyflake.s4c9184f37cff_shift
    START WITH 0
    INCREMENT BY 1
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.keyflake_counters (
    name text NOT NULL,
    last_ticket bigint NOT NULL
);

CREATE TABLE public.keyflake_gapless (
    name text NOT NULL,
    last_ticket bigint NOT NULL
);

CREATE TABLE public.keyflake_leases (
    namespace text NOT NULL,
    worker_id integer NOT NULL,
    reserved_until bigint NOT NULL,
    token text NOT NULL,
    owner text NOT NULL,
    layout text NOT NULL
);

CREATE TABLE public.sale (
    id bigint DEFAULT public.keyflake_snowflake() NOT NULL,
    tenant integer NOT NULL,
    number bigint NOT NULL,
    receipt bigint NOT NULL,
    invoice bigint NOT NULL
);

INSERT INTO public.keyflake_counters VALUES ('sale.number', 16);
INSERT INTO public.keyflake_counters VALUES ('sale.receipt["2"]', 1);
INSERT INTO public.keyflake_counters VALUES ('sale.receipt["1"]', 3);

INSERT INTO public.keyflake_gapless VALUES ('sale.invoice["2"]', 1);
INSERT INTO public.keyflake_gapless VALUES ('sale.invoice["1"]', 3);

INSERT INTO public.keyflake_leases VALUES ('default', 0, 0, '', '', 't41.w10.s12/1ms@1577836800000');
INSERT INTO public.keyflake_leases VALUES (' ', 0, 1798686783226, '{"losses":0,"since":0,"previousSince":0,"identity":"system=7725298440373015358&timeline=00000001&started=1798686209879&leases=16455&counters=16462"}', '', 'note');
INSERT INTO public.keyflake_leases VALUES (' sale.numbe', 114, 1798686783237, '{"losses":0,"floor":"0","value":"0","at":1798686783237,"rate":0,"born":1798686783237,"total":0}', '', 'note');
INSERT INTO public.keyflake_leases VALUES (' sale.receipt["1"', 93, 1798686783244, '{"losses":0,"floor":"0","value":"0","at":1798686783244,"rate":0,"born":1798686783244,"total":0}', '', 'note');
INSERT INTO public.keyflake_leases VALUES (' sale.receipt["2"', 93, 1798686783261, '{"losses":0,"floor":"0","value":"0","at":1798686783261,"rate":0,"born":1798686783261,"total":0}', '', 'note');
INSERT INTO public.keyflake_leases VALUES ('default', 882, 253402300799999, '4e6a58876d8807f63ffb08a6238dd47c', 'the database', 't41.w10.s12/1ms@1577836800000');

INSERT INTO public.sale VALUES (926311968081913387, 1, 1, 1, 1);
INSERT INTO public.sale VALUES (926311968161605612, 1, 2, 2, 2);
INSERT INTO public.sale VALUES (926311968182576552, 2, 3, 1, 1);

SELECT pg_catalog.setval('keyflake.s4c9184f37cff_count', 1, false);

SELECT pg_catalog.setval('keyflake.s4c9184f37cff_shift', 231577992059254615, true);

ALTER TABLE ONLY public.sale
    ADD CONSTRAINT "PK_d03891c457cbcd22974732b5de2" PRIMARY KEY (id);

ALTER TABLE ONLY public.sale
    ADD CONSTRAINT "UQ_1407226b8289598d8d51f33c20f" UNIQUE (number);

ALTER TABLE ONLY public.sale
    ADD CONSTRAINT "UQ_76a1a811400e7c3d42557a331c1" UNIQUE (tenant, receipt);

ALTER TABLE ONLY public.sale
    ADD CONSTRAINT "UQ_9d558c8a5882996d8557a1946d5" UNIQUE (tenant, invoice);

ALTER TABLE ONLY public.keyflake_counters
    ADD CONSTRAINT keyflake_counters_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.keyflake_gapless
    ADD CONSTRAINT keyflake_gapless_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.keyflake_leases
    ADD CONSTRAINT keyflake_leases_pkey PRIMARY KEY (namespace, worker_id);

