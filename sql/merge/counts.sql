-- What the run reports, and what its guards measure.
SELECT
    *,
{% if "missing" in outcomes %}
    CAST(snapshot_deleted AS DOUBLE) / nullif({{ counting.guarded }}, 0) AS missing_ratio,
{% endif %}
{% for name, counts in counting.differences %}
    {{ counts | join(" - ") }} AS {{ name }},
{% endfor %}
    {{ counting.deletions | join(" + ") or 0 }} AS deleted
FROM (
    SELECT
{% set passed_over = "(SELECT passed_over FROM run) + " %}
        {{ passed_over if counting.with_passed_over }}{{ row_counts(rows, filter, checks) | indent(8) }}
{% for name, step in counting.rows %}
        {{ passed_over if name in counting.with_passed_over }}(SELECT count(*) FROM {{ step }}) AS {{ name }},
{% endfor %}
{% if counting.counts_updated_keys %}
        (SELECT count(*) FROM (SELECT DISTINCT {{ key | join(", ") }} FROM changes WHERE _outcome = 'update') AS updates) AS updated_keys,
{% endif %}
{% if scope %}
        (
            SELECT count(*) FROM active AS stored
            WHERE EXISTS (SELECT 1 FROM scopes WHERE {{ same("scopes", "stored", scope) | indent(16) }})
        ) AS keys_in_scope,
{% endif %}
{% if keeps_former_keys %}
        (SELECT count(*) FROM numbered CROSS JOIN run WHERE numbered.{{ surrogate_key }} > run.last_surrogate) AS surrogates_used,
{% endif %}
{% if "missing" in outcomes %}
{% if filter %}
        (
            SELECT count(*) FROM changes AS delivered
            WHERE _outcome = 'missing' AND EXISTS (SELECT 1 FROM source WHERE {{ same("source", "delivered", key) | indent(16) }})
        ) AS deleted_by_filter,
{% endif %}
        (SELECT coalesce(max_missing_ratio, {{ max_missing_ratio }}) FROM run) AS missing_limit,
{% endif %}
{% for name, counted in counting.outcomes %}
        count(*) FILTER (WHERE _outcome IN ('{{ counted | join("', '") }}')) AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
    FROM changes
) AS counted
