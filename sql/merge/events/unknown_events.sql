-- A guard. The kinds of event that `changes: {{ format }}` does not know.
SELECT DISTINCT {{ column }}
FROM source
WHERE ({{ column }} IN ({{ kinds | join(", ") }})) IS NOT TRUE
