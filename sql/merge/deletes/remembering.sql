-- The delete rows whose sequence no row of the table is going to have. The commit adds them to `remembered`.
SELECT {{ listed("delivered", key_and_sequence) }}
FROM batch AS delivered
WHERE delivered._is_delete{{ " AND NOT delivered._is_swept" if "truncated" in outcomes }}
    AND NOT ({{ keyless("delivered", sequence) }})
    AND NOT EXISTS (
        SELECT 1 FROM changes
        WHERE {{ same("changes", "delivered", key) | indent(12) }}
            AND changes._outcome IN ('late'{{ ", 'delete'" if marks_rows }})
    )
    AND NOT EXISTS (SELECT 1 FROM remembered WHERE {{ same("remembered", "delivered", key_and_sequence) | indent(8) }})
{% if marks_rows %}
    AND NOT EXISTS (SELECT 1 FROM target WHERE {{ same("target", "delivered", key_and_sequence) | indent(8) }})
{% endif %}
