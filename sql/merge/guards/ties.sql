-- A guard, for `on_duplicates: fail`. The keys whose best rows{{ " of one time" if is_feed }} tie and differ.
SELECT DISTINCT {{ row_key | join(", ") }}
FROM {{ "events" if is_feed else candidates }}
QUALIFY {{ loses_a_tie(row_key, order, delete_flag + tie_breakers) }}
