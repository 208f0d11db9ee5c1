"""The suites of one snapshot merge."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from measure import FEED, SCD2, VECTORS, Bench, Sample, report, require_equal
from workload import (
    BAD_ROWS,
    VALUES,
    extract,
    feed_history,
    restamped_extract,
    scattered_keys,
    shuffled_extract,
    spoiled_extract,
    wide_extract,
)

HAS_DBT = bool(os.environ.get("DBT") or shutil.which("dbt"))


@contextmanager
def disabled(shortcuts: str) -> Iterator[None]:
    os.environ["PIPETREE_DISABLE"] = shortcuts
    yield
    del os.environ["PIPETREE_DISABLE"]


def loaded(
    bench: Bench, name: str, rows: int, table: dict[str, object], suffix: str = "csv", flags: Sequence[str] = ()
) -> Callable[[], Sample]:
    """Loads day 1 once, and gives a function that measures day 2 on a copy."""
    first = bench.fresh(f"{name}-day1")
    bench.apply(first, extract(bench.data, rows, 1, suffix), table)
    second = extract(bench.data, rows, 2, suffix)
    return lambda: bench.apply(bench.fresh("day2", first), second, table, *flags)


def merge(bench: Bench) -> None:
    """Each job beside DuckDB's, which always reads the CSV."""
    one, two = (extract(bench.data, bench.rows, day) for day in (1, 2))
    again = Path(shutil.copy(two, bench.fresh("again")))
    marking = loaded(bench, "marking", bench.rows, SCD2 | VECTORS)
    typed = loaded(bench, "typed", bench.rows, SCD2 | VECTORS, "parquet")
    ours: dict[str, list[Sample]] = defaultdict(list)
    theirs: dict[str, list[Sample]] = defaultdict(list)
    for _ in range(bench.rounds):
        home, state = bench.fresh("ours"), bench.fresh("theirs")
        for job, path in {"First load": one, "Day 2": two, "The same rows again": again}.items():
            ours[job].append(bench.apply(home, path, SCD2))
            theirs[job].append(bench.peer("duckdb", state, path))
            require_equal(job, bench.versions(home), theirs[job][-1].output)
        for job, run in {"Day 2 with deletion vectors": marking, "Day 2 from Parquet, with them": typed}.items():
            ours[job].append(run())
            theirs[job].append(theirs["Day 2"][-1])
            require_equal(job, bench.versions(bench.folder / "state" / "day2"), theirs[job][-1].output)
    for job in ours:
        report(f"{job}, {bench.rows:,} rows", ours[job], "duckdb", theirs[job])


def hashes(bench: Bench) -> None:
    our_day, their_first = loaded(bench, "ours", bench.rows, SCD2 | VECTORS), bench.fresh("theirs")
    bench.peer("hashes", their_first, extract(bench.data, bench.rows, 1))
    ours, theirs = [], []
    for _ in range(bench.rounds):
        ours.append(our_day())
        theirs.append(bench.peer("hashes", bench.fresh("their-next", their_first), extract(bench.data, bench.rows, 2)))
        require_equal("day 2", bench.versions(bench.folder / "state" / "day2"), theirs[-1].output)
    report("Day 2 with deletion vectors", ours, "hashes", theirs)


def fingerprints(bench: Bench) -> None:
    """The extracts that are hardest on them."""
    table = SCD2 | VECTORS
    plain = loaded(bench, "plain", bench.rows, table)
    first = bench.folder / "state" / "plain-day1"
    shuffled, restamped = shuffled_extract(bench.data, bench.rows), restamped_extract(bench.data, bench.rows)
    in_order, out_of_order, with_them, without = [], [], [], []
    for _ in range(bench.rounds):
        in_order.append(plain())
        out_of_order.append(bench.apply(bench.fresh("day2", first), shuffled, table))
    for _ in range(bench.rounds):
        with_them.append(bench.apply(bench.fresh("day2", first), restamped, table))
        with disabled("fingerprints"):
            without.append(bench.apply(bench.fresh("day2", first), restamped, table))
    report("Day 2 with deletion vectors, and its lines shuffled", out_of_order, "in their order", in_order)
    report("Day 2 with every line changed", with_them, "without fingerprints", without)


