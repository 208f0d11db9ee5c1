-- gold.fact_order: replace of sql/fact_order.sql
-- Columns: order_id (bigint), ordered_on (date), customer_key (bigint), amount (double).
-- Inputs: `source` is the extract, `target` the stored table, and `run` one row of this run's own values.
-- Run: execution_id, started_at, source_system.
-- If no guard has a row, and no check that fails the run, one commit makes the table `result`.

-- 0. source: the table's own query.
CREATE VIEW source AS
-- Each order points at its customer as that customer was on the day of the order, or else at the unknown member.
SELECT o.order_id, o.ordered_on, coalesce(c.customer_key, -1) AS customer_key, o.amount
FROM bronze.orders AS o
LEFT JOIN gold.dim_customer AS c
    ON c.id = o.customer_id
    AND c._valid_from <= o.ordered_on
    AND (c._valid_to IS NULL OR o.ordered_on < c._valid_to)
WHERE o.amount >= 0
;

-- 1. inserted: The delivered rows, stamped.
CREATE VIEW inserted AS
SELECT
    delivered.*,
    run.started_at AS _inserted_at,
    run.started_at AS _updated_at,
    FALSE AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system
FROM source AS delivered
CROSS JOIN run;

-- 2. counts: What the run reports.
CREATE VIEW counts AS
SELECT
    (SELECT count(*) FROM source) AS rows_read,
    (SELECT count(*) FROM inserted) AS inserted;

-- 3. added: The rows that enter the table.
CREATE VIEW added AS
SELECT * FROM inserted;

-- 4. result: The table after the run.
CREATE VIEW result AS
SELECT * FROM added;

-- 5. check_1: The check `has_customer`. Each row of its query is a violation. The run fails if there is one.
CREATE VIEW check_1 AS
SELECT own."customer_key"
FROM result AS own
WHERE NOT own._is_deleted AND own."customer_key" IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM "gold"."dim_customer" AS other WHERE other."customer_key" = own."customer_key")
;
