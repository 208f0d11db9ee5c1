-- silver.customer_clean: scd2 snapshot merge of sql/customer_clean.sql
-- Key: id.
-- Tracked: name, city.
-- Columns: id (bigint), name (string), city (string).
-- Inputs: `source` is the extract, `target` the stored table, and `run` one row of this run's own values.
-- Run: execution_id, started_at, source_system, passed_over, max_missing_ratio, run_time, last_run_time.
-- passed_over counts the records that are known to be as before. They and their stored rows are in no input.
-- A guard lists what is wrong. If none has a row, one commit makes the table `result`.

-- 0. source: the table's own query.
CREATE VIEW source AS
SELECT id, trim(name) AS name, initcap(trim(city)) AS city
FROM bronze.customer
WHERE _is_current
;

-- 1. keyed: The rows that have a key. A row whose key columns are all NULL is dropped.
CREATE VIEW keyed AS
SELECT *
FROM source
WHERE "id" IS NOT NULL;

-- 2. ties: A guard, for `on_duplicates: fail`. The keys whose best rows tie and differ.
CREATE VIEW ties AS
SELECT DISTINCT "id"
FROM keyed
QUALIFY rank() OVER (
    PARTITION BY "id"
    ORDER BY "name" DESC NULLS LAST,
        "city" DESC NULLS LAST
    ROWS UNBOUNDED PRECEDING
) > 1;

-- 3. batch: The window dedup. Of each key it keeps the greatest row, so the extract's order never matters.
CREATE VIEW batch AS
SELECT *
FROM keyed
QUALIFY row_number() OVER (
    PARTITION BY "id"
    ORDER BY "name" DESC NULLS LAST,
        "city" DESC NULLS LAST
    ROWS UNBOUNDED PRECEDING
) = 1;

-- 4. active: The rows of the active keys: their current versions.
CREATE VIEW active AS
SELECT stored.*
FROM target AS stored
WHERE stored._is_current;

-- 5. changes: What happens to each key. The first WHEN that fits decides, and unchanged keys are left out.
CREATE VIEW changes AS
SELECT *
FROM (
    SELECT
        batch.* REPLACE (coalesce(batch."id", stored."id") AS "id"),
        stored._row_id,
        CASE
            WHEN batch."id" IS NULL THEN 'missing'  -- The key is active, and the snapshot lacks it.
            WHEN stored._is_current IS NULL THEN 'insert'  -- The key has no current version.
            WHEN (batch."name" IS DISTINCT FROM stored."name")
                OR (batch."city" IS DISTINCT FROM stored."city")
                THEN 'update'  -- A tracked column differs.
            ELSE 'unchanged'  -- No column differs.
        END AS _outcome
    FROM batch
    FULL JOIN active AS stored ON (batch."id" IS NOT DISTINCT FROM stored."id")
) AS compared
WHERE _outcome <> 'unchanged';

-- 6. inserted: A new current version for each new or updated key.
CREATE VIEW inserted AS
SELECT
    changes.* EXCLUDE (_row_id, _outcome),
    run.started_at AS _inserted_at,
    run.started_at AS _updated_at,
    FALSE AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    run.run_time AS _valid_from,
    NULL AS _valid_to,
    TRUE AS _is_current
FROM changes
CROSS JOIN run
WHERE changes._outcome IN ('insert', 'update');

-- 7. removed: The stored rows that leave the table: the current versions of the keys that change.
CREATE VIEW removed AS
SELECT *
FROM target
WHERE _row_id IN (SELECT _row_id FROM changes);

-- 8. closed: Each of them ends at the run time. It is stamped, and its values stay.
CREATE VIEW closed AS
SELECT stored.* EXCLUDE (_row_id) REPLACE (
    run.started_at AS _updated_at,
    changes._outcome IN ('missing') AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    run.run_time AS _valid_to,
    FALSE AS _is_current
)
FROM removed AS stored
JOIN changes ON changes._row_id = stored._row_id
CROSS JOIN run;

-- 9. counts: What the run reports, and what its guards measure.
CREATE VIEW counts AS
SELECT
    *,
    CAST(snapshot_deleted AS DOUBLE) / nullif(active_keys, 0) AS missing_ratio,
    rows_read - keyed_rows AS null_keys_dropped,
    keyed_rows - batch_keys AS duplicates_dropped,
    batch_keys - inserted - updated AS unchanged,
    snapshot_deleted AS deleted
FROM (
    SELECT
        (SELECT passed_over FROM run) + (SELECT count(*) FROM source) AS rows_read,
        (SELECT passed_over FROM run) + (SELECT count(*) FROM keyed) AS keyed_rows,
        (SELECT passed_over FROM run) + (SELECT count(*) FROM batch) AS batch_keys,
        (SELECT passed_over FROM run) + (SELECT count(*) FROM active) AS active_keys,
        (SELECT coalesce(max_missing_ratio, 0.5) FROM run) AS missing_limit,
        count(*) FILTER (WHERE _outcome IN ('insert')) AS inserted,
        count(*) FILTER (WHERE _outcome IN ('update')) AS updated,
        count(*) FILTER (WHERE _outcome IN ('missing')) AS snapshot_deleted
    FROM changes
) AS counted;

-- 10. guard: A guard. The missing keys, if their share is above the limit or the extract is empty.
CREATE VIEW guard AS
SELECT changes."id"
FROM changes
CROSS JOIN counts
WHERE changes._outcome = 'missing' AND (counts.missing_ratio > counts.missing_limit OR counts.batch_keys = 0);

-- 11. too_early: A guard, as history only grows forward. The run time, if it is not after the last and a key changes.
CREATE VIEW too_early AS
SELECT run.run_time, run.last_run_time
FROM run
WHERE run.run_time <= run.last_run_time AND (SELECT count(*) FROM changes) > 0;

-- 12. added: The rows that enter the table.
CREATE VIEW added AS
SELECT * FROM closed
UNION ALL SELECT * FROM inserted;

-- 13. result: The table after the run.
CREATE VIEW result AS
SELECT stored.* EXCLUDE (_row_id)
FROM target AS stored
WHERE NOT EXISTS (SELECT 1 FROM removed WHERE removed._row_id = stored._row_id)
UNION ALL SELECT * FROM added;
