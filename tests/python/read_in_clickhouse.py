"""Prints `id | v` for each row of a table as ClickHouse reads it, in its embedded form chDB."""

import sys

import chdb

rows = chdb.query("SELECT id, v FROM deltaLakeLocal({folder:String})", "TSV", params={"folder": sys.argv[1]})
print("\n".join(sorted(str(rows).replace("\t", " | ").splitlines())))
