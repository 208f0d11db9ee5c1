"""Makes the benchmark's extracts: a product table of 12 columns, delivered in full each day.

From one day to the next 1% of the keys change, 0.2% go and 0.2% come. The changes are spread evenly, and the rows are
not in key order. Five million rows are about 650 MB of CSV.
"""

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


def day_query(rows: int, day: int) -> str:
    """The rows of one day. An original key goes on one of 500 days.

    A key has 16 causes to change, each on one of 1,600 days, so some keys change often and some never.
    """
    changes = (f"({day - 1} + (hash(id * 16 + {cause}) % 1600)::INT) // 1600" for cause in range(16))
    return f"""
        SELECT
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
        FROM (
            SELECT id, {" + ".join(changes)} AS revision
            FROM generate_series(1, {rows + rows // 500 * (day - 1)}) AS ids(id)
            WHERE id > {rows} OR hash(id, 'lifetime') % 500 + 1 >= {day}
            ORDER BY hash(id, 'place')
        )
    """


def extract(folder: Path, rows: int, day: int, suffix: str = "csv", *, dated: bool = False) -> Path:
    """The file of one day, which is made if it is not there yet. A dated one has its day in the column TIMESTAMP."""
    path = folder / f"{rows}-rows{'-dated' if dated else ''}" / f"day{day:03}.{suffix}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        stamp = f', {day}::BIGINT AS "TIMESTAMP"' if dated else ""
        unfinished = path.with_name(f".{path.name}")
        with duckdb.connect(config={"temp_directory": str(folder / "spill")}) as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.execute(
                f"COPY (SELECT *{stamp} FROM ({day_query(rows, day)})) TO ? (FORMAT {suffix})", [str(unfinished)]
            )
        unfinished.rename(path)
    return path
