-- Whether a row has one of these values, and no key that tells whose it is.
SELECT count(*) > 0 AS answer
FROM target AS stored
WHERE ({% for c in asked %}stored.{{ c }} IS NOT NULL{{ " OR " if not loop.last }}{% endfor %})
{% for c in key %}
    AND stored.{{ c }} IS NULL
{% endfor %}
