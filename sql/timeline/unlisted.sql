-- A check. Every stored FROM and TO must be in the list: any row here fails the run.
SELECT {{ from }} AS _at FROM extents WHERE _first IS NULL
UNION
SELECT {{ to }} AS _at FROM extents WHERE _last IS NULL
