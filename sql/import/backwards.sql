-- A guard. The versions that end before they begin.
SELECT {{ key | join(", ") }}, _valid_from, _valid_to
FROM {{ intervals }}
WHERE _valid_to < _valid_from
