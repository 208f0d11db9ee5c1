-- The table after the run.
{% if removes_rows %}
SELECT stored.* EXCLUDE (_row_id)
FROM target AS stored
WHERE NOT EXISTS (SELECT 1 FROM removed WHERE removed._row_id = stored._row_id)
{% elif keeps_stored_rows %}
SELECT * FROM target
{% endif %}
{{ "UNION ALL " if keeps_stored_rows }}SELECT * FROM added
