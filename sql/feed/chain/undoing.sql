-- A guard. The deletes at the very instant of a stored event with values, which would then never have been valid.
SELECT {{ listed("delivered", event) }}
FROM winners AS delivered
WHERE delivered._is_delete AND delivered._is_new AND NOT delivered._is_end AND EXISTS (
    SELECT 1 FROM related AS stored
    WHERE {{ same("stored", "delivered", event) | indent(8) }}
        AND {{ was_valid("stored") }}
)
