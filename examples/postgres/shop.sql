CREATE TABLE product (id int PRIMARY KEY, name text, price numeric(8, 2));
CREATE TABLE customer (id int PRIMARY KEY, city text, updated_at timestamptz NOT NULL DEFAULT now());
CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customer, product int REFERENCES product, status text);

CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.updated_at = now(); RETURN NEW; END $$;
CREATE TRIGGER touch BEFORE UPDATE ON customer FOR EACH ROW EXECUTE FUNCTION touch();
CREATE INDEX ON customer (updated_at);
CREATE PUBLICATION history FOR TABLE orders;

INSERT INTO product VALUES (1, 'Lamp', 30), (2, 'Desk', 250);
INSERT INTO customer SELECT id, 'Oslo', now() - id * interval '1 hour' FROM generate_series(1, 1000) AS id;
INSERT INTO orders VALUES (1, 1, 1, 'new'), (2, 2, 2, 'new');

-- All that pipetree's user needs.
CREATE ROLE reader LOGIN REPLICATION;
GRANT SELECT ON product, customer, orders TO reader;
GRANT pg_read_all_stats TO reader;
