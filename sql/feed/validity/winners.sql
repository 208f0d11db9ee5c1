-- Of the stored events of one key and time, the one that holds: the valid one, or else the last that was written.
-- An event is stored only if its sequence is no lower than the winner's, so that one also has the highest sequence.
SELECT stored.*
FROM known AS stored
QUALIFY row_number() OVER (
    PARTITION BY {{ listed("stored", event) }}
    ORDER BY {{ was_valid("stored") }} DESC, stored._updated_at DESC, stored._inserted_at DESC
) = 1
