{% set carried = columns + (["_is_delete"] if has_delete_rows else []) %}
-- One row for each key: the rows of the keys that come once, and the first row of each other key.
SELECT
    {{ carried | join(",\n    ") }}
FROM {{ candidates }} AS delivered
WHERE NOT EXISTS (
    SELECT 1 FROM repeated
    WHERE {{ same("repeated", "delivered", key) | indent(8) }}
)
UNION ALL
SELECT
    {{ carried | join(",\n    ") }}
FROM ranked
WHERE _rank = 1
