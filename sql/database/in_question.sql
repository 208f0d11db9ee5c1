-- The keys that this extract speaks for. It has only the rows from the cursor's mark on, so any other key is as before.
SELECT {{ key | join(", ") }} FROM source
UNION ALL
SELECT {{ key | join(", ") }} FROM unlisted
