-- A guard. The deletes at the very instant of a stored event with values, which would then never have been valid.
SELECT {{ listed("delivered", event) }}
FROM accepted AS delivered
WHERE delivered._is_delete AND EXISTS (
    SELECT 1 FROM winners AS stored
    WHERE {{ same("stored", "delivered", event) | indent(8) }}
        AND NOT stored._is_delete
)
