-- A new row for each new key.
SELECT
    changes.* EXCLUDE ({{ helper_columns | join(", ") }}),
    {{ new_stamp() | indent(4) }}
FROM changes
CROSS JOIN run
WHERE changes._outcome = 'insert'
