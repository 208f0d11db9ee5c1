-- A guard. The stored values of FROM and TO that the list of timestamps lacks.
SELECT {{ from }} AS _at FROM extents WHERE _first IS NULL
UNION
SELECT {{ to }} AS _at FROM extents WHERE _last IS NULL
