-- The rows that tie with the one in `batch`, differ from it, and have lost. They go to the quarantine.
SELECT {{ delivered_columns | join(", ") }}, 'conflict' AS _reason
FROM {{ "events" if is_feed else candidates }}
QUALIFY {{ loses_a_tie(row_key, order, delete_flag + tie_breakers) }}
