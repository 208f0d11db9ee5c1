-- Each key, time and sequence that several delivered events have. Only their place in the extract orders those.
SELECT {{ row_key | join(", ") }}
FROM events
QUALIFY row_number() OVER {{ best_first(row_key, place, []) }} = 2
