"""Makes one change to a Delta table that has a change data feed, with the package `deltalake`."""

import shutil
import sys

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

path, change = sys.argv[1:]
FEED = {"delta.enableChangeDataFeed": "true"}


def rows(*pairs):
    return pa.table({"id": [key for key, _ in pairs], "v": [value for _, value in pairs]})


if change == "create":
    shutil.rmtree(path, ignore_errors=True)
    write_deltalake(path, rows((1, "a"), (2, "b"), (3, "c")), configuration=FEED)
elif change == "edit":
    DeltaTable(path).update(predicate="id = 1", new_values={"v": "x"})
    DeltaTable(path).delete("id = 2")
    write_deltalake(path, rows((4, "d")), mode="append")
    DeltaTable(path).optimize.compact()
elif change == "overwrite":
    write_deltalake(path, rows((1, "x"), (3, "y")), mode="overwrite")
elif change == "lose":
    DeltaTable(path).delete("id = 1")
    shutil.rmtree(f"{path}/_change_data")
