-- The stored rows that leave the table, by their ids.
SELECT _row_id FROM moved
