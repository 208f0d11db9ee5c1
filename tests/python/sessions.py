"""Keeps sessions of a database open. The argument is a PostgreSQL URI or an SQLite file.

Each line of the input is a JSON list: a session's number, a statement, and whether that has rows. The answer is one line,
with those rows or the error.
"""

import json
import sys

import adbc_driver_postgresql.dbapi
import adbc_driver_sqlite.dbapi

driver = adbc_driver_postgresql if sys.argv[1].startswith("postgresql:") else adbc_driver_sqlite
sessions = {}
for line in sys.stdin:
    number, statement, has_rows = json.loads(line)
    if number not in sessions:
        sessions[number] = driver.dbapi.connect(sys.argv[1], autocommit=True)
    try:
        with sessions[number].cursor() as cursor:
            if has_rows:
                cursor.execute(statement)
                answer = [[None if value is None else str(value) for value in row] for row in cursor.fetchall()]
            else:
                # SQLite's driver runs only the first of several statements.
                for part in statement.split("; ") if driver is adbc_driver_sqlite else [statement]:
                    cursor.executescript(part)
                answer = []
    except driver.dbapi.Error as error:
        answer = str(error)
    print(json.dumps(answer), flush=True)
for session in sessions.values():
    session.close()
