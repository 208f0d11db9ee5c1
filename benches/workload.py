"""Makes the benchmark's extracts: a product table of 12 columns, delivered in full each day.

From one day to the next 1% of the keys change, 0.2% go and 0.2% come. The changes are spread evenly, and the rows are
not in key order. Five million rows are about 650 MB of CSV.
"""

import gzip
import itertools
from pathlib import Path

import duckdb

VALUES = [
    "sku",
    "name",
    "category",
    "country",
    "price",
    "stock",
    "weight",
    "active",
    "created_on",
    "modified_at",
    "remark",
]

# The columns of a product, from its `id` and the number of its `revision`.
PRODUCT_COLUMNS = """
    id,
    printf('SKU-%010X', (hash(id, 'sku') >> 24)::BIGINT) AS sku,
    concat('Product ', hash(id, 'name') % 100000, ' ', ['Pro', 'Max', 'Mini', 'Größe'][id % 4 + 1]) AS name,
    concat('category_', hash(id, 'category') % 40) AS category,
    ['BR', 'DE', 'FR', 'JP', 'NL', 'US'][(hash(id, 'country') % 6)::INT + 1] AS country,
    ((hash(id, 'price') % 100000)::BIGINT + revision)::DECIMAL(12, 0) * 0.01 AS price,
    (hash(id, 'stock') % 5000)::BIGINT AS stock,
    if(hash(id, 'weighed') % 10 = 0, NULL, hash(id, 'weight') % 90000 / 1000) AS weight,
    hash(id, 'active') % 20 <> 0 AS active,
    DATE '2015-01-01' + (hash(id, 'created') % 3650)::INT AS created_on,
    TIMESTAMP '2025-01-01' + INTERVAL ((hash(id, 'modified') % 30000000)::BIGINT + revision) SECOND AS modified_at,
    if(hash(id, 'remarked') % 3 = 0, NULL,
       printf('Shelf %d, lot %012x', (hash(id, 'shelf') % 900)::INT, (hash(id, 'lot') >> 16)::BIGINT)) AS remark
"""

MONTH = 30 * 86400
BAD_ROWS = 1000


def day_query(rows: int, day: int) -> str:
    """The rows of one day. An original key goes on one of 500 days.

    A key has 16 causes to change, each on one of 1,600 days, so some keys change often and some never.
    """
    changes = (f"({day - 1} + (hash(id * 16 + {cause}) % 1600)::INT) // 1600" for cause in range(16))
    return f"""
        SELECT {PRODUCT_COLUMNS}
        FROM (
            SELECT id, {" + ".join(changes)} AS revision
            FROM generate_series(1, {rows + rows // 500 * (day - 1)}) AS ids(id)
            WHERE id > {rows} OR hash(id, 'lifetime') % 500 + 1 >= {day}
            ORDER BY hash(id, 'place')
        )
    """


