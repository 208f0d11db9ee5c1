-- The new events with their validity. The first WHEN that fits says how each is counted.
-- An event that was not accepted counts as unchanged.
SELECT
    accepted.*,
    validity._valid_to,
    validity._is_deleted,
    CASE
{% if "truncated" in outcomes %}
        WHEN accepted._is_swept AND validity._follows_version THEN 'truncated'  -- A truncate ends a version.
        WHEN accepted._is_swept THEN 'unchanged'  -- A truncate finds no version to end.
{% endif %}
        WHEN accepted._valid_from <= latest._latest THEN 'late'  -- It is not after the key's last stored event, and goes in at its own time.
{% if delete_flag %}
        WHEN accepted._is_delete AND validity._follows_version THEN 'delete'  -- A delete ends a version.
        WHEN accepted._is_delete THEN 'unchanged'  -- A delete finds no version to end.
{% endif %}
{% if has_repeats %}
        WHEN validity._is_repeat THEN 'unchanged'  -- It has the tracked values of the event before it.
{% endif %}
        WHEN validity._follows_version THEN 'update'  -- It ends a version, and begins the next.
        WHEN NOT validity._follows_version THEN 'insert'  -- No version was valid just before it.
    END AS _outcome
FROM validity
LEFT JOIN latest ON {{ same("latest", "validity", key) | indent(4) }}
JOIN accepted ON {{ same("accepted", "validity", event) | indent(4) }}
WHERE validity._is_new
