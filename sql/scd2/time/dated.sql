-- When each change happens. The first WHEN that fits decides{{ ", and no version ends before it begins" if time }}.
{% set own = instant("changes", time) if time else "" %}
SELECT
    changes.*,
    CASE
{% if reaches_back %}
        WHEN boundaries._boundary IS NULL  -- The key's very first version reaches back.
            THEN least(run.first_valid_from, {{ own ~ ", " if time }}run.run_time)
{% endif %}
{% if time %}
{% if not reaches_back %}
        WHEN boundaries._boundary IS NULL  -- The key is new.
            THEN coalesce({{ own }}, run.run_time)
{% endif %}
        WHEN {{ own }} > boundaries._boundary
            THEN {{ own }}
        ELSE greatest(run.run_time, boundaries._boundary)  -- The key is missing, or its row has no newer time.
    END AS _changed_at,
{% if reaches_back %}
    boundaries._boundary IS NOT NULL AND (({{ own }} > boundaries._boundary) IS NOT TRUE) AS _is_undated
{% else %}
    changes.{{ time.column }} IS NULL OR (({{ own }} <= boundaries._boundary) IS TRUE) AS _is_undated
{% endif %}
{% else %}
        ELSE run.run_time
    END AS _changed_at
{% endif %}
FROM changes
LEFT JOIN boundaries ON {{ same("changes", "boundaries", key) | indent(4) }}
CROSS JOIN run
