-- Each pair of FROM and TO that stored rows have, as the positions `_first` and `_last`.
SELECT pairs.{{ from }}, pairs.{{ to }}, starts._position AS _first, ends._position AS _last
FROM (SELECT DISTINCT {{ from }}, {{ to }} FROM target) AS pairs
LEFT JOIN timestamps AS starts ON starts._at = pairs.{{ from }}
LEFT JOIN timestamps AS ends ON ends._at = pairs.{{ to }}
