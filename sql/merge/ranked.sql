{% macro best_first(function, columns) -%}
{{ function }}() OVER (
    PARTITION BY {{ key | join(", ") }}
    ORDER BY
{% for c in columns or key %}
        {{ c }} DESC NULLS LAST{{ "," if not loop.last }}
{% endfor %}
    ROWS UNBOUNDED PRECEDING
)
{%- endmacro %}
{% set decisive = sequence + (["_is_delete"] if has_delete_rows else []) %}
-- The window dedup. The order of the rows in the extract never matters.
-- First comes {{ "the highest sequence, then " if sequence }}{{ "a delete row, then " if has_delete_rows }}the greatest row, compared column by column.
SELECT
    delivered.*,
{% if fail_on_ties %}
    {{ best_first("rank", decisive) | indent(4) }} AS _tier,
    {{ best_first("rank", decisive + tie_breakers) | indent(4) }} AS _place,
{% endif %}
    {{ best_first("row_number", decisive + tie_breakers) | indent(4) }} AS _rank
FROM {{ candidates }} AS delivered
WHERE EXISTS (
    SELECT 1 FROM repeated
    WHERE {{ same("repeated", "delivered", key) | indent(8) }}
)
