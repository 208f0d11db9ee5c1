-- The delivered truncates and the stored ones, numbered in the order of their sequence. Those are the only deleted rows without a key.
SELECT *, row_number() OVER (ORDER BY {% for part in order + place %}{{ by_value("", part) }} NULLS FIRST, {% endfor %}_valid_from) AS _number
FROM (
    SELECT {{ listed("delivered", key + values) }}, {% for part in place %}delivered.{{ part.column }}, {% endfor %}delivered._valid_from, TRUE AS _is_new
    FROM {{ timed }} AS delivered
    WHERE {{ keyless("delivered", key) }}
    UNION ALL
    SELECT {{ listed("stored", key + values) }}, {{ "NULL, " if place }}{{ own_time("stored", time) | indent(8) }}, FALSE
    FROM target AS stored
    WHERE stored._is_deleted AND {{ keyless("stored", key) }}
) AS both_kinds
