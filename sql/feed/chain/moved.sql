-- The stored events whose validity{{ " or ignored values change" if overwritten else " changes" }}, or that a late event gives other values or another time.
{% set refilled = carried | map(attribute="column") | reject("in", overwritten) | list + ["_valid_from"] %}
{% set sequenced = sequence if is_rekeyed and by_sequence else [] %}
SELECT *
FROM (
    SELECT
        stored._row_id,
        {{ listed("settled", refilled + overwritten + sequenced + ["_carried", "_valid_to", "_is_deleted"]) }},
        {{ differs("settled", "stored", refilled) | indent(12) }} AS _is_refilled,
        {{ differs("settled", "stored", ["_valid_to", "_is_deleted"] + overwritten + sequenced) | indent(12) }} AS _is_restated
    FROM {{ "target" if sequenced else "related" }} AS stored
    JOIN settled ON settled._stored_id = stored._row_id
) AS compared
WHERE _is_refilled OR _is_restated
