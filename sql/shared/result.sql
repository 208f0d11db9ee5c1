-- The table after the run.
{% if removes_rows %}
SELECT * EXCLUDE (_row_id) FROM target WHERE NOT EXISTS (SELECT 1 FROM removed WHERE removed._row_id = target._row_id)
{% elif keeps_stored_rows %}
SELECT * FROM target
{% endif %}
{{ "UNION ALL " if keeps_stored_rows }}SELECT * FROM added
