"""The same jobs done with other tools, each as its own process.

    peer.py JOB STATE_FOLDER INPUT

The merges neither dedupe the batch nor guard against a short extract, so they do less than pipetree does. Each job
prints a count, which the benchmark compares with pipetree's.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import duckdb
from workload import VALUES

COLUMNS = ", ".join(["id", *VALUES])


def versions(connection: duckdb.DuckDBPyConnection, table: str, end: str) -> str:
    counts = connection.execute(f"SELECT count(*) FILTER ({end} IS NULL), count({end}) FROM {table}").fetchone()
    return ",".join(map(str, counts or []))


def duckdb_merge(state: Path, extract: str) -> str:
    """An scd2 snapshot merge by hand, on DuckDB's own file format."""
    equal = " AND ".join(f"(delivered.{name} IS NOT DISTINCT FROM product.{name})" for name in ["id", *VALUES])
    with duckdb.connect(str(state / "store.duckdb")) as connection:
        connection.execute("SET enable_progress_bar = false")
        if not connection.execute("SHOW TABLES").fetchall():
            connection.execute(
                "CREATE TABLE product AS SELECT *, now() AS since, NULL::TIMESTAMPTZ AS until FROM read_csv(?)",
                [extract],
            )
        else:
            connection.execute("CREATE TEMP TABLE delivered AS SELECT * FROM read_csv(?)", [extract])
            connection.begin()
            connection.execute(
                f"UPDATE product SET until = now() WHERE until IS NULL AND NOT EXISTS (SELECT 1 FROM delivered WHERE {equal})"
            )
            connection.execute("""
                INSERT INTO product SELECT *, now(), NULL FROM delivered
                WHERE NOT EXISTS (SELECT 1 FROM product WHERE until IS NULL AND product.id = delivered.id)
            """)
            connection.commit()
        return versions(connection, "product", "until")


def hashes(state: Path, extract: str) -> str:
    """The least that a merge can do: it compares 64-bit hashes of rows, and only logs what has come and gone."""
    import polars

    delivered = polars.read_csv(extract, try_parse_dates=True)
    delivered = delivered.with_columns(row_hash=delivered.hash_rows())
    current = delivered.select("id", "row_hash")
    day = len(list(state.glob("gone-*.parquet")))
    before = polars.read_parquet(state / f"current-{day - 1}.parquet") if day else current.clear()
    delivered.join(before, on="row_hash", how="anti").write_parquet(state / f"come-{day}.parquet")
    before.join(current, on="row_hash", how="anti").write_parquet(state / f"gone-{day}.parquet")
    current.write_parquet(state / f"current-{day}.parquet", compression="uncompressed")
    gone = polars.scan_parquet(state / "gone-*.parquet").select(polars.len()).collect().item()
    return f"{delivered.height},{gone}"


def duckdb_feed(state: Path, events: str) -> str:
    """A change feed by hand: store the new events, and derive the validity of their keys' rows again."""
    with duckdb.connect(str(state / "store.duckdb")) as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"""
            CREATE TEMP TABLE delivered AS FROM '{events}';
            CREATE TABLE IF NOT EXISTS product AS
            SELECT *, NULL::TIMESTAMP AS until, false AS is_deleted, now() AS stamp FROM delivered LIMIT 0;
            BEGIN;
            INSERT INTO product SELECT *, NULL, false, now() FROM delivered ANTI JOIN product USING (id, changed_at)
            QUALIFY row_number() OVER (PARTITION BY id, changed_at) = 1;
            UPDATE product SET until = derived.until, is_deleted = derived.is_deleted, stamp = now()
            FROM (
                SELECT
                    id,
                    changed_at,
                    if(op = 'D', changed_at, lead(changed_at) OVER by_time) AS until,
                    op = 'D' OR (lead(op) OVER by_time = 'D') IS TRUE AS is_deleted
                FROM product SEMI JOIN delivered USING (id)
                WINDOW by_time AS (PARTITION BY id ORDER BY changed_at)
            ) AS derived
            WHERE product.id = derived.id AND product.changed_at = derived.changed_at
                AND (product.until IS DISTINCT FROM derived.until OR product.is_deleted <> derived.is_deleted);
            COMMIT;
        """)
        return versions(connection, "product", "until")


