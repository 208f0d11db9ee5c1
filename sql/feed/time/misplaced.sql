-- A guard. The stored events that the new ones show to be of the hour's second pass.
SELECT {{ (key + deciding) | join(", ") }}
FROM passes
WHERE _stored_at <> _instant
