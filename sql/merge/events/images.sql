-- The rows that {{ "`where` lets through" if own_filter else "count" }}. An image from before an update is left out if its key has values after that commit.
-- Otherwise the update has taken the key away, and the image is its delete.
SELECT * REPLACE (CASE WHEN {{ kind }} = 'update_preimage' THEN 'delete' ELSE {{ kind }} END AS {{ kind }})
FROM (
    SELECT *
    FROM source
{% if own_filter %}
    WHERE {{ filter }}
{% endif %}
    QUALIFY {{ kind }} <> 'update_preimage'
        OR max(CASE WHEN {{ kind }} IN ('update_postimage', 'insert') THEN 1 ELSE 0 END) OVER (PARTITION BY {{ (key + [version]) | join(", ") }}) = 0
) AS images
