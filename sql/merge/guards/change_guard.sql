-- A guard against an export whose format has slipped. The updated keys, if their share is above the limit.
SELECT {{ listed("changes", key) }}
FROM changes
CROSS JOIN counts
WHERE changes._outcome = 'update'
    AND CAST(counts.{{ "updated_keys" if is_feed else "updated" }} AS DOUBLE) / nullif(counts.active_keys, 0) > CAST({{ max_changed_ratio }} AS DOUBLE)
