-- For a note. How many delivered rows change their key without a time after its boundary.
SELECT count(*) AS _noted
FROM dated
WHERE _is_undated AND _outcome IN ('insert', 'update'{{ ", 'delete'" if "delete" in outcomes }})
