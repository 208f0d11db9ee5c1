-- All stored events, as the validity of every key is derived anew.
SELECT *
FROM target
