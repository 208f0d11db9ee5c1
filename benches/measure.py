"""Runs commands, measures them, and prints ratios."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SCD2: dict[str, object] = {"strategy": "scd2", "business_key": ["id"], "merge": {"snapshot": True}}
FEED = SCD2 | {"merge": {"valid_from": "changed_at", "delete_when": "op = 'D'"}}
VECTORS: dict[str, object] = {"deletion_vectors": True}


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_bytes: int
    output: str
    cpu_seconds: float = 0


def measure(command: Sequence[str | Path]) -> Sample:
    """Wall time, peak resident memory and processor time. Earlier writes are flushed first, so that no command pays for another's.

    GNU time reports the memory: a child of this process would start with this process's peak.
    """
    os.sync()
    with tempfile.NamedTemporaryFile("r") as used:
        began = time.perf_counter()
        timed: list[str | Path] = ["/usr/bin/time", "-f", "%M %U %S", "-o", used.name, *command]
        done = subprocess.run(timed, stdout=subprocess.PIPE, text=True, check=True)
        seconds = time.perf_counter() - began
        peak, user, system = used.read().split()
        return Sample(seconds, int(peak) * 1024, done.stdout.strip(), float(user) + float(system))


def warm(*places: Path | str) -> None:
    """Reads local files and folders once, so that neither side waits for the disk because its files have lain idle."""
    for place in map(Path, places):
        for path in [place, *place.rglob("*")]:
            if path.is_file():
                with path.open("rb") as file:
                    while file.read(1 << 20):
                        pass


def total(samples: Sequence[Sample]) -> Sample:
    """Several commands as one."""
    return Sample(sum(sample.seconds for sample in samples), max(sample.peak_bytes for sample in samples), "")


def report(job: str, ours: Sequence[Sample], against: str, theirs: Sequence[Sample]) -> None:
    """One row of the result: the medians, and the medians of the ratios within each round."""

    def cell(of: Callable[[Sample], float], unit: str) -> str:
        ratio = statistics.median(of(a) / of(b) for a, b in zip(ours, theirs, strict=True))
        return f"{ratio:.2f} ({statistics.median(map(of, ours)):.2f} / {statistics.median(map(of, theirs)):.2f} {unit})"

    print(
        f"| {job} | {against} | {cell(lambda s: s.seconds, 's')} | {cell(lambda s: s.peak_bytes / 2**30, 'GiB')} |",
        flush=True,
    )


def require_equal(what: str, ours: str, theirs: str) -> None:
    if ours != theirs:
        sys.exit(f"{what}: pipetree has {ours} rows and the peer {theirs}")


def copy_or_link(source: str, target: str) -> None:
    """A data file or one of fingerprints never changes, so copies of a table share it."""
    if source.endswith((".parquet", ".hashes")):
        os.link(source, target)
    else:
        shutil.copy2(source, target)


@dataclass(frozen=True)
class Bench:
    binary: Path
    folder: Path
    rounds: int
    rows: int

    @property
    def data(self) -> Path:
        return self.folder / "data"

    def fresh(self, name: str, copy_of: Path | None = None) -> Path:
        """An empty folder, or a copy of another."""
        path = self.folder / "state" / name
        shutil.rmtree(path, ignore_errors=True)
        if copy_of:
            shutil.copytree(copy_of, path, copy_function=copy_or_link)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def pipetree(self, *arguments: str | Path) -> Sample:
        return measure([self.binary, *arguments])

    def apply(self, home: Path, extract: Path | str, table: dict[str, object], *flags: str, tables: int = 1) -> Sample:
        """Runs a pipeline in `home` whose tables all read `extract`."""
        warm(home, extract)
        system = {"type": Path(extract).suffix[1:], "path": str(extract)}
        return self.apply_system(home, system, table, *flags, tables=tables)

    def apply_system(
        self, home: Path, system: dict[str, str], table: dict[str, object], *flags: str, tables: int = 1
    ) -> Sample:
        config = {
            "systems": {"erp": system},
            "bronze": {"tables": {f"t{n}": {"source": {"system": "erp"}, **table} for n in range(tables)}},
        }
        (home / "pipeline.yaml").write_text(json.dumps(config))
        return self.pipetree("apply", "--config", home / "pipeline.yaml", *flags)

    def versions(self, home: Path, *flags: str) -> str:
        """The current and the closed versions, as a peer prints them."""
        sql = "SELECT count(*) - count(_valid_to), count(_valid_to) FROM bronze.t0"
        return self.pipetree(
            "query", sql, "--format", "csv", "--config", home / "pipeline.yaml", *flags
        ).output.splitlines()[-1]

    def peer(self, job: str, state: Path, given: Path | str) -> Sample:
        warm(state, given)
        return measure([sys.executable, Path(__file__).with_name("peer.py"), job, state, given])
