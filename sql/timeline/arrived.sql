{% if timestamp_column %}
-- The timestamps of the delivered snapshots.
SELECT DISTINCT _at
FROM snapshots
{% else %}
-- The timestamp of the delivered snapshot, which counts even if it has no rows.
SELECT snapshot_time AS _at
FROM run
{% endif %}
