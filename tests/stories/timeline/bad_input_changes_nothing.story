# Bad input changes no timeline.
table strategy: timeline

write in.csv
count,at
1,1
---

pipetree timeline add in.csv warehouse/bronze/t --timestamp-column at
---
error: in.csv: the source has a column count, which the timeline needs for itself
  help: create the timeline with a prefix for its own columns: system_prefix in the config, or --system-prefix sys_
exit code 1

write in.csv
count,at
1,x
---

pipetree timeline add in.csv warehouse/bronze/t --timestamp-column at --system-prefix s_
---
error: in.csv: the timestamp column at is a string
  help: it must hold whole numbers, dates or times; look for a stray value in it, or set date_format
exit code 1

write in.csv
count,at
1,1
---

pipetree timeline add in.csv warehouse/bronze/t --timestamp-column at --system-prefix s_
---

write in.csv
count,at
1,2
2,
---

pipetree timeline add in.csv warehouse/bronze/t
---
error: 1 row(s) of in.csv have NULL in the timestamp column at
  help: give every row a timestamp, or leave such rows out with source.where
exit code 1

unchanged bronze.t

write in.csv
count
1
---

pipetree timeline add in.csv warehouse/bronze/t
---
error: in.csv: the source has no timestamp column `at`
  help: name it with timestamp_column or --timestamp-column (did you mean `count`?), or date the snapshot with `timeline add --at`
exit code 1

unchanged bronze.t

write in.csv
count,at
1,2
---

pipetree timeline add in.csv warehouse/bronze/t --at 2
---
error: in.csv: the source has its own timestamps, in at
  help: leave out --at
exit code 1

unchanged bronze.t

write in.csv
count
1
---

pipetree timeline add in.csv warehouse/bronze/t --at 2026-01-01
---
error: in.csv: 2026-01-01 does not fit this timeline, whose timestamps are of type bigint
  help: give a timestamp of that type; `pipetree timeline timestamps` lists those it has
exit code 1

unchanged bronze.t

write in.csv
count,at
1,2
---

pipetree timeline add in.csv warehouse/bronze/t --system-prefix t_
---
error: the timeline was created with system_prefix `s_`, not `t_`
  help: leave the option out, or start the timeline anew with --init or `timeline create --replace`
exit code 1

unchanged bronze.t

# A table of another strategy is not replaced either.
restart
table business_key: [id], strategy: scd1

load
id
1
---

write in.csv
v,TIMESTAMP
a,1
---

pipetree timeline add in.csv warehouse/bronze/t --replace
---
error: warehouse/bronze/t: it is not a timeline: its strategy is scd1
  help: read it with `pipetree query`, or choose another place for the timeline
exit code 1

unchanged bronze.t
