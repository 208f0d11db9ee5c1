-- A check. A delivered row must not have the unknown member's key: any row here fails the run.
SELECT {% for c in key %}keyed.{{ c }}{{ ", " if not loop.last }}{% endfor +%}
FROM keyed
CROSS JOIN run
WHERE {{ has_sentinel("keyed", key) | indent(4) }}
