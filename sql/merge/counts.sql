{% set missing = "(SELECT count(*) FROM missing)" %}
-- What the run reports. Every row that was read is in exactly one of these counts.
SELECT
    (SELECT count(*) FROM {{ rows }}) AS rows_read,
    (SELECT count(*) FROM {{ rows }}) - (SELECT count(*) FROM keyed) AS null_keys_dropped,
{% if candidates != "keyed" %}
    (SELECT count(*) FROM keyed WHERE _is_delete) AS deletes_ignored,
{% endif %}
    (SELECT count(*) FROM ranked WHERE _rank > 1) AS duplicates_dropped,
    outcomes.inserts AS inserted,
    outcomes.updates AS updated,
    outcomes.deletes{{ " + " ~ missing if deletes_missing }} AS deleted,
{% if deletes_missing %}
    {{ missing }} AS snapshot_deleted,
{% endif %}
    outcomes.lates AS late,
{% if surrogate_key %}
    (SELECT count(*) FROM numbered) AS surrogates_used,
{% endif %}
    (SELECT count(*) FROM batch) - outcomes.inserts - outcomes.updates - outcomes.deletes - outcomes.lates AS unchanged
FROM (
    SELECT
        count(*) FILTER (WHERE _outcome {{ "= 'insert'" if strategy == "scd2" else "IN ('insert', 'revive')" }}) AS inserts,
        count(*) FILTER (WHERE _outcome = 'update') AS updates,
        count(*) FILTER (WHERE _outcome = 'delete') AS deletes,
        count(*) FILTER (WHERE _outcome = 'late') AS lates
    FROM changes
) AS outcomes
