-- A guard. The keys of a full load that comes after changes. It does not tell which keys are gone, nor whether its rows are newer.
SELECT {{ listed("delivered", key) }}
FROM {{ candidates }} AS delivered
WHERE NOT delivered.{{ is_change }}
    AND (SELECT count(*) FROM target WHERE {{ is_change }}){{ " + (SELECT count(*) FROM remembered)" if remembers }} > 0
