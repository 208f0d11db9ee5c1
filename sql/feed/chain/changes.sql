-- The new events with their validity. The first WHEN that fits says how each is counted.
SELECT
    {{ listed("settled", source_columns + ["_carried"] + batch_helpers) }},
    settled._valid_to,
    settled._is_deleted,
    CASE
        WHEN NOT settled._holds THEN 'unchanged'  -- A later event of the same instant takes its place.
{% if "truncated" in outcomes %}
        WHEN settled._is_swept AND settled._follows_version THEN 'truncated'  -- A truncate ends a version.
        WHEN settled._is_swept THEN 'unchanged'  -- A truncate finds no version to end.
{% endif %}
        WHEN settled._valid_from <= latest._latest THEN 'late'  -- It is not after the key's last stored event, and goes in at its own time.
{% if delete_flag %}
        WHEN settled._is_delete AND settled._follows_version THEN 'delete'  -- A delete ends a version.
        WHEN settled._is_delete THEN 'unchanged'  -- A delete finds no version to end.
{% endif %}
{% if has_repeats %}
        WHEN settled._is_repeat THEN 'unchanged'  -- It has the tracked values of the event before it.
{% endif %}
        WHEN settled._follows_version THEN 'update'  -- It ends a version, and begins the next.
        WHEN NOT settled._follows_version THEN 'insert'  -- No version was valid just before it.
    END AS _outcome
FROM settled
LEFT JOIN latest ON {{ same("latest", "settled", key) | indent(4) }}
WHERE settled._is_new AND NOT settled._is_end
