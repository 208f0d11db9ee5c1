"""Runs the `logic.sql` of a replay in DuckDB, and prints how many rows its query gives and how many of them differ."""

import os
import sys
from pathlib import Path

import duckdb

os.chdir(sys.argv[1])
duckdb.execute(Path("logic.sql").read_text())
rows, differences = (len(duckdb.sql(f"FROM _replay.{name}")) for name in ("query", "differences"))
print(f"{rows} rows, {differences} differ")