def dbt(bench: Bench) -> None:
    if not HAS_DBT:
        raise SystemExit("the dbt suite needs dbt with dbt-duckdb on the PATH, or named by DBT")
    for rows in (bench.rows, 20_000):
        our_day, their_first = loaded(bench, "ours", rows, SCD2), bench.fresh("theirs")
        bench.peer("dbt", their_first, extract(bench.data, rows, 1))
        ours, theirs = [], []
        for _ in range(bench.rounds):
            ours.append(our_day())
            theirs.append(bench.peer("dbt", bench.fresh("their-next", their_first), extract(bench.data, rows, 2)))
            require_equal("day 2", bench.versions(bench.folder / "state" / "day2"), theirs[-1].output)
        report(f"Day 2, {rows:,} rows", ours, "dbt", theirs)


def variants(bench: Bench) -> None:
    jobs = {
        "Day 2 as scd1": loaded(bench, "scd1", bench.rows, SCD2 | {"strategy": "scd1"}),
        "Day 2 with a text key": loaded(bench, "text", bench.rows, SCD2 | {"business_key": ["sku"]}),
        "Day 2 with a composite key": loaded(bench, "pair", bench.rows, SCD2 | {"business_key": ["country", "id"]}),
        "Day 2 with `sequence_by`": loaded(
            bench, "sequence", bench.rows, SCD2 | {"merge": {"snapshot": True, "sequence_by": ["modified_at"]}}
        ),
        "Day 2 from Parquet": loaded(bench, "parquet", bench.rows, SCD2, "parquet"),
    }
    plain = loaded(bench, "plain", bench.rows, SCD2)
    one_row = bench.fresh("one-row") / "one.csv"
    with extract(bench.data, bench.rows, 1).open() as lines:
        one_row.write_text(next(lines) + next(lines).replace("Product", "Changed"))
    day1 = bench.folder / "state" / "plain-day1"
    jobs["One changed row, no `snapshot`"] = lambda: bench.apply(
        bench.fresh("day2", day1), one_row, SCD2 | {"merge": {}}
    )
    rounds = [(plain(), {job: run() for job, run in jobs.items()}) for _ in range(bench.rounds)]
    for job in jobs:
        report(job, [others[job] for _, others in rounds], "plain day 2", [base for base, _ in rounds])


