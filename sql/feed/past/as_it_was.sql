-- The table as it was after the run. A row that was stamped later gets its validity of then, and its first stamp.
-- The other valid versions of its key get theirs anew too, since an erasure may have made a repeat of the event that ended one.
SELECT stored.*
FROM target AS stored
CROSS JOIN run
WHERE stored._updated_at <= run.started_at
    AND NOT EXISTS (
        SELECT 1 FROM validity
        WHERE {{ same("validity", "stored", event) | indent(12) }}
            AND {{ was_valid("stored") }}
{% if unknown_member %}
            AND {{ is_no_keyless_member("stored", key) }}
{% endif %}
    )
UNION ALL
SELECT stored.* REPLACE (
    CASE WHEN stored._updated_at > run.started_at THEN stored._inserted_at ELSE stored._updated_at END AS _updated_at,
    validity._is_deleted AS _is_deleted,
    CASE
        WHEN stored._updated_at > run.started_at THEN {{ execution_id_at("stored._inserted_at") | indent(8) }}
        ELSE stored._execution_id
    END AS _execution_id,
    validity._valid_to AS _valid_to,
    validity._valid_to IS NULL AS _is_current
)
FROM target AS stored
JOIN validity ON {{ same("validity", "stored", event) | indent(4) }}
CROSS JOIN run
WHERE stored._inserted_at <= run.started_at AND (stored._updated_at > run.started_at OR {{ was_valid("stored") }})
{% if unknown_member %}
    AND {{ is_no_keyless_member("stored", key) }}
{% endif %}
