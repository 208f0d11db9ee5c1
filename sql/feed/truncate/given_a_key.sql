-- A guard, for --rekey. The stored truncates that have a value in the new key, and so would be taken for deletes of one key.
SELECT {{ listed("stored", key) }}, stored._valid_from
FROM target AS stored
WHERE stored._is_deleted AND {{ keyless("stored", former_key) }}
    AND NOT ({{ keyless("stored", key) }})
