-- A guard. The rows whose marker of a delete is neither true nor false.
SELECT {{ listed("delivered", key + [marker]) }}
FROM {{ rows }} AS delivered
WHERE lower(CAST(delivered.{{ marker }} AS VARCHAR)) NOT IN ({{ true_words }}, {{ false_words }}, '')
