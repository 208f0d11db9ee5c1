-- The scope values of the delivered rows whose key is erased whole.
SELECT {{ listed("delivered", scope) }}
FROM {{ "selected" if filter else "source" }} AS delivered
{{ erased_joins("delivered", erasures) }}
WHERE {{ is_erased(erasures.removing) }}
