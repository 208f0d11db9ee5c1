-- The events that hold.
SELECT * FROM known WHERE _holds
