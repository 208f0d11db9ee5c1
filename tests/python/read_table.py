"""Reads a table with `deltalake`, also through a filter that the files' statistics must not defeat."""

import sys

import pyarrow.compute as pc
from deltalake import DeltaTable

table = DeltaTable(sys.argv[1])
rows = table.to_pyarrow_table(engine="datafusion")
latest = table.to_pyarrow_table(engine="datafusion", filters=[("at", ">=", pc.max(rows["at"]).as_py())])
print(f"{len(rows)} rows, {len(latest)} with the greatest time, reader version {table.protocol().min_reader_version}")
