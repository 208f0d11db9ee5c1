-- For each event of the batch, the last stored one with its key and time{{ " and sequence" if sequence }}.
SELECT stored.*
FROM stored_events AS stored
WHERE EXISTS (SELECT 1 FROM batch WHERE {{ same("batch", "stored", row_key) | indent(4) }})
QUALIFY row_number() OVER (PARTITION BY {{ listed("stored", row_key) }} ORDER BY stored._inserted_at DESC, stored._was_valid DESC) = 1
