-- The changes that the cursor would not have brought{{ ", nor the list of keys" if "missing" in outcomes }}.
SELECT {{ key | join(", ") }}
FROM changes AS delivered
WHERE _outcome NOT IN ('unchanged', 'late'{{ ", 'missing', 'insert', 'revive'" if "missing" in outcomes }})
    AND NOT EXISTS (SELECT 1 FROM fresh WHERE {{ same("fresh", "delivered", key) | indent(8) }})
