"""Runs statements in a DuckDB file, and prints the path of the library that is also its ADBC driver."""

import sys

import _duckdb
import duckdb

with duckdb.connect(sys.argv[1]) as connection:
    connection.execute(sys.argv[2])
print(_duckdb.__file__)