def made(path: Path, query: str) -> Path:
    """Writes the query's rows in the format of the path's suffix, unless that file is there already."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f".{path.name}")
        with duckdb.connect(config={"temp_directory": str(path.parent.parent / "spill")}) as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.execute(f"COPY ({query}) TO ? (FORMAT {path.suffix[1:]})", [str(unfinished)])
        unfinished.rename(path)
    return path


def extract(folder: Path, rows: int, day: int, suffix: str = "csv", *, dated: bool = False) -> Path:
    """The file of one day. A dated one has its day in the column TIMESTAMP."""
    path = folder / f"{rows}-rows{'-dated' if dated else ''}" / f"day{day:03}.{suffix}"
    stamp = f', {day}::BIGINT AS "TIMESTAMP"' if dated else ""
    return made(path, f"SELECT *{stamp} FROM ({day_query(rows, day)})")


def gzip_folder(folder: Path, rows: int) -> Path:
    """Day 1 as CSV in 64 gzip files."""
    path = folder / f"gzip-{rows}"
    if not path.exists():
        unfinished = path.with_name(f".{path.name}")
        unfinished.mkdir(parents=True, exist_ok=True)
        with extract(folder, rows, 1).open("rb") as lines:
            header = next(lines)
            for number in range(64):
                part = itertools.islice(lines, -(-rows // 64))
                (unfinished / f"part-{number:02}.csv.gz").write_bytes(gzip.compress(header + b"".join(part), 1))
        unfinished.rename(path)
    return path


def shuffled_extract(folder: Path, rows: int) -> Path:
    """Day 2 with its lines in another order than day 1 has."""
    query = f"SELECT * FROM ({day_query(rows, 2)}) ORDER BY hash(id, 'shuffled')"
    return made(folder / f"{rows}-rows" / "day002-shuffled.csv", query)


def restamped_extract(folder: Path, rows: int) -> Path:
    """Day 2 with another `modified_at` in every line."""
    query = f"SELECT * REPLACE (modified_at + INTERVAL 1 DAY AS modified_at) FROM ({day_query(rows, 2)})"
    return made(folder / f"{rows}-rows" / "day002-restamped.csv", query)


def spoiled_extract(folder: Path, rows: int, stock: str) -> Path:
    """Day 2 with this text as the `stock` of rows that lie all over the file."""
    is_bad = f"row_number() OVER () % {rows // BAD_ROWS} = {rows // BAD_ROWS // 2}"
    query = f"SELECT * REPLACE (if({is_bad}, '{stock}', stock::VARCHAR) AS stock) FROM ({day_query(rows, 2)})"
    return made(folder / f"{rows}-rows" / f"stock {stock}.csv", query)


def scattered_keys(folder: Path, rows: int) -> Path:
    """New values for 1,000 keys, which lie all over the table."""
    keys = f"SELECT id, 1 AS revision FROM range(1, {rows}, {rows // 1000}) AS ids(id)"
    return made(folder / f"{rows}-rows" / "keys.csv", f"SELECT {PRODUCT_COLUMNS} FROM ({keys})")


def wide_extract(folder: Path, columns: int, day: int) -> Path:
    """Fifty rows of numbers and text. Each day one key goes, one comes and five change."""
    values = [f"id * {at} + revision AS c{at}" if at % 2 else f"'v' || id AS c{at}" for at in range(1, columns)]
    keys = f"SELECT id, if(id % 10 = 0, {day}, 0) AS revision FROM range({day}, {day + 50}) AS ids(id)"
    return made(folder / f"{columns}-columns" / f"day{day:03}.csv", f"SELECT id, {', '.join(values)} FROM ({keys})")


def events_query(keys: str, time: str, operation: str) -> str:
    """Events of a change feed on the product table. `keys` is a relation of `id` and `revision`."""
    return f"""
        SELECT {PRODUCT_COLUMNS}, {operation} AS op, TIMESTAMP '2025-01-01' + INTERVAL ({time}) SECOND AS changed_at
        FROM {keys}
    """


def feed_history(folder: Path, versions: int, part: int) -> Path:
    """Five events for each key, one in each of five months. Each part has keys of its own."""
    count = versions // 5
    keys = f"""(
        FROM generate_series({part * count + 1}, {(part + 1) * count}) AS ids(id), range(5) AS revisions(revision)
        ORDER BY revision, hash(id, 'place')
    )"""
    time = f"revision * {MONTH} + (hash(id, revision) % {MONTH})::BIGINT"
    return made(folder / f"{versions}-events" / f"part{part}.parquet", events_query(keys, time, "'U'"))


def feed_events(folder: Path, versions: int) -> Path:
    """One event for every 50 stored versions, on random keys of the first part. A tenth are late, and 2% are deletes."""
    keys = f"""(
        SELECT (hash(revision, 'key') % {versions // 5})::BIGINT + 1 AS id, revision
        FROM range(5, {versions // 50 + 5}) AS revisions(revision)
    )"""
    time = f"if(revision % 10 = 0, (hash(revision) % {4 * MONTH})::BIGINT, {5 * MONTH} + revision)"
    query = events_query(keys, time, "if(revision % 50 = 1, 'D', 'U')")
    return made(folder / f"{versions}-events" / "next.csv", query)


def debezium_events(folder: Path, first: int, count: int, keys: int) -> Path:
    """Events of PostgreSQL without their schema, about 560 bytes each. The first of each key is a snapshot read.

    Of the others, a twentieth are deletes with their tombstones, and a tenth have the placeholder for `notes`.
    """
    path = folder / f"debezium-{keys}-{first:09}-{count}.jsonl"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    query = f"""
        WITH events AS (
            SELECT
                range AS number,
                if(number < {keys}, number, (hash(number, 'key') % {keys})::BIGINT) AS id,
                CASE WHEN number < {keys} THEN 'r' WHEN hash(number, 'op') % 20 = 0 THEN 'd' ELSE 'u' END AS op,
                1740787200000000 + number * 1000 AS micros,
                {{
                    id: id,
                    name: concat('Name ', id),
                    email: concat('p', id, '@example.test'),
                    plan: ['free', 'pro', 'team'][(hash(number, 'plan') % 3 + 1)::BIGINT],
                    notes: if(op = 'u' AND hash(number, 'notes') % 10 = 0, '__debezium_unavailable_value', md5(number::VARCHAR)),
                    balance: (hash(number, 'balance') % 100000)::BIGINT,
                    born: id % 20000
                }} AS row
            FROM range({first}, {first + count})
        )
        SELECT concat(to_json({{
            before: if(op = 'd', struct_update(row, name := '', email := NULL, plan := NULL, notes := NULL), NULL),
            after: if(op = 'd', NULL, row),
            source: {{
                version: '3.2.0.Final', connector: 'postgresql', name: 'crm', ts_ms: micros // 1000, snapshot: (op = 'r')::VARCHAR,
                db: 'crm', sequence: concat('[null,"', number * 200, '"]'), ts_us: micros, ts_ns: micros * 1000, schema: 'public',
                "table": 'account', txId: number, lsn: number * 200, xmin: NULL
            }},
            transaction: NULL, op: op, ts_ms: micros // 1000 + 300, ts_us: micros + 300000, ts_ns: micros * 1000
        }}), if(op = 'd', E'\\nnull', ''))
        FROM events ORDER BY number
    """
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"COPY ({query}) TO '{path}' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '')")
    return path
