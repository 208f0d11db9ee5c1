-- The anti-join. Keys that are active in the table and absent from the extract.
SELECT {% for c in key %}stored.{{ c }}{{ ", " if not loop.last }}{% endfor +%}
FROM {{ "in_scope" if scope else "active" }} AS stored
WHERE NOT EXISTS (
    SELECT 1 FROM batch
    WHERE {{ same("batch", "stored", key) | indent(8) }}
)
