"""Prints a table's description and its columns' comments, as `deltalake` reads them."""

import sys

from deltalake import DeltaTable

table = DeltaTable(sys.argv[1])
print(table.metadata().description)
for field in table.schema().fields:
    if "comment" in field.metadata:
        print(f"{field.name}: {field.metadata['comment']}")
