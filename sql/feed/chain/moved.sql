-- The stored events whose validity changes, or that a late event gives other values or another time.
{% set refilled = carried | map(attribute="column") | list + ["_valid_from"] %}
SELECT *
FROM (
    SELECT
        stored._row_id,
        {{ listed("settled", refilled + ["_carried", "_valid_to", "_is_deleted"]) }},
        {{ differs("settled", "stored", refilled) | indent(12) }} AS _is_refilled,
        {{ differs("settled", "stored", ["_valid_to", "_is_deleted"]) | indent(12) }} AS _ends_otherwise
    FROM related AS stored
    JOIN settled ON settled._stored_id = stored._row_id
) AS compared
WHERE _is_refilled OR _ends_otherwise
