-- The same in the columns that the table had then.
SELECT {{ columns | join(", ") }}
FROM {{ rows }}
