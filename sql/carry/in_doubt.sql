-- A guard. The keys whose stored row has carried a value, and would carry another from the rows that now come late.
-- The table does not know which of the two values is the later one.
SELECT {{ key | join(", ") }}
FROM preceded
WHERE NOT _is_new AND NOT _is_delete AND CASE
{% for c in carried %}
    WHEN {{ names("_carried", c) }} AND _was_null_{{ loop.index }} IS NOT NULL
        AND ({{ c.column }} IS DISTINCT FROM ({{ own_or_before(c, loop.index) }})) THEN TRUE
{% endfor %}
END
