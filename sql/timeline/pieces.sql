-- Where each row occurs, in pieces. The pieces of one row never overlap.
SELECT {% for c in columns %}stored.{{ c }}, {% endfor %}stored.{{ count }} AS _count, remains._first, remains._last
FROM {{ "leaving AS remains" if relisting else "remains" }}
JOIN replaced AS stored ON stored.{{ from }} = remains.{{ from }} AND stored.{{ to }} = remains.{{ to }}
{% if not relisting %}
UNION ALL
SELECT {% for c in columns %}{{ c }}, {% endfor %}_count, _position AS _first, _position AS _last
FROM counted
{% endif %}
