-- The window dedup. Of each key{{ " and time" if is_feed }} it keeps {{ "the highest sequence, then " if sequence }}{{ "a delete row, then " if "delete" in outcomes }}the greatest row, so the extract's order never matters.
SELECT *
FROM {{ "events" if is_feed else candidates }}
QUALIFY row_number() OVER {{ best_first(row_key, order, delete_flag + tie_breakers) }} = 1