def duckdb_debezium(state: Path, events: str) -> str:
    """Debezium's events as versions, by hand: in the order of the log, once each, and with the placeholder filled in."""
    row = "STRUCT(id BIGINT, name VARCHAR, email VARCHAR, plan VARCHAR, notes VARCHAR, balance BIGINT, born BIGINT)"
    columns = {"before": row, "after": row, "source": "STRUCT(ts_us BIGINT, lsn BIGINT)", "op": "VARCHAR"}
    with duckdb.connect(str(state / "store.duckdb")) as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"""
            CREATE TABLE product AS
            WITH events AS (
                SELECT unnest(coalesce(after, before)), op, source.lsn AS lsn, make_timestamp(source.ts_us) AS since
                FROM read_json('{events}', format = 'newline_delimited', columns = {columns})
                WHERE op IS NOT NULL
                QUALIFY row_number() OVER (PARTITION BY coalesce(after.id, before.id), source.lsn) = 1
            )
            SELECT
                * REPLACE (
                    (last_value(if(notes = '__debezium_unavailable_value', NULL, [notes]) IGNORE NULLS) OVER by_log)[1] AS notes
                ),
                if(op = 'd', since, lead(since) OVER by_log) AS until,
                op = 'd' OR (lead(op) OVER by_log = 'd') IS TRUE AS is_deleted
            FROM events
            WINDOW by_log AS (PARTITION BY id ORDER BY lsn)
        """)
        return versions(connection, "product", "until")


def dbt_merge(state: Path, extract: str) -> str:
    """A dbt snapshot on DuckDB. dbt needs an older set of packages, so DBT names its own executable."""
    settings = "unique_key='id', strategy='check', check_cols='all', hard_deletes='invalidate'"
    files = {
        "dbt_project.yml": "name: peer\nprofile: peer\nflags:\n  send_anonymous_usage_stats: false\n",
        "profiles.yml": "peer:\n  target: local\n  outputs:\n    local:\n      type: duckdb\n      path: store.duckdb\n",
        "snapshots/product.sql": f"{{% snapshot product %}}{{{{ config({settings}) }}}} FROM read_csv('{extract}') {{% endsnapshot %}}",
    }
    for name, text in files.items():
        (state / name).parent.mkdir(exist_ok=True)
        (state / name).write_text(text)
    subprocess.run([os.environ.get("DBT", "dbt"), "--no-version-check", "--quiet", "snapshot"], cwd=state, check=True)
    with duckdb.connect(str(state / "store.duckdb"), read_only=True) as connection:
        return versions(connection, "product", "dbt_valid_to")


def copy_out(state: Path, query: str, name: str) -> str:
    with duckdb.connect(
        config={"temp_directory": str(state / "spill"), "preserve_insertion_order": False}
    ) as connection:
        connection.execute("SET enable_progress_bar = false")
        count = connection.execute(f"COPY ({query}) TO ? (FORMAT parquet)", [str(state / name)]).fetchone()
        return str(count and count[0])


def duckdb_timeline(state: Path, copies: str) -> str:
    """A timeline from all copies, by gaps and islands."""
    query = f"""
        WITH counted AS (SELECT {COLUMNS}, "TIMESTAMP" AS day, count(*) AS copies FROM '{copies}' GROUP BY ALL),
        days AS (SELECT day, row_number() OVER (ORDER BY day) AS place FROM (SELECT DISTINCT "TIMESTAMP" AS day FROM '{copies}'))
        SELECT {COLUMNS}, min(day) AS first_day, max(day) AS last_day, copies
        FROM (
            SELECT *, place - row_number() OVER (PARTITION BY {COLUMNS}, copies ORDER BY place) AS island
            FROM counted JOIN days USING (day)
        )
        GROUP BY {COLUMNS}, copies, island
    """
    return copy_out(state, query, "timeline.parquet")


def duckdb_snapshots(state: Path, days: str) -> str:
    """All copies back from that timeline."""
    query = f"""
        SELECT {COLUMNS}, day AS "TIMESTAMP"
        FROM (SELECT *, unnest(range(copies)) FROM '{state / "timeline.parquet"}')
        JOIN generate_series(1, {int(days)}) AS days(day) ON day BETWEEN first_day AND last_day
    """
    return copy_out(state, query, "snapshots.parquet")


JOBS: dict[str, Callable[[Path, str], str]] = {
    "duckdb": duckdb_merge,
    "hashes": hashes,
    "feed": duckdb_feed,
    "debezium": duckdb_debezium,
    "dbt": dbt_merge,
    "timeline": duckdb_timeline,
    "snapshots": duckdb_snapshots,
}

if __name__ == "__main__":
    job, folder, given = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    print(JOBS[job](Path(folder), given))
