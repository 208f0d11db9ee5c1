{#
    Comparisons that the steps share. Each is in parentheses, because DataFusion reads
    `a IS DISTINCT FROM b OR c` as `a IS DISTINCT FROM (b OR c)`.
#}

{# The two rows agree in all these columns. NULL equals NULL. #}
{% macro same(a, b, columns) -%}
{% for c in columns %}{% if not loop.first %}{{ "\n" }}AND {% endif %}({{ a }}.{{ c }} IS NOT DISTINCT FROM {{ b }}.{{ c }}){% endfor %}
{%- endmacro %}

{# The two rows differ in one of these columns. Wide tables get groups, as a long flat chain is slow to plan. #}
{% macro differs(a, b, columns) -%}
{% if columns | length > 50 %}
{% for group in columns | batch(50) %}{% if not loop.first %}{{ "\n" }}OR {% endif %}({{ differs(a, b, group) | indent(4) }}){% endfor %}
{% else %}
{% for c in columns %}{% if not loop.first %}{{ "\n" }}OR {% endif %}({{ a }}.{{ c }} IS DISTINCT FROM {{ b }}.{{ c }}){% endfor %}
{% endif %}
{%- endmacro %}

{# Row a has the higher sequence: column by column from the left, with NULL lowest. #}
{% macro higher(a, b, columns) -%}
{% set c = columns[0] %}
{{ a }}.{{ c }} > {{ b }}.{{ c }}
OR ({{ a }}.{{ c }} IS NOT NULL AND {{ b }}.{{ c }} IS NULL){% if columns | length > 1 %}

OR (({{ a }}.{{ c }} IS NOT DISTINCT FROM {{ b }}.{{ c }}) AND (
    {{ higher(a, b, columns[1:]) | indent(4) }}
)){% endif %}
{%- endmacro %}

{# The row has the unknown member's key. #}
{% macro has_sentinel(row, key) -%}
{% for c in key %}{% if not loop.first %}{{ "\n" }}AND {% endif %}({{ row }}.{{ c }} IS NOT DISTINCT FROM run.unknown_key_{{ loop.index }}){% endfor %}
{%- endmacro %}

{# These columns of a row, one to a line, each with its comma. #}
{% macro each(row, columns) -%}
{% for c in columns %}{{ row }}.{{ c }},{% if not loop.last %}{{ "\n" }}{% endif %}{% endfor %}
{%- endmacro %}
