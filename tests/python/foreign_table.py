"""Writes a partitioned Delta table as another tool would, and deletes a row from it."""

import sys

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

write_deltalake(sys.argv[1], pa.table({"id": [1, 2, 3], "part": ["a", "a", "b"]}), partition_by=["part"])
DeltaTable(sys.argv[1]).delete("id = 2")
