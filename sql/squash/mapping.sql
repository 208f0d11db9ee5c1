-- Each surrogate key that goes, with the one that stands for its version from here on.
SELECT _own_key AS squashed_key, _first_key AS kept_key
FROM members
WHERE _own_key <> _first_key
