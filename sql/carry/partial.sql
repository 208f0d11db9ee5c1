-- Each row with `_carried`, the list of the columns in which it says "as before". Such a value is NULL until it is filled in.
{# The dot is there because DataFusion drops the arguments of concat that are always empty, and fails if none is left. #}
{% set with_placeholders = carried | selectattr("placeholders") | list %}
SELECT
{% if with_placeholders %}
    * REPLACE (
{% for c in with_placeholders %}
        CASE WHEN ({{ has_placeholder(c.column, c) }}) IS NOT TRUE THEN {{ c.column }} END AS {{ c.column }}{{ "," if not loop.last }}
{% endfor %}
    ),
{% else %}
    *,
{% endif %}
{% set lacking = carried | selectattr("is_delivered_in_part") | list %}
{% if lacking %}
    nullif(substr(concat(
        '.',
{% for c in lacking %}
        CASE WHEN {{ "NOT _is_delete AND " if delete_flag }}{{ is_as_before("unmarked.", c) }} THEN {{ c.entry }} ELSE '' END{{ "," if not loop.last }}
{% endfor %}
    ), 4), '') AS _carried
{% else %}
    CAST(NULL AS VARCHAR) AS _carried
{% endif %}
FROM {{ unmarked }} AS unmarked
