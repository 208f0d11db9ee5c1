"""Runs statements in a DuckDB file.

It prints the paths of the library that is also DuckDB's ADBC driver, and of Python's own, which that one needs.
"""

import sys
import sysconfig

import _duckdb
import duckdb

with duckdb.connect(sys.argv[1]) as connection:
    connection.execute(sys.argv[2])
print(_duckdb.__file__)
print(sysconfig.get_config_var("INSTSONAME"))
