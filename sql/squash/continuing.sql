-- The versions that begin where one with the same tracked values ends.
SELECT later._row_id
FROM target AS later
JOIN target AS earlier ON {{ same("later", "earlier", key) | indent(4) }}
    AND earlier._valid_to = later._valid_from
WHERE {{ was_valid("earlier") }} AND {{ was_valid("later") }} AND NOT earlier._is_deleted
{% if tracked %}
    AND NOT ({{ differs("later", "earlier", tracked) | indent(8) }})
{% endif %}
