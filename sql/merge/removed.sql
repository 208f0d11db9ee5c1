-- The stored rows that leave the table: {{ "the current versions" if keeps_versions else "those" }} of the keys that change.
SELECT *
FROM target
WHERE _row_id IN (SELECT _row_id FROM changes{{ " WHERE _outcome <> 'late'" if "late" in outcomes }})
