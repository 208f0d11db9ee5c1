-- A guard. The number of unreadable rows without a key, if there is one. Each may be a truncate.
SELECT count(*) AS _rows
FROM unreadable
WHERE {% for c in key %}{{ " AND " if not loop.first }}key_{{ loop.index }} IS NULL{% endfor +%}
HAVING count(*) > 0
