-- The scope values of the rows that could not be read, where those are known.
SELECT {% for c in scope %}scope_{{ loop.index }} AS {{ c }}{{ ", " if not loop.last }}{% endfor +%}
FROM unreadable
WHERE {% for c in scope %}scope_{{ loop.index }} IS NOT NULL{{ " AND " if not loop.last }}{% endfor +%}
