-- The window dedup. Of each key{{ ", time and sequence" if is_chained and sequence else " and time" if is_feed }} it keeps {{ "the highest sequence, then " if sequence and not is_chained }}
{%- if place %}the last row.
SELECT * EXCLUDE ({{ place[0].column }})
{% else %}{{ "a delete row, then " if "delete" in outcomes }}the greatest row, so the extract's order never matters.
SELECT *
{% endif %}
FROM {{ "events" if is_feed else candidates }}
QUALIFY row_number() OVER {{ best_first(row_key, order + place, [] if place else delete_flag + tie_breakers) }} = 1
