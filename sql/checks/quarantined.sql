-- The rows that a check sets aside, each with the name of the first that it fails.
SELECT *
FROM (
    SELECT
        {{ checks.columns }},
        CASE
{% for check in checks.quarantining %}
            WHEN {{ verdict(check, filter, delete_when, " " * 12) }} IS FALSE THEN {{ check.reason }}
{% endfor %}
        END AS _reason
    FROM {{ "exempt" if checks.exemptions else rows }}
) AS judged
WHERE _reason IS NOT NULL
