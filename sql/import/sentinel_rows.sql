-- A guard. The rows that have the unknown member's key, and values that it could not keep.
SELECT {{ listed("intervals", key) }}
FROM intervals
CROSS JOIN run
WHERE {{ has_sentinel("intervals", key) | indent(4) }}
