"""Runs the replay in a folder with DuckDB, and prints these columns of its result as JSON."""

import json
import os
import sys
from pathlib import Path

import duckdb

os.chdir(sys.argv[1])
connection = duckdb.connect()
connection.execute(Path("replay.sql").read_text())
print(json.dumps(connection.sql(f"SELECT {sys.argv[2]} FROM result").to_arrow_table().to_pylist()))
