# What is unknown gets the nearest match.
table business_key: [id], strategy: scd2, merge: { snapshot: true }

load
id,city,n
1,Oslo,5
2,Lima,5
3,Rome,5
---

load
id,city,n
1,Riga,5
3,Rome,5
4,Bern,5
---

load
id,city,n
1,Riga,5
2,Doha,5
3,Rome,5
4,Bern,5
---

pipetree diff bronze.tt
---
error: there is no table `bronze.tt`
  help: did you mean `bronze.t`?
exit code 1

pipetree history t --key idd=1
---
error: bronze.t: the table has no column `idd`
  its key is id
  help: did you mean `id`?
exit code 1

pipetree history t --key id=x
---
error: bronze.t: `x` is not a value of id, which is a bigint
  help: write numbers with a decimal point, and dates like 2026-01-31
exit code 1

pipetree diff t --run '<run 2>0'
---
error: there is no run <run 2>0
  help: did you mean <run 2>? `pipetree log` lists the runs
exit code 1

pipetree log --sql '<run 2>0'
---
error: there is no run <run 2>0
  help: did you mean <run 2>? `pipetree log` lists the runs
exit code 1

pipetree restore --to-run '<run 2>0'
---
error: there is no run <run 2>0
  help: did you mean <run 2>? `pipetree log` lists the runs
exit code 1
