"""The suites that read PostgreSQL. Run them through .ci/services, with `psql` and `pip install adbc-driver-postgresql`."""

import os
import sysconfig
from pathlib import Path

from measure import SCD2, VECTORS, Bench, Sample, measure, report, require_equal, total, warm
from workload import extract

POSTGRES_COLUMNS = """
    id bigint, sku text, name text, category text, country text, price numeric(12, 2), stock bigint,
    weight double precision, active boolean, created_on date, modified_at timestamp, remark text
"""

CURSOR = SCD2 | {"source": {"system": "erp", "incremental": {"cursor": "modified_at"}}}
LOG = SCD2 | {"merge": {}, "source": {"system": "erp", "replication": {"publication": "history", "slot": "bench"}}}


def uri() -> str:
    return os.environ["PIPETREE_TEST_POSTGRES"] + "/postgres"


def system() -> dict[str, str]:
    driver = next(Path(sysconfig.get_path("platlib")).glob("adbc_driver_postgresql/libadbc_driver_*"))
    return {"type": "database", "driver": str(driver), "uri": uri()}


def psql(*commands: str) -> Sample:
    return measure(["psql", uri(), "--quiet", "--set=ON_ERROR_STOP=1", *(f"--command={sql}" for sql in commands)])


def postgres(bench: Bench) -> None:
    rows = bench.rows // 5

    def directly(home: Path) -> Sample:
        return bench.apply_system(home, system(), SCD2)

    def exported(home: Path) -> Sample:
        export = psql(f"\\copy t0 TO '{home / 'export.csv'}' CSV HEADER")
        return total([export, bench.apply(home, home / "export.csv", SCD2)])

    def fill(day: int) -> None:
        psql("DROP TABLE IF EXISTS t0", f"CREATE TABLE t0 ({POSTGRES_COLUMNS})")
        psql(f"\\copy t0 FROM '{extract(bench.data, rows, day)}' CSV HEADER", "VACUUM t0")

    ours, theirs = bench.fresh("ours"), bench.fresh("theirs")
    fill(1)
    directly(ours)
    exported(theirs)
    fill(2)
    rounds = []
    for _ in range(bench.rounds):
        homes = bench.fresh("next", ours), bench.fresh("their-next", theirs)
        rounds.append((directly(homes[0]), exported(homes[1])))
        require_equal("PostgreSQL", bench.versions(homes[0]), bench.versions(homes[1]))
    job = f"Day 2 from PostgreSQL, {rows:,} rows"
    report(job, [pair[0] for pair in rounds], "`COPY` and the CSV", [pair[1] for pair in rounds])


def change(percents: range, rows: int) -> None:
    """For each of these, updates 1% of the rows, deletes 0.2% and inserts as many, in ten transactions."""
    for percent in percents:
        for tenth in range(10):
            own = f"id <= {rows} AND id / 1000 % 10 = {tenth}"
            psql(
                f"""UPDATE t0 SET stock = stock + 1, modified_at = now() WHERE {own} AND id % 100 = {percent};
                WITH gone AS (DELETE FROM t0 WHERE {own} AND id % 500 = {percent + 50} RETURNING *)
                INSERT INTO t0 SELECT id + {2 * rows}, sku, name, category, country, price, stock, weight, active,
                    created_on, now(), remark FROM gone"""
            )
    psql("VACUUM ANALYZE t0", "CHECKPOINT")


def changes(bench: Bench) -> None:
    """The three ways to read a table of which 1% has changed. It has a primary key, and an index on its cursor."""
    drop_slots = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name LIKE '{}'"
    psql(drop_slots.format("bench%"), "DROP PUBLICATION IF EXISTS history", "DROP TABLE IF EXISTS t0")
    psql(f"CREATE TABLE t0 ({POSTGRES_COLUMNS})", f"\\copy t0 FROM '{extract(bench.data, bench.rows, 1)}' CSV HEADER")
    psql("ALTER TABLE t0 ADD PRIMARY KEY (id)", "CREATE INDEX ON t0 (modified_at)", "VACUUM ANALYZE t0")
    psql("CREATE PUBLICATION history FOR TABLE t0")
    ways = {"full": SCD2 | VECTORS, "cursor": CURSOR | VECTORS, "log": LOG | VECTORS}
    loaded = {name: bench.fresh(name) for name in ways}
    for name, table in ways.items():
        bench.apply_system(loaded[name], system(), table)
    psql("SELECT pg_copy_logical_replication_slot('bench', 'bench_before')")

    def load(name: str, *flags: str) -> tuple[Sample, str]:
        """Each round finds the table and the slot as the first load has left them."""
        home = bench.fresh("next", loaded[name])
        psql(drop_slots.format("bench"), "SELECT pg_copy_logical_replication_slot('bench_before', 'bench')")
        warm(home)
        sample = bench.apply_system(home, system(), ways[name], *flags)
        totals = "SELECT count(*), sum(id), sum(stock) FROM bronze.t0 WHERE _is_current"
        return sample, bench.pipetree("query", totals, "--format", "csv", "--config", home / "pipeline.yaml").output

    change(range(1), bench.rows)
    rounds = [{name: load(name) for name in ways} for _ in range(bench.rounds)]
    for name, job in [("cursor", "1% changed, by a cursor with its keys"), ("log", "The same through the log")]:
        require_equal(job, rounds[0][name][1], rounds[0]["full"][1])
        report(job, [one[name][0] for one in rounds], "a full read", [one["full"][0] for one in rounds])

    change(range(1, 10), bench.rows)
    tenfold = [load("log", "--memory-limit", "1GiB") for _ in range(bench.rounds)]
    job = "Ten times those changes through the log, with `--memory-limit 1GiB`"
    require_equal(job, tenfold[0][1], load("full")[1])
    report(job, [sample for sample, _ in tenfold], "1%", [one["log"][0] for one in rounds])
    psql(drop_slots.format("bench%"))
