"""Breaks tables on purpose. The arguments are pairs: a table's folder, and a statement that changes its rows as `t`."""

import sys

import duckdb
from deltalake import DeltaTable, write_deltalake

for folder, statement in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    stored = DeltaTable(folder).to_pyarrow_table(engine="datafusion")
    with duckdb.connect() as connection:
        connection.from_arrow(stored).to_table("t")
        connection.execute(statement)
        write_deltalake(folder, connection.table("t").to_arrow_table().cast(stored.schema), mode="overwrite")
