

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
    number bigint NOT NULL
);

INSERT INTO public.keyflake_counters VALUES ('sale.number', 16);

INSERT INTO public.keyflake_leases VALUES ('default', 0, 0, '', '', 't41.w10.s12/1ms@1577836800000');
INSERT INTO public.keyflake_leases VALUES ('default', 13, 1798686774668, '0d0eedf7-6967-4f21-a80e-446e0f3a4cf6', '', 't41.w10.s12/1ms@1577836800000');

INSERT INTO public.sale VALUES (926311932103807383, 1, 1);
INSERT INTO public.sale VALUES (926311932137361981, 1, 2);
INSERT INTO public.sale VALUES (926311932141555962, 2, 3);

ALTER TABLE ONLY public.sale
    ADD CONSTRAINT "PK_d03891c457cbcd22974732b5de2" PRIMARY KEY (id);

ALTER TABLE ONLY public.sale
    ADD CONSTRAINT "UQ_1407226b8289598d8d51f33c20f" UNIQUE (number);

ALTER TABLE ONLY public.keyflake_counters
    ADD CONSTRAINT keyflake_counters_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.keyflake_leases
    ADD CONSTRAINT keyflake_leases_pkey PRIMARY KEY (namespace, worker_id);

