system type: csv, path: in.csv, timestamp_format: "dd.MM.yyyy 'um' HH:mm 'Uhr'"

load
id,at
1,31.01.2025 um 18:05 Uhr
---

query SELECT at FROM t
---
at
2025-01-31T18:05:00
