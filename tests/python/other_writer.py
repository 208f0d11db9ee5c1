"""Changes a table as another tool would. The arguments are its folder and the name of one of the functions below."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

folder = Path(sys.argv[1])
table = DeltaTable(folder)


def commit(operation, actions):
    lines = [json.dumps(action) + "\n" for action in [{"commitInfo": {"operation": operation}}, *actions]]
    (folder / "_delta_log" / f"{table.version() + 1:020}.json").write_text("".join(lines))


def last_action(kind):
    lines = [line for name in sorted(folder.glob("_delta_log/*.json")) for line in name.read_text().splitlines()]
    return [action[kind] for action in map(json.loads, lines) if kind in action][-1]


def update():
    table.update({"v": "'edited'"}, predicate="id = 1")


def update_all():
    table.update({"v": "'edited'"})


def insert():
    """One row has no stamp, and one has the time of the edit."""
    rows = {"id": [8, 9], "v": ["x", "y"], "_inserted_at": [None, datetime.now(UTC)]}
    write_deltalake(table, pa.table(rows), mode="append", schema_mode="merge")


def compact():
    table.optimize.compact()
    table.create_checkpoint()


def compact_like_spark():
    """Spark writes times as INT96. This commit has no statistics either, which the protocol allows."""
    actions = []
    for number, name in enumerate(table.file_uris()):
        old, new = Path(name), folder / f"part-{number:05}-spark.parquet"
        pq.write_table(pq.read_table(old), new, use_deprecated_int96_timestamps=True, store_schema=False)
        actions.append({"remove": {"path": old.name, "dataChange": False, "deletionTimestamp": 1}})
        added = {"path": new.name, "size": new.stat().st_size, "modificationTime": 1, "partitionValues": {}}
        actions.append({"add": {**added, "dataChange": False}})
    commit("OPTIMIZE", actions)


def make_v_not_null():
    metadata = last_action("metaData")
    schema = json.loads(metadata["schemaString"])
    next(field for field in schema["fields"] if field["name"] == "v")["nullable"] = False
    commit("CHANGE COLUMN", [{"metaData": {**metadata, "schemaString": json.dumps(schema)}}])


def make_append_only():
    table.alter.set_table_properties({"delta.appendOnly": "true"}, raise_if_not_exists=False)


def show():
    print(sorted(table.protocol().writer_features or []))
    print({field.name: field.nullable for field in table.schema().fields})


globals()[sys.argv[2]]()
