-- A stretch starts and ends at listed timestamps, in that order, and its count is above 0.
SELECT stored.*
FROM target AS stored
LEFT JOIN listed AS starts ON starts._at = stored.{{ from }}
LEFT JOIN listed AS ends ON ends._at = stored.{{ to }}
WHERE starts._at IS NULL OR ends._at IS NULL OR starts._at > ends._at OR ((stored.{{ count }} > 0) IS NOT TRUE)
