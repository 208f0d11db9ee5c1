-- The rows of `changes(t)`, by key. The key that changed last comes first.
SELECT {{ key | join(", ") }}, changed_at, change, column_name, old_value, new_value
FROM target
ORDER BY max(changed_at) OVER (PARTITION BY {{ key | join(", ") }}) DESC, {{ key | join(", ") }}, changed_at, _execution_id
