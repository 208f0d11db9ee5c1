-- Their stored rows.
SELECT *
FROM {{ "active" if keeps_versions else "target" }} AS stored
WHERE EXISTS (SELECT 1 FROM in_question WHERE {{ same("in_question", "stored", key) | indent(4) }})
