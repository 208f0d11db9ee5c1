"""Prints `id | v` for each row of a table as ClickHouse reads it, in its embedded form chDB."""

import os
import sys

import chdb

# It reads only below the folder that it runs in.
os.chdir(sys.argv[1])
rows = chdb.query("SELECT id, v FROM deltaLakeLocal({folder:String})", "TSV", params={"folder": sys.argv[1]})
print("\n".join(sorted(str(rows).replace("\t", " | ").splitlines())))
