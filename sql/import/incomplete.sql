-- A guard. The rows without a key or without a start.
SELECT {{ key | join(", ") }}, _valid_from, _valid_to
FROM intervals
WHERE _valid_from IS NULL
    OR ({% for c in key %}{{ (" OR " if unknown_member else " AND ") if not loop.first }}{{ c }} IS NULL{% endfor %})
