-- One version for each stretch. It begins as the first did, and has the ignored values and the end of the last.
-- An open version has the stamp of the run that inserted it.
SELECT stored.* EXCLUDE (_row_id) REPLACE (
{% for c in surrogate_key %}
    members._first_key AS {{ c }},
{% endfor %}
    members._first_inserted_at AS _inserted_at,
    CASE WHEN stored._is_current THEN members._first_inserted_at ELSE stored._updated_at END AS _updated_at,
    CASE WHEN stored._is_current THEN {{ execution_id_at("members._first_inserted_at") | indent(8) }} ELSE stored._execution_id END AS _execution_id,
    members._first_valid_from AS _valid_from
)
FROM removed AS stored
JOIN members ON members._row_id = stored._row_id
WHERE members._is_last
