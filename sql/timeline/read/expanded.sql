-- The multiple-snapshot form: each row in every chosen snapshot of its stretch, as many times as it was there.
SELECT copies.* EXCLUDE ({{ from }}, {{ to }}, {{ count }}, _copy), covers._at AS {{ timestamp_column }}
FROM (
    SELECT pairs.{{ from }}, pairs.{{ to }}, chosen._at
    FROM chosen
    JOIN (SELECT DISTINCT {{ from }}, {{ to }} FROM matching) AS pairs
        ON chosen._at BETWEEN pairs.{{ from }} AND pairs.{{ to }}
) AS covers
JOIN (SELECT *, unnest(range({{ count }})) AS _copy FROM matching) AS copies
    ON copies.{{ from }} = covers.{{ from }} AND copies.{{ to }} = covers.{{ to }}
