-- The rows that `where` lets through, and all deletes, as those may lack the values that it reads.
-- A delete that it would have left out keeps only its key and its place in the order.
SELECT * REPLACE (
{% for c in values %}
    CASE WHEN {{ own_filter }} THEN {{ c }} END AS {{ c }}{{ "," if not loop.last }}
{% endfor %}
)
FROM source
WHERE {{ filter }}
