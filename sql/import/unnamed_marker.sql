-- A guard. The columns that may be dbt's marker of a delete: they hold only true and false, and some row has true.
{% for c, name in possible_markers %}
{{ "UNION ALL " if not loop.first }}SELECT {{ name }} AS _column
FROM (SELECT lower(CAST({{ c }} AS VARCHAR)) AS _truth FROM source) AS marks
HAVING bool_and(_truth IN ({{ true_words }}, {{ false_words }})) AND bool_or(_truth IN ({{ true_words }}))
{% endfor %}
