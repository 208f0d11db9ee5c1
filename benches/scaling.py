"""The suites that show where the processor time goes. Two cores cannot show a speed-up, but they can show what would limit one."""

import json
import os
import re
import socket
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import SCD2, VECTORS, Bench, require_equal, warm
from workload import extract, gzip_folder

SAMPLES_PER_SECOND = 1000

# The work that only one thread can do at a time: under a reader's lock or in its turn, and compiling the plan of each slice.
ONE_AT_A_TIME = re.compile(r"pieces::relay::exclusively|load::Load>?::compile")

# Threads work side by side where so many samples in a row each have another thread's beside them.
SIDE_BY_SIDE = 20


@dataclass(frozen=True)
class Tick:
    """One sample of a profile."""

    seconds: float
    thread: int
    stack: str


def profile(command: list[str | Path], file: Path) -> list[Tick]:
    record = [
        "perf",
        "record",
        "--quiet",
        "-e",
        "cpu-clock",
        "-F",
        str(SAMPLES_PER_SECOND),
        "--call-graph",
        "dwarf,16384",
    ]
    subprocess.run([*record, "--mmap-pages", "256M", "-o", file, "--", *command], stdout=subprocess.DEVNULL, check=True)
    script: list[str | Path] = ["perf", "script", "--no-inline", "-F", "tid,time,ip,sym", "-i", file]
    ticks = []
    for sample in subprocess.run(script, capture_output=True, text=True, check=True).stdout.strip().split("\n\n"):
        thread, seconds = sample.split()[:2]
        ticks.append(Tick(float(seconds.rstrip(":")), int(thread), sample))
    return sorted(ticks, key=lambda tick: tick.seconds)


def is_alone(ticks: list[Tick], at: int) -> bool:
    """Whether no other thread has a sample within one period of this one."""
    own = ticks[at]
    near = ticks[max(0, at - 4) : at + 5]
    return not any(t.thread != own.thread and abs(t.seconds - own.seconds) < 1 / SAMPLES_PER_SECOND for t in near)


def shares(ticks: list[Tick]) -> tuple[float, float, float]:
    """Those of the samples outside the part that runs side by side, of those within it that take turns, and of the others that ran alone."""
    alone = [is_alone(ticks, at) for at in range(len(ticks))]
    starts = [at for at in range(len(ticks) - SIDE_BY_SIDE) if not any(alone[at : at + SIDE_BY_SIDE])]
    within = range(starts[0], starts[-1] + SIDE_BY_SIDE)
    in_turn = {at for at in within if ONE_AT_A_TIME.search(ticks[at].stack)}
    if not in_turn:
        raise SystemExit("The profile has no function names. Build with `-C strip=none`.")
    waited_for = [at for at in within if at not in in_turn and alone[at]]
    return 1 - len(within) / len(ticks), len(in_turn) / len(ticks), len(waited_for) / len(ticks)


def serial(bench: Bench) -> None:
    """Profiles a first load, and sorts its samples. It needs `perf`, and a machine that does nothing else."""
    systems = {
        "CSV": {"type": "csv", "path": str(extract(bench.data, bench.rows, 1))},
        "JSON lines": {"type": "json", "path": str(extract(bench.data, bench.rows, 1, "json"))},
        "A folder of gzip files": {"type": "csv", "path": str(gzip_folder(bench.data, bench.rows))},
    }
    heads = ["First load", "Processor time", "Start and end", "One at a time", "Serial", "Beside an idle core"]
    print(f"\n| {' | '.join(heads)} |\n|{' --- |' * len(heads)}")
    for name, system in systems.items():
        rounds = []
        for _ in range(bench.rounds):
            home = bench.fresh("serial")
            config = {"systems": {"erp": system}, "bronze": {"tables": {"t0": {"source": {"system": "erp"}, **SCD2}}}}
            (home / "pipeline.yaml").write_text(json.dumps(config))
            warm(system["path"])
            os.sync()
            ticks = profile([bench.binary, "apply", "--config", home / "pipeline.yaml"], home / "perf.data")
            require_equal(name, bench.versions(home), f"{bench.rows},0")
            outside, in_turn, alone = shares(ticks)
            rounds.append((len(ticks) / SAMPLES_PER_SECOND, outside, in_turn, outside + in_turn, alone))
        seconds, *medians = (median(column) for column in zip(*rounds, strict=True))
        print(f"| {name} | {seconds:.1f} s | {' | '.join(f'{share:.1%}' for share in medians)} |", flush=True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def started_cluster(binary: Path) -> Iterator[tuple[str, list[int]]]:
    """The URL of a new scheduler, and the process ids of that and of its two executors. Each of those runs one task at a time."""
    port = free_port()
    url = f"df://127.0.0.1:{port}"
    commands = [["scheduler", "--port", str(port)]]
    commands += [["executor", "--scheduler", url, "--port", str(free_port()), "--tasks", "1"] for _ in range(2)]
    processes = [subprocess.Popen([binary, "cluster", *command], stderr=subprocess.DEVNULL) for command in commands]
    try:
        time.sleep(1)
        yield url, [process.pid for process in processes]
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cluster(bench: Bench) -> None:
    """Day 2 on two executors beside a local run that compares everything, and both again with four times the rows."""
    heads = ["Day 2", "Client", "Its memory", "Scheduler", "Busier executor", "All, against local", "Wall time"]
    print(f"\n| {' | '.join(heads)} |\n|{' --- |' * len(heads)}")
    for rows in (bench.rows, 4 * bench.rows):
        for name, table in {"without vectors": SCD2, "with vectors": SCD2 | VECTORS}.items():
            first, second = bench.fresh("day1"), extract(bench.data, rows, 2)
            bench.apply(first, extract(bench.data, rows, 1), table)
            seen: dict[str, list[float]] = defaultdict(list)
            with started_cluster(bench.binary) as (url, servers):
                for _ in range(bench.rounds):
                    there, here = bench.fresh("there", first), bench.fresh("here", first)
                    before = [cpu_seconds(server) for server in servers]
                    client = bench.apply(there, second, table, "--cluster", url)
                    scheduler, *executors = (cpu_seconds(s) - then for s, then in zip(servers, before, strict=True))
                    local = bench.apply(here, second, table, "--full")
                    require_equal("the cluster", bench.versions(there), bench.versions(here))
                    total = client.cpu_seconds + scheduler + sum(executors)
                    figures = {
                        "client": client.cpu_seconds / total,
                        "client seconds": client.cpu_seconds,
                        "memory": client.peak_bytes / 2**20,
                        "scheduler": scheduler / total,
                        "executor": max(executors) / total,
                        "ratio": total / local.cpu_seconds,
                        "total": total,
                        "local": local.cpu_seconds,
                        "wall": client.seconds / local.seconds,
                    }
                    for figure, value in figures.items():
                        seen[figure].append(value)
            of = {figure: median(values) for figure, values in seen.items()}
            cells = [
                f"{rows:,} rows, {name}",
                f"{of['client']:.1%} ({of['client seconds']:.2f} s)",
                f"{of['memory']:.0f} MiB",
                f"{of['scheduler']:.1%}",
                f"{of['executor']:.0%}",
                f"{of['ratio']:.2f} ({of['total']:.1f} / {of['local']:.1f} s)",
                f"{of['wall']:.2f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
