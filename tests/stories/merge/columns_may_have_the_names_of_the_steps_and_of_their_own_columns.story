# Columns may have the names of the steps and of their own columns.
table source: { system: erp, exclude_columns: [_is_current] }, business_key: [_rank], strategy: scd2,
      merge: { snapshot: true, delete_when: "_is_delete = 'y'", sequence_by: [run_time] }

load
_rank,_outcome,_is_delete,run_time,stored,"a""b
c",{{ x }},x.y,-- z,_is_current
1,a,n,1,s,q,r,t,u,x
1,a,n,0,s,q,r,t,u,x
2,a,n,1,s,q,r,t,u,x
---

load
_rank,_outcome,_is_delete,run_time,stored,"a""b
c",{{ x }},x.y,-- z,_is_current
1,b,n,2,s,q,r,t,u,x
2,a,y,2,s,q,r,t,u,x
---
run 2, bronze.t: rows_read 2, rows_written 3, updated 1, deleted 1

query SELECT _rank, _outcome, "x.y", _is_current FROM t
---
_rank | _outcome | x.y | _is_current
1     | a        | t   | false
1     | b        | t   | true
2     | a        | t   | false
