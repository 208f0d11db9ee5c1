-- bronze.orders: append of shop (landing/orders_{date}.csv)
-- Columns: order_id (bigint), ordered_on (date), customer_id (bigint), amount (double).
-- Inputs: `source` is the extract, `target` the stored table, and `run` one row of this run's own values.
-- Run: execution_id, started_at, source_system.
-- If no guard has a row, and no check that fails the run, one commit makes the table `result`.

-- 1. check_1: The check `complete`. The rows for which its condition is false; NULL passes.
-- The run fails if there is one.
CREATE VIEW check_1 AS
SELECT *
FROM source
WHERE ("order_id" IS NOT NULL AND "ordered_on" IS NOT NULL) IS FALSE;

-- 2. inserted: The delivered rows, stamped.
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

-- 3. counts: What the run reports.
CREATE VIEW counts AS
SELECT
    (SELECT count(*) FROM source) AS rows_read,
    (SELECT count(*) FROM inserted) AS inserted;

-- 4. added: The rows that enter the table.
CREATE VIEW added AS
SELECT * FROM inserted;

-- 5. result: The table after the run.
CREATE VIEW result AS
SELECT * FROM target
UNION ALL SELECT * FROM added;

-- 6. check_2: The check `once`. Each row of its query is a violation. The run fails if there is one.
CREATE VIEW check_2 AS
SELECT own."order_id"
FROM result AS own
WHERE NOT own._is_deleted AND own."order_id" IS NOT NULL
GROUP BY own."order_id"
HAVING count(*) > 1
;
