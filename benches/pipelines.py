"""The suites of many small runs."""

import datetime
import json
import shutil
from collections.abc import Callable
from pathlib import Path

from measure import SCD2, Bench, Sample, report, total
from workload import extract


def commits(bench: Bench) -> None:
    """Each run adds a commit to the table and one to the run log. The two histories are kept with the extracts."""
    days = [extract(bench.data, 1000, day) for day in (1, 2)]
    homes = {count: bench.data / f"{count}-commits" for count in (5010, 10)}
    for count, home in homes.items():
        home.mkdir(exist_ok=True)
        for run in range(len(list(home.glob("warehouse/bronze/t0/_delta_log/*.json"))), count):
            bench.apply(home, days[run % 2], SCD2)

    def query(sql: str) -> Callable[[Path], Sample]:
        return lambda home: bench.pipetree("query", sql, "--config", home / "pipeline.yaml")

    jobs: dict[str, Callable[[Path], Sample]] = {
        "A run on a small table with 5,010 commits": lambda home: bench.apply(home, days[0], SCD2),
        "Counting its current rows": query("SELECT count(*) FROM bronze.t0 WHERE _is_current"),
        "Counting the run log's rows": query("SELECT count(*) FROM _meta.pipeline_run_log"),
    }
    for state in ("", ", after `vacuum`"):
        copies = [bench.fresh(home.name, home) for home in homes.values()]
        for copy in copies if state else []:
            bench.pipetree("vacuum", "--config", copy / "pipeline.yaml")
        for job, measured in jobs.items():
            rounds = [[measured(copy) for copy in copies] for _ in range(bench.rounds)]
            report(job + state, [pair[0] for pair in rounds], "10 commits", [pair[1] for pair in rounds])


def pipeline(bench: Bench) -> None:
    small = extract(bench.data, 1000, 1)
    tables = [
        [bench.apply(bench.fresh("many"), small, SCD2, tables=count) for count in (500, 50)]
        for _ in range(bench.rounds)
    ]
    report("500 small tables", [pair[0] for pair in tables], "50", [pair[1] for pair in tables])
    landings = [bench.fresh(f"landing{count}") for count in (365, 36)]
    for day in range(1, 366):
        for landing in landings[: 2 if day <= 36 else 1]:
            shutil.copy(
                extract(bench.data, 1000, day), landing / f"{datetime.date(2023, 12, 31) + datetime.timedelta(day)}.csv"
            )
    fills = [
        [bench.apply(bench.fresh("fill"), landing / "{date}.csv", SCD2) for landing in landings]
        for _ in range(bench.rounds)
    ]
    report("A backfill of 365 small extracts", [pair[0] for pair in fills], "36", [pair[1] for pair in fills])


def layers(bench: Bench) -> None:
    """Three scd2 tables of 1,000 rows, of which the second and the third follow the dates of the one before."""

    def landed(home: Path, days: int) -> Path:
        (home / "landing").mkdir(exist_ok=True)
        for day in range(1, days + 1):
            path = home / "landing" / f"{datetime.date(2019, 12, 31) + datetime.timedelta(day)}.csv"
            if not path.exists():
                shutil.copy(extract(bench.data, 1000, day), path)
        (home / "clean.sql").write_text("SELECT id, upper(name) AS name, price FROM bronze.product WHERE _is_current")
        (home / "dim.sql").write_text("SELECT id, name, price FROM silver.clean WHERE _is_current")
        config = {
            "defaults": {"follow_dates": True},
            "systems": {"erp": {"type": "csv", "path": "landing/{date}.csv"}},
            "bronze": {"tables": {"product": {"source": {"system": "erp"}, **SCD2}}},
            "silver": {"tables": {"clean": {"logic": "clean.sql", **SCD2}}},
            "gold": {"tables": {"dim": {"logic": "dim.sql", "surrogate_key": "sk", **SCD2}}},
        }
        (home / "pipeline.yaml").write_text(json.dumps(config))
        return home

    def apply(home: Path) -> Sample:
        return bench.pipetree("apply", "--config", home / "pipeline.yaml")

    fills = [[apply(landed(bench.fresh("fill"), days)) for days in (365, 36)] for _ in range(bench.rounds)]
    report(
        "A backfill of 365 dates through three layers", [pair[0] for pair in fills], "36", [pair[1] for pair in fills]
    )

    homes = {days: landed(bench.fresh(f"after{days}"), days) for days in (1000, 10)}
    for home in homes.values():
        apply(home)
    # Every twentieth run writes a checkpoint, so each side goes on for that many days.
    days_of: dict[int, list[Sample]] = {days: [] for days in homes}
    totals_of: dict[int, list[Sample]] = {days: [] for days in homes}
    for _ in range(bench.rounds):
        for days, home in homes.items():
            copy = bench.fresh("daily", home)
            samples = [apply(landed(copy, days + later)) for later in range(1, 21)]
            days_of[days].extend(samples)
            totals_of[days].append(total(samples))
    report("A daily run with 1,000 dates behind it", days_of[1000], "10", days_of[10])
    report("Twenty such days together", totals_of[1000], "10", totals_of[10])