def shortcuts(bench: Bench) -> None:
    """What each shortcut gains: the job without it, against the job with it."""
    history = feed_history(bench.data, bench.rows // 5, 0)
    first = extract(bench.data, bench.rows, 1)
    marking = loaded(bench, "marking", bench.rows, SCD2 | VECTORS)
    full = loaded(bench, "full", bench.rows, SCD2 | VECTORS, flags=["--full"])
    jobs: dict[str, tuple[Callable[[], Sample], list[str]]] = {
        "First load": (lambda: bench.apply(bench.fresh("first"), first, SCD2), ["streaming"]),
        "Day 2 with deletion vectors": (marking, ["fingerprints", "partners"]),
        "The same with `--full`": (full, ["operators", "lookup", "dedup"]),
        "Day 2, 1,000 columns": (wide_day(bench, 1000), ["wildcards"]),
        "A feed's first load": (lambda: bench.apply(bench.fresh("first"), history, FEED), ["neighbours"]),
    }
    for job, (run, names) in jobs.items():
        usual = []
        without: dict[str, list[Sample]] = {name: [] for name in names}
        for _ in range(bench.rounds):
            usual.append(run())
            for name in names:
                with disabled(name):
                    without[name].append(run())
        for name in names:
            report(f"{job} without `{name}`", without[name], "with it", usual)


def vectors(bench: Bench) -> None:
    """What day 2 writes with deletion vectors, and a few keys in its place."""
    day2 = loaded(bench, "ours", bench.rows, SCD2 | VECTORS)
    first, keys = bench.folder / "state" / "ours-day1", scattered_keys(bench.data, bench.rows)
    days, few_keys = [], []
    for _ in range(bench.rounds):
        days.append(day2())
        few_keys.append(bench.apply(bench.fresh("keys", first), keys, SCD2 | VECTORS | {"merge": {}}))
    before, after = (
        sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        for folder in (first, bench.folder / "state" / "day2")
    )
    report(
        "1,000 scattered keys, no `snapshot`",
        few_keys,
        f"day 2, which writes {after / before - 1:.1%} of the table",
        days,
    )


def checks(bench: Bench) -> None:
    """What checks and the quarantine add to day 2."""
    conditions = {"priced": "price >= 0", "in_stock": "stock BETWEEN 0 AND 5000", "named": "length(name) > 0"}

    def three(on_failure: str) -> dict[str, object]:
        return {"checks": {name: {"expect": sql, "on_failure": on_failure} for name, sql in conditions.items()}}

    tolerant: dict[str, object] = {"source": {"system": "erp", "on_bad_row": "quarantine"}}
    clean = extract(bench.data, bench.rows, 2)
    unreadable, negative = (spoiled_extract(bench.data, bench.rows, stock) for stock in ("many", "-1"))
    jobs = {
        "Three row checks that all rows pass": (clean, three("fail"), 0),
        "Three that quarantine 1,000 rows": (negative, three("quarantine"), BAD_ROWS),
        "`on_bad_row: quarantine` with 1,000 bad rows": (unreadable, tolerant, BAD_ROWS),
    }
    first = bench.fresh("first")
    bench.apply(first, extract(bench.data, bench.rows, 1), SCD2)
    for job, (path, keys, quarantined) in jobs.items():
        # A changed config has everything compared once, so day 1 has the same settings.
        own_first = bench.fresh("own-first")
        bench.apply(own_first, extract(bench.data, bench.rows, 1), SCD2 | keys)
        plain, checked = [], []
        for _ in range(bench.rounds):
            plain.append(bench.apply(bench.fresh("day2", first), clean, SCD2))
            checked.append(bench.apply(bench.fresh("day2", own_first), path, SCD2 | keys, "--format", "json"))
            require_equal(job, str(json.loads(checked[-1].output)["tables"][0]["quarantined"]), str(quarantined))
        report(job, checked, "plain day 2", plain)


def wide_day(bench: Bench, columns: int) -> Callable[[], Sample]:
    first = bench.fresh(f"{columns}-columns")
    bench.apply(first, wide_extract(bench.data, columns, 1), SCD2)
    return lambda: bench.apply(bench.fresh("day2", first), wide_extract(bench.data, columns, 2), SCD2)


def wide(bench: Bench) -> None:
    jobs = [wide_day(bench, columns) for columns in (1000, 100)]
    rounds = [[run() for run in jobs] for _ in range(bench.rounds)]
    report("Day 2, 50 rows of 1,000 columns", [pair[0] for pair in rounds], "100", [pair[1] for pair in rounds])


def aging(bench: Bench) -> None:
    """A table with deletion vectors that is never vacuumed. It is kept with the extracts."""
    rows, table = bench.rows // 5, SCD2 | VECTORS
    home = bench.data / f"{rows}-rows-aged"
    home.mkdir(parents=True, exist_ok=True)
    for day in range(len(list(home.glob("warehouse/bronze/t0/_delta_log/*.json"))) + 1, 100):
        path = extract(bench.data, rows, day)
        bench.apply(home, path, table)
        if day > 2:
            path.unlink()
    second, last = loaded(bench, "young", rows, table), extract(bench.data, rows, 100)
    rounds = [[bench.apply(bench.fresh("day100", home), last, table), second()] for _ in range(bench.rounds)]
    report(f"Day 100, {rows:,} rows", [pair[0] for pair in rounds], "day 2", [pair[1] for pair in rounds])

    homes = [bench.folder / "state" / "day100", bench.fresh("new")]
    bench.apply(homes[1], last, table)
    sql = f"SELECT {', '.join(f'max({name})' for name in ['id', *VALUES])} FROM bronze.t0 WHERE _is_current"
    rounds = [[bench.pipetree("query", sql, "--config", at / "pipeline.yaml") for at in homes] for _ in rounds]
    require_equal("day 100", rounds[0][0].output, rounds[0][1].output)
    report("Reading its current rows", [pair[0] for pair in rounds], "a new table", [pair[1] for pair in rounds])


def tenfold(bench: Bench, name: str, table: dict[str, object], limit: str) -> None:
    jobs = ["First load", "Day 2"]
    base: dict[str, list[Sample]] = {job: [] for job in jobs}
    limited: dict[str, list[Sample]] = {job: [] for job in jobs}
    for _ in range(bench.rounds):
        for rows, samples, flags in [(bench.rows, base, []), (bench.rows * 10, limited, ["--memory-limit", limit])]:
            home = bench.fresh("tenfold")
            for day, job in enumerate(jobs, 1):
                samples[job].append(bench.apply(home, extract(bench.data, rows, day), table, *flags))
    for job in jobs:
        report(
            f"{job}, {name}, {bench.rows * 10:,} rows under {limit}", limited[job], f"{bench.rows:,} rows", base[job]
        )


def memory(bench: Bench) -> None:
    tenfold(bench, "scd2 with deletion vectors", SCD2 | VECTORS, "3GiB")
