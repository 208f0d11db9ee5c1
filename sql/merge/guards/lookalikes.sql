-- For the guard's message. How many missing keys have come as new ones, but for letter case, spaces or leading zeros.
SELECT count(*) AS lookalike_keys
FROM (SELECT * FROM changes WHERE _outcome = 'missing') AS stored
WHERE EXISTS (
    SELECT 1 FROM changes
    WHERE changes._outcome = 'insert'
{% for c in key %}
{% if c in text_key %}
        AND ({{ loosely("changes." ~ c) }} IS NOT DISTINCT FROM {{ loosely("stored." ~ c) }})
{% else %}
        AND (changes.{{ c }} IS NOT DISTINCT FROM stored.{{ c }})
{% endif %}
{% endfor %}
)
