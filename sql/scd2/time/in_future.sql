-- A guard. The {{ "new events" if is_feed else "changes" }} whose time is after `latest_time`, a little ahead of the clock.
-- Such a version would outlast all that really follow it.
{% if is_feed %}
SELECT {{ listed("delivered", key + [time.column]) }}
FROM accepted AS delivered
CROSS JOIN run
WHERE delivered._valid_from > run.latest_time
{% else %}
SELECT {{ listed("delivered", key + [time.column]) }}
FROM changes AS delivered
CROSS JOIN run
WHERE delivered._outcome IN ('insert', 'update', 'delete') AND {{ instant("delivered", time) }} > run.latest_time
{% endif %}
