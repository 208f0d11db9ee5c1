-- All versions of the keys that have changed since a time, by key. The key that changed last comes first.
WITH versions AS (
    SELECT
        stored.*,
        {{ from }} AS _begins,
{% if is_timeline %}
        -- A stretch that reaches the last snapshot has not ended.
        nullif({{ to }}, (SELECT max({{ to }}) FROM target)) AS _ends,
        FALSE AS _was_deleted
    FROM target AS stored
{% else %}
        _valid_to AS _ends,
        _is_deleted AS _was_deleted
    FROM target AS stored
    WHERE {{ was_valid("stored") }}
{% endif %}
),
changed AS (
    SELECT {{ key | join(", ") }}, max(coalesce(_ends, _begins)) AS _changed_at
    FROM versions
{% if is_dated %}
    WHERE coalesce(_ends, _begins) >= (SELECT since FROM run)
{% if has_own_times %}
        OR _updated_at >= (SELECT first_start FROM run)  -- A recent run may have brought a change of an earlier time.
{% endif %}
{% endif %}
    GROUP BY {{ key | join(", ") }}
    ORDER BY _changed_at DESC, {{ key | join(", ") }}
    LIMIT {{ most_keys }}
)
SELECT {{ listed("stored", key + ["_begins", "_ends", "_was_deleted"] + columns) }}
FROM changed
JOIN versions AS stored ON {{ same("changed", "stored", key) | indent(4) }}
ORDER BY changed._changed_at DESC, {{ listed("stored", key) }}, stored._begins
