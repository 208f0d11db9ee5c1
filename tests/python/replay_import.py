"""Runs the SQL of an import in DuckDB, and compares its result with the table that `import` wrote.

replay_import.py SCRIPT FILE TABLE EXECUTION_ID
"""

import re
import sys
from datetime import datetime
from pathlib import Path

import duckdb
from deltalake import DeltaTable

script, file, table, execution_id = sys.argv[1:]
script = Path(script).read_text()
written = DeltaTable(table).to_pyarrow_table(engine="datafusion")
start = datetime.strptime(f"{execution_id}000", "%y%m%d%H%M%S%f")

duckdb.execute(f"""
    SET TimeZone = 'UTC';
    CREATE VIEW source AS FROM '{file}';
    CREATE TABLE target AS FROM written LIMIT 0;
    CREATE VIEW run AS SELECT
        {execution_id} AS execution_id, TIMESTAMPTZ '{start}' AS started_at, 'erp' AS source_system, -1 AS unknown_key_1,
        TIMESTAMPTZ '9998-12-31' AS end_of_time, started_at + INTERVAL 1 DAY AS tomorrow,
        started_at + INTERVAL 5 MINUTE AS latest_time, 0 AS last_surrogate;
""")
duckdb.execute(script)
for check in re.findall(r"-- \d+\. (\w+): A check", script):
    assert not duckdb.execute(f"FROM {check}").fetchall(), check
assert duckdb.sql("FROM result").columns == written.column_names
for one, other in [("result", "written"), ("written", "result")]:
    extra = duckdb.execute(f"SELECT COLUMNS(*)::VARCHAR FROM (FROM {one} EXCEPT ALL FROM {other})").fetchall()
    assert not extra, (one, extra)
print(f"{written.num_rows} rows agree")
