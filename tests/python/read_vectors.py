"""Prints the rows of a table as each reader gives them, and whether the default read of `deltalake` takes the table."""

import os
import sys

import polars as pl
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from deltalake.exceptions import DeltaProtocolError
from pyarrow.fs import LocalFileSystem, S3FileSystem, SubTreeFileSystem

folder = sys.argv[1]
table = DeltaTable(folder)
read = {
    "deltalake": pa.table(QueryBuilder().register("t", table).execute("SELECT id, v FROM t").read_all()).to_pylist(),
    "polars": pl.scan_delta(folder).select("id", "v").collect().to_dicts(),
}
for reader, rows in read.items():
    print(reader, sorted(f"{row['id']} | {row['v']}" for row in rows))
# The file system that `deltalake` would give Arrow is a Python object. An Arrow thread that lets go of it while Python
# exits aborts the process, so Arrow gets one of its own.
if folder.startswith("s3://"):
    keys = {"access_key": os.environ["AWS_ACCESS_KEY_ID"], "secret_key": os.environ["AWS_SECRET_ACCESS_KEY"]}
    bucket = S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_REGION"], **keys)
    files = SubTreeFileSystem(folder.removeprefix("s3://"), bucket)
else:
    files = SubTreeFileSystem(folder, LocalFileSystem())
try:
    print("the default read has", len(table.to_pyarrow_table(filesystem=files)), "rows")
except DeltaProtocolError:
    print("the default read is refused")
