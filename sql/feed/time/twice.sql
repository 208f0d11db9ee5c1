-- {{ "" if deciding else "A guard, as no sequence can order them. " }}The events in the hour that comes twice when the clocks go back. So far each has the later instant.
SELECT {{ listed("delivered", key + deciding) }}, {{ "delivered._valid_from" if deciding else "delivered." ~ time.column }}
FROM timed AS delivered
WHERE {{ comes_twice("delivered", time) }}
