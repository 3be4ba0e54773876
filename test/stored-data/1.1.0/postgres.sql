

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
    id bigint NOT NULL,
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
INSERT INTO public.keyflake_leases VALUES (' ', 0, 1798686778924, '{"losses":0,"since":0,"previousSince":0,"identity":"system=7725298440373015358&timeline=00000001&leases=16429&counters=16436"}', '', 'note');
INSERT INTO public.keyflake_leases VALUES (' sale.numbe', 114, 1798686778929, '{"losses":0,"floor":"0","at":1798686778929,"value":"0","rate":0,"born":1798686778929,"total":0}', '', 'note');
INSERT INTO public.keyflake_leases VALUES (' sale.receipt["1"', 93, 1798686778934, '{"losses":0,"floor":"0","at":1798686778934,"value":"0","rate":0,"born":1798686778934,"total":0}', '', 'note');
INSERT INTO public.keyflake_leases VALUES (' sale.receipt["2"', 93, 1798686778948, '{"losses":0,"floor":"0","at":1798686778948,"value":"0","rate":0,"born":1798686778948,"total":0}', '', 'note');
INSERT INTO public.keyflake_leases VALUES ('default', 806, 1798686778955, '80c83989-92b7-4bbc-91b8-98f6fa160639', '', 't41.w10.s12/1ms@1577836800000');

INSERT INTO public.sale VALUES (926311950012539615, 1, 1, 1, 1);
INSERT INTO public.sale VALUES (926311950075453747, 1, 2, 2, 2);
INSERT INTO public.sale VALUES (926311950096425357, 2, 3, 1, 1);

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

