-- The new events with their validity. The first WHEN that fits says how each is counted.
SELECT
    {{ listed("settled", source_columns + ["_carried"] + batch_helpers) }},
    settled._valid_to,
    settled._is_deleted,
    CASE
        WHEN NOT settled._holds THEN 'unchanged'
{% if "truncated" in outcomes %}
        WHEN settled._is_swept AND settled._follows_version THEN 'truncated'
        WHEN settled._is_swept THEN 'unchanged'
{% endif %}
        WHEN settled._valid_from <= latest._latest THEN 'late'
{% if delete_flag %}
        WHEN settled._is_delete AND settled._follows_version THEN 'delete'
        WHEN settled._is_delete THEN 'unchanged'
{% endif %}
{% if has_repeats %}
        WHEN settled._is_repeat THEN 'unchanged'
{% endif %}
        WHEN NOT settled._follows_version THEN 'insert'
        WHEN settled._follows_version THEN 'update'
    END AS _outcome
FROM settled
LEFT JOIN latest ON {{ same("latest", "settled", key) | indent(4) }}
WHERE settled._is_new AND NOT settled._is_end
