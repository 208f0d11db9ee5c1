{#
What several steps share. Each comparison is in parentheses, because DataFusion reads
    `a IS DISTINCT FROM b OR c` as `a IS DISTINCT FROM (b OR c)`.
#}

{# The two rows agree in all these columns. NULL equals NULL. #}
{% macro same(a, b, columns) -%}
{% for c in columns %}{% if not loop.first %}{{ "\n" }}AND {% endif %}({{ a }}.{{ c }} IS NOT DISTINCT FROM {{ b }}.{{ c }}){% endfor %}
{%- endmacro %}

{# The two rows differ in one of these columns. For each OR, DataFusion looks up the type of every column below it, and it
   stops only at an IS TRUE. So wide tables get groups. #}
{% macro differs(a, b, columns) -%}
{% if columns | length > 50 %}
{% for group in columns | batch(100 if columns | length > 100 else 5) %}{% if not loop.first %}{{ "\n" }}OR {% endif %}(({{ differs(a, b, group) | indent(4) }}) IS TRUE){% endfor %}
{% else %}
{% for c in columns %}{% if not loop.first %}{{ "\n" }}OR {% endif %}({{ a }}.{{ c }} IS DISTINCT FROM {{ b }}.{{ c }}){% endfor %}
{% endif %}
{%- endmacro %}

{# What one part of a sequence is ordered by. A position in PostgreSQL's log is two hexadecimal numbers of up to eight digits. #}
{% macro by_value(prefix, part) -%}
{% set value = prefix ~ part.column %}
{% if part.is_log_position %}upper(lpad(split_part({{ value }}, '/', 1), 8, '0') || lpad(split_part({{ value }}, '/', 2), 8, '0'))
{%- else %}{{ value }}
{%- endif %}
{%- endmacro %}

{# Row a has the higher sequence: part by part from the left, with NULL lowest. Otherwise it is false or NULL. #}
{% macro higher(a, b, order) -%}
{% if order | length == 1 %}
{{ part_is_higher(a, b, order[0], "\n") }}
{%- else %}
CASE
{% for part in order %}
    WHEN ({{ a }}.{{ part.column }} IS DISTINCT FROM {{ b }}.{{ part.column }}) THEN {{ part_is_higher(a, b, part, " ") }}
{% endfor %}
END
{%- endif %}
{%- endmacro %}

{% macro part_is_higher(a, b, part, gap) -%}
{{ by_value(a ~ ".", part) }} > {{ by_value(b ~ ".", part) }}{{ gap }}OR ({{ a }}.{{ part.column }} IS NOT NULL AND {{ b }}.{{ part.column }} IS NULL)
{%- endmacro %}

{# The row has the unknown member's key. #}
{% macro has_sentinel(row, key) -%}
{% for c in key %}{% if not loop.first %}{{ "\n" }}AND {% endif %}({{ row }}.{{ c }} IS NOT DISTINCT FROM run.unknown_key_{{ loop.index }}){% endfor %}
{%- endmacro %}

{# These columns of a row, on one line. #}
{% macro listed(row, columns) -%}
{% for c in columns %}{{ row }}.{{ c }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{# The row has no key. In a FULL JOIN, that is a row of the batch which is not there. #}
{% macro keyless(row, key) -%}
{% for c in key %}{{ " AND " if not loop.first }}{{ row }}.{{ c }} IS NULL{% endfor %}
{%- endmacro %}

{# The row is not an unknown member whose key is NULL. A stored truncate has no key either, but is marked as deleted. #}
{% macro is_no_keyless_member(row, key) -%}
({{ row }}._is_deleted OR NOT ({{ keyless(row, key) }}))
{%- endmacro %}

{# All columns of the batch, with the stored key where the batch has no row. #}
{% macro batch_with_either_key(key) -%}
batch.* REPLACE ({% for c in key %}coalesce(batch.{{ c }}, stored.{{ c }}) AS {{ c }}{{ ", " if not loop.last }}{% endfor %})
{%- endmacro %}

{# The window that puts a key's best row first: by the parts of its sequence, and then by these columns. #}
{% macro best_first(key, order, columns) -%}
(
    PARTITION BY {{ key | join(", ") }}
{% for c in (order + columns) or key %}
    {{ "ORDER BY" if loop.first else "   " }} {{ c if c is string else by_value("", c) }} DESC NULLS LAST{{ "," if not loop.last }}
{% endfor %}
    ROWS UNBOUNDED PRECEDING
)
{%- endmacro %}

{# The row has its key's highest sequence, and is not the one that wins, nor a copy of that. #}
{% macro loses_a_tie(key, order, columns) -%}
{% if order %}
rank() OVER {{ best_first(key, order, []) }} = 1
AND {% endif %}rank() OVER {{ best_first(key, order, columns) }} > 1
{%- endmacro %}

{# A key's text without letter case, spaces and leading zeros. #}
{% macro loosely(value) -%}
ltrim(regexp_replace(lower({{ value }}), '\s', '', 'g'), '0')
{%- endmacro %}

{# The audit columns of a row that is new in the table. Those of validity follow where a table has them. #}
{% macro new_stamp() -%}
run.started_at AS _inserted_at,
run.started_at AS _updated_at,
FALSE AS _is_deleted,
run.execution_id AS _execution_id,
run.source_system AS _source_system
{%- endmacro %}

{# A source's date or time as an instant. A date is midnight. Any other type is read as ISO text, and is NULL if it is none. #}
{% macro instant(row, time) -%}
{% set value = row ~ "." ~ time.column %}
{% if time.kind == "zoned" %}{{ value }}
{%- elif time.kind == "local" %}timezone({{ time.zone }}, {{ value }})
{%- elif time.kind == "date" %}timezone({{ time.zone }}, CAST({{ value }} AS TIMESTAMP))
{%- elif time.is_utc %}{{ iso_instant(value) }}
{%- else %}coalesce(timezone({{ time.zone }}, {{ local_time(row, time) }}), {{ iso_instant(value) }})
{%- endif %}
{%- endmacro %}

{% macro iso_instant(value) -%}
timezone('UTC', CAST(TRY_CAST(CAST({{ value }} AS VARCHAR) AS TIMESTAMPTZ) AS TIMESTAMP))
{%- endmacro %}

{# What the clocks showed, for a column of local times or of text. It is NULL for a text with an offset. #}
{% macro local_time(row, time) -%}
{% set value = row ~ "." ~ time.column %}
{% if time.kind == "local" %}{{ value }}
{%- else %}CASE WHEN regexp_replace(CAST({{ value }} AS VARCHAR), '^ *[0-9-]+([Tt ][0-9:.]+)? *$', '') = '' THEN TRY_CAST(trim(CAST({{ value }} AS VARCHAR)) AS TIMESTAMP) END
{%- endif %}
{%- endmacro %}

{# The clocks show this local time twice. Its instant is the later one, so the time an hour before lies two hours back. #}
{% macro comes_twice(row, time) -%}
timezone({{ time.zone }}, {{ local_time(row, time) }} - INTERVAL '1 hour') = {{ instant(row, time) }} - INTERVAL '2 hours'
{%- endmacro %}

{# The version was valid for some time. #}
{% macro was_valid(row) -%}
({{ row }}._valid_to IS DISTINCT FROM {{ row }}._valid_from)
{%- endmacro %}

{# A stored row of a change feed is a delete event, and not a version that one has ended. #}
{% macro is_delete_event(row) -%}
{{ row }}._is_deleted AND ({{ row }}._valid_to IS NOT DISTINCT FROM {{ row }}._valid_from)
{%- endmacro %}

{# The id of the run that started at this time. #}
{% macro execution_id_at(time) -%}
CAST(date_part('year', {{ time }}) AS BIGINT) % 100 * 10000000000000
    + CAST(date_part('month', {{ time }}) AS BIGINT) * 100000000000
    + CAST(date_part('day', {{ time }}) AS BIGINT) * 1000000000
    + CAST(date_part('hour', {{ time }}) AS BIGINT) * 10000000
    + CAST(date_part('minute', {{ time }}) AS BIGINT) * 100000
    + CAST(date_part('millisecond', {{ time }}) AS BIGINT)
{%- endmacro %}

{# The rows of several steps together. #}
{% macro all_of(steps) -%}
{% if steps | length == 1 %}{{ steps[0] }}{% else %}(SELECT * FROM {{ steps | join(" UNION ALL SELECT * FROM ") }}){% endif %}
{%- endmacro %}

{# What a check says of a row: true, false or NULL. Its condition is not computed for a row that it does not judge. #}
{% macro verdict(check, filter, delete_when, margin="") -%}
{% if filter or delete_when or check.exempt or check.carried %}
CASE
{% for c in check.carried %}
{{ margin }}    WHEN {{ is_as_before("", c) }} THEN TRUE  -- The value stands for "as before".
{% endfor %}
{% if check.exempt %}
{{ margin }}    WHEN {{ check.exempt }} THEN TRUE  -- The value has been erased.
{% endif %}
{% if filter %}
{{ margin }}    WHEN ({{ filter }}) IS NOT TRUE THEN TRUE  -- The row is not read.
{% endif %}
{% if delete_when %}
{{ margin }}    WHEN {{ delete_when }} THEN TRUE  -- A delete row is not judged.
{% endif %}
{{ margin }}    ELSE {{ check.condition }}
{{ margin }}END
{%- else %}({{ check.condition }}){% endif %}
{%- endmacro %}

{# The counts of the rows that were read, and of those that were left out or set aside. #}
{% macro row_counts(rows, filter, checks) -%}
{% set unreadable = ["(SELECT count(*) FROM unreadable)"] if checks.has_unreadable else [] %}
{{ (["(SELECT count(*) FROM " ~ rows ~ ")"] + unreadable) | join(" + ") }} AS rows_read,
{% if filter %}
(SELECT count(*) FROM source) - (SELECT count(*) FROM selected) AS rows_filtered,
{% endif %}
{% if checks.quarantines %}
{{ ((["(SELECT count(*) FROM quarantined)"] if checks.quarantining else []) + unreadable) | join(" + ") }} AS quarantined,
{% endif %}
{%- endmacro %}

{# Joins a row with the keys of each rule in the list of erased keys. #}
{% macro erased_joins(row, erasures) -%}
{% for rule in erasures.rules %}
{% if not loop.first %}{{ "\n" }}{% endif %}LEFT JOIN (SELECT DISTINCT {{ rule.parts | join(", ") }}, TRUE AS _is_erased FROM erased WHERE rule_number = {{ rule.number }}) AS _rule_{{ rule.number }}
{%- for c in rule.key %}{{ "\n" }}    {{ "ON" if loop.first else "AND" }} (_rule_{{ rule.number }}.{{ rule.parts[loop.index0] }} IS NOT DISTINCT FROM {{ row }}.{{ c }}){% endfor %}
{% endfor %}
{%- endmacro %}

{# After those joins: one of these rules has the row's key. #}
{% macro is_erased(rules) -%}
{% for rule in rules %}{{ " OR " if not loop.first }}_rule_{{ rule.number }}._is_erased IS NOT NULL{% else %}FALSE{% endfor %}
{%- endmacro %}

{# None of them has. #}
{% macro is_spared(rules) -%}
{% for rule in rules %}{{ " AND " if not loop.first }}_rule_{{ rule.number }}._is_erased IS NULL{% else %}TRUE{% endfor %}
{%- endmacro %}

{# The delivered value of a carried column stands for "as before". It is never NULL. #}
{% macro is_as_before(prefix, c) -%}
{% set value = prefix ~ c.column %}
{% set tests = ([value ~ " IS NULL"] if c.is_partial else []) + ([has_placeholder(value, c)] if c.placeholders else []) %}
(({{ tests | join(" OR ") or "FALSE" }}) IS TRUE)
{%- endmacro %}

{% macro has_placeholder(value, c) -%}
{% if c.kind == "list" %}array_to_string({{ value }}, ',') IN ({{ c.placeholders | join(", ") }})
{%- elif c.kind == "bytes" %}{{ value }} = CAST({{ c.placeholders[0] }} AS BYTEA)
{%- else %}{{ value }} IN ({{ c.placeholders | join(", ") }})
{%- endif %}
{%- endmacro %}

{# A list of names, such as `_carried`, has this column. It is never NULL. #}
{% macro names(list, c) -%}
(strpos(concat(', ', {{ list }}, ','), {{ c.listed }}) > 0)
{%- endmacro %}

{# After the step `preceded`: a row's own value in the carried column with this number, or else the one before it. #}
{% macro own_or_before(c, number) -%}
CASE WHEN NOT {{ names("_carried", c) }} THEN {{ c.column }} WHEN NOT _was_null_{{ number }} THEN _value_{{ number }} END
{%- endmacro %}

{# These columns of the step `preceded`, with the carried ones filled in. #}
{% macro filled_in(columns, carried) -%}
{% for column in columns %}
{% for c in carried %}{% if c.column == column %}{{ own_or_before(c, loop.index) }} AS {% endif %}{% endfor %}{{ column }},
{% endfor %}
{%- endmacro %}

{# The time that a stored event was delivered with. `_carried` ends with `_valid_from` if it has that of an event before it. #}
{% macro own_time(row, time) -%}
CASE
    WHEN ends_with(concat(', ', {{ row }}._carried), ', _valid_from') THEN least({{ instant(row, time) }}, {{ row }}._valid_from)
    ELSE {{ row }}._valid_from
END
{%- endmacro %}

{# The value is NULL, or what its type has for nothing. #}
{% macro is_hollow(value) -%}
({{ value }} IS NULL OR regexp_replace(CAST({{ value }} AS VARCHAR), '^(0(\.0*)?|false|AA==|1970-01-01([T ]00:00:00.*)?)$', '') = '')
{%- endmacro %}

{# A stored row of a feed is only the copy that keeps a version's own values of `ignore_columns`. #}
{% macro is_original(row) -%}
({{ row }}._carried IS NOT DISTINCT FROM '_as_delivered')
{%- endmacro %}
