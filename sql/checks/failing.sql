-- The check `{{ check.name }}`. The rows for which its condition is false{{ ", other than delete rows" if delete_when }}; NULL passes.
-- {{ check.effect }}
SELECT {{ checks.columns }}
FROM {{ "exempt" if checks.exemptions else rows }}
WHERE {{ verdict(check, filter, delete_when) }} IS FALSE
