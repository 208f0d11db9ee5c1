-- The delivered truncates and the stored ones, one for each time. Those are the only deleted rows without a key.
SELECT *
FROM (
    SELECT {{ listed("delivered", values) }}, {% for part in place %}delivered.{{ part.column }}, {% endfor %}delivered._valid_from, TRUE AS _is_new
    FROM {{ timed }} AS delivered
    WHERE {{ keyless("delivered", key) }}
    UNION ALL
    SELECT {{ listed("stored", values) }}, {{ "NULL, " if place }}stored._valid_from, FALSE
    FROM target AS stored
    WHERE stored._is_deleted AND {{ keyless("stored", key) }}
) AS both_kinds
QUALIFY row_number() OVER {{ best_first(["_valid_from"], other_order, ["_is_new"] + tie_breakers | reject("==", "_carried") | list) }} = 1
