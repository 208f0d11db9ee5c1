-- The stored events with their own values. A version that shows a repeat's has a copy beside it that keeps those.
SELECT
    stored.* REPLACE (
{% for c in overwritten %}
        CASE WHEN originals._carried IS NULL THEN stored.{{ c }} ELSE originals.{{ c }} END AS {{ c }}{{ "," if not loop.last }}
{% endfor %}
    ),
    originals._carried IS NOT NULL AS _has_original
FROM {{ events }} AS stored
LEFT JOIN (SELECT * FROM {{ events }} WHERE {{ is_original(events) }}) AS originals
    ON {{ same("originals", "stored", identity + ["_inserted_at"]) | indent(4) }}
WHERE NOT {{ is_original("stored") }}
