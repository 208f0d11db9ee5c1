-- A delete event for each version that ends where no event stands, so that no later event reopens it or closes the gap.
SELECT stored.*{% if not_copied %} EXCLUDE ({{ not_copied | join(", ") }}){% endif %} REPLACE (
    run.started_at AS _inserted_at,
    run.started_at AS _updated_at,
    TRUE AS _is_deleted,
    run.execution_id AS _execution_id,
    run.source_system AS _source_system,
    stored._valid_to AS _valid_from
)
FROM {{ versions }} AS stored
CROSS JOIN run
WHERE stored._valid_from < stored._valid_to
    AND NOT EXISTS (
        SELECT 1 FROM {{ versions }} AS follower
        WHERE {{ same("follower", "stored", key) | indent(12) }}
            AND (follower._valid_from IS NOT DISTINCT FROM stored._valid_to)
            AND (follower._is_deleted OR {{ was_valid("follower") }})
    )
{% if "accepted" in arrivals %}
    AND NOT EXISTS (
        SELECT 1 FROM accepted
        WHERE {{ same("accepted", "stored", key) | indent(12) }}
            AND (accepted._valid_from IS NOT DISTINCT FROM stored._valid_to)
    )
{% endif %}
