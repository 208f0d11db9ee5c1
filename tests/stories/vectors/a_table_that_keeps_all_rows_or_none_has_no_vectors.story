# Deletion vectors are refused for a table that keeps all rows or none.
table strategy: append, deletion_vectors: true

pipetree validate
---
error: pipeline.yaml has 1 error(s)
  line 5: bronze.tables.t.deletion_vectors: `deletion_vectors` is for scd1, scd2 and timeline, not for append
    help: remove it
exit code 1
