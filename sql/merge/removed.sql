-- The stored rows that leave the table, by their ids: {{ "the current versions" if keeps_versions else "those" }} of the keys that change.
SELECT _row_id FROM changes WHERE _row_id IS NOT NULL{{ " AND _outcome <> 'late'" if "late" in outcomes }}
