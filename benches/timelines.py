"""The suites of timelines."""

import json
from pathlib import Path

import duckdb
from measure import Bench, report, require_equal
from merges import tenfold
from workload import extract


def timeline(bench: Bench) -> None:
    days = [extract(bench.data, bench.rows // 5, day, "parquet", dated=True) for day in range(1, 31)]
    copies, grown = str(days[0].with_name("day*.parquet")), bench.fresh("grown")
    for number, day in enumerate(days[:-1], 1):
        bench.pipetree("timeline", "add", day, grown)
        if number == 1:
            young = bench.fresh("young", grown)
    adds = [
        [
            bench.pipetree("timeline", "add", day, bench.fresh(name, before))
            for name, before, day in [("30", grown, days[-1]), ("2", young, days[1])]
        ]
        for _ in range(bench.rounds)
    ]
    report("The 30th `timeline add`", [pair[0] for pair in adds], "the second", [pair[1] for pair in adds])

    rounds = []
    for _ in range(bench.rounds):
        ours, theirs, out = bench.fresh("ours"), bench.fresh("theirs"), bench.fresh("out") / "snapshots.parquet"
        create = bench.pipetree("timeline", "create", copies, ours), bench.peer("timeline", theirs, copies)
        back = bench.pipetree("timeline", "snapshots", ours, "--output", out), bench.peer("snapshots", theirs, "30")
        require_equal("the timeline", str(parquet_rows(ours)), create[1].output)
        require_equal("the snapshots", str(parquet_rows(out.parent)), back[1].output)
        rounds.append((create, back))
    for at, job in enumerate(["`timeline create` from 30 copies", "`timeline snapshots` of 30 copies"]):
        report(job, [both[at][0] for both in rounds], "duckdb", [both[at][1] for both in rounds])
    live, full = live_bytes(bench.folder / "state" / "30"), sum(day.stat().st_size for day in days)
    print(
        f"| The timeline's live files after 30 adds | 30 Parquet copies | {live / full:.3f} in size ({live >> 20} / {full >> 20} MiB) | |"
    )


def timeline_memory(bench: Bench) -> None:
    tenfold(bench, "timeline", {"strategy": "timeline"}, "4GiB")


def parquet_rows(folder: Path) -> int:
    return int(duckdb.execute("SELECT count(*) FROM read_parquet(?)", [str(folder / "*.parquet")]).fetchall()[0][0])


def live_bytes(table: Path) -> int:
    sizes: dict[str, int] = {}
    for commit in sorted(table.glob("_delta_log/*.json")):
        for action in map(json.loads, commit.read_text().splitlines()):
            if "add" in action:
                sizes[action["add"]["path"]] = action["add"]["size"]
            elif "remove" in action:
                del sizes[action["remove"]["path"]]
    return sum(sizes.values())
