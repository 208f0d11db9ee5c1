-- A guard. The rows whose time column holds something that is no date or time.
SELECT {{ listed("delivered", key + [time.column]) }}
FROM {{ candidates }} AS delivered
WHERE delivered.{{ time.column }} IS NOT NULL
    AND {{ instant("delivered", time) }} IS NULL
