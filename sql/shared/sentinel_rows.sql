-- A guard. The delivered rows that have the unknown member's key.
SELECT {{ listed("keyed", key) }}
FROM keyed
CROSS JOIN run
WHERE {{ has_sentinel("keyed", key) | indent(4) }}
