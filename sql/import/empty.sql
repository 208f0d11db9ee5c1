-- A guard. It has a row if the file has no version.
SELECT rows_read
FROM counts
WHERE inserted + updated = 0
