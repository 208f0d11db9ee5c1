-- Whether a row has one of these values, and a surrogate key that is not among those of its parent, which `erased` has.
SELECT count(*) > 0 AS answer
FROM target AS stored
WHERE ({% for c in asked %}stored.{{ c }} IS NOT NULL{{ " OR " if not loop.last }}{% endfor %})
    AND NOT EXISTS (SELECT 1 FROM erased WHERE erased.key_1 = stored.{{ key[0] }})
