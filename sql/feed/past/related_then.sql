-- The events that had been stored by the end of the run, of the keys that {{ "it touched" if is_diff else "later runs have touched" }}.
SELECT stored.*
FROM target AS stored
CROSS JOIN run
WHERE stored._inserted_at <= run.started_at
    AND EXISTS (
        SELECT 1 FROM (
            SELECT {{ listed("target", key) }} FROM target CROSS JOIN run
            WHERE {{ "target._inserted_at = run.started_at" if is_diff else "target._updated_at > run.started_at" }}
        ) AS touched
        WHERE {{ same("touched", "stored", key) | indent(12) }}
    )
