-- The events that take the time of a stored delete: that delete when it comes again, and a row that was written after it
-- but before the run that dated it. Such a row takes the delete's place.
SELECT {{ listed("delivered", key) }}, delivered._is_delete, delivered._own_time, max(stored._stored_at) AS _instant
FROM own_times AS delivered
JOIN own_times AS stored ON {{ same("stored", "delivered", key) | indent(4) }}
WHERE delivered._stored_at IS NULL AND stored._is_delete AND CASE
    WHEN delivered._is_delete THEN delivered._own_time = stored._own_time AND stored._stored_at IS NOT NULL
{% if other_order %}
    WHEN delivered._own_time = stored._own_time THEN stored._stored_at IS NOT NULL AND ({{ higher("delivered", "stored", other_order) | indent(8) }})
{% endif %}
    ELSE delivered._own_time > stored._own_time AND delivered._own_time <= stored._stored_at
END
GROUP BY {{ listed("delivered", key) }}, delivered._is_delete, delivered._own_time
