"""Runs saved replays in DuckDB, and compares each result with the table that `apply` wrote.

The argument is a JSON file that lists, for each replay, its folder, the table's folder and the run's log row.
"""

import json
import os
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable


def rows(table):
    return Counter(
        repr([value.timestamp() if isinstance(value, datetime) else value for value in row.values()])
        for row in table.to_pylist()
    )


def give_the_runs_start(execution_id):
    """The replay was saved before the run, and so has a start of its own."""
    run = pq.read_table("run.parquet")
    start = datetime.strptime(f"{execution_id}000", "%y%m%d%H%M%S%f").replace(tzinfo=UTC)
    for name, value in {"execution_id": execution_id, "started_at": start}.items():
        at = run.schema.get_field_index(name)
        # A timeline's rows have no stamp, so its `run` lacks these.
        if at >= 0:
            run = run.set_column(at, name, pa.array([value], run.field(at).type))
    pq.write_table(run, "run.parquet")


def stored_before():
    stored = pq.read_table("target.parquet")
    return stored.drop_columns([name for name in stored.column_names if name == "_row_id"])


def check(step):
    os.chdir(step["replay"])
    give_the_runs_start(step["run"]["_execution_id"])
    with duckdb.connect() as connection:
        connection.execute(Path("replay.sql").read_text())
        replayed = connection.sql("SELECT * FROM result").to_arrow_table()
        passed = connection.execute("SELECT passed FROM checks").fetchone()[0]
    version = step["run"]["table_version"]
    assert passed == (version is not None), step
    written = (
        DeltaTable(step["table"], version=version).to_pyarrow_table(engine="datafusion") if passed else stored_before()
    )
    assert replayed.column_names == written.column_names, step
    assert rows(replayed) == rows(written), (step, rows(replayed) - rows(written), rows(written) - rows(replayed))


steps = json.loads(Path(sys.argv[1]).read_text())
for each in steps:
    check(each)
print(f"{len(steps)} replay(s) agree")
