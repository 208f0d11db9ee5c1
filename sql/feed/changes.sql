-- The new events with their validity. The first WHEN that fits says how each is counted.
SELECT
    accepted.*,
    validity._valid_to,
    validity._is_deleted,
    CASE
{% if "truncated" in outcomes %}
        WHEN accepted._is_swept AND validity._follows_version THEN 'truncated'
        WHEN accepted._is_swept THEN 'unchanged'
{% endif %}
        WHEN accepted._valid_from <= latest._latest THEN 'late'
{% if delete_flag %}
        WHEN accepted._is_delete AND validity._follows_version THEN 'delete'
        WHEN accepted._is_delete THEN 'unchanged'
{% endif %}
{% if has_repeats %}
        WHEN validity._is_repeat THEN 'unchanged'
{% endif %}
        WHEN NOT validity._follows_version THEN 'insert'
        WHEN validity._follows_version THEN 'update'
    END AS _outcome
FROM validity
LEFT JOIN latest ON {{ same("latest", "validity", key) | indent(4) }}
JOIN accepted ON {{ same("accepted", "validity", event) | indent(4) }}
WHERE validity._is_new
