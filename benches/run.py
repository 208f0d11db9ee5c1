"""Measures pipetree against its peers and against itself, side by side, and prints a Markdown table of ratios.

    python benches/run.py target/release/pipetree merge variants

It needs GNU time and `pip install duckdb`; docs/performance.md says what each suite needs besides.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from answers import answers
from databases import changes, postgres
from feeds import debezium, feed, feed_growth
from measure import Bench
from merges import aging, checks, dbt, fingerprints, hashes, memory, merge, shortcuts, variants, vectors, wide
from pipelines import commits, layers, pipeline
from publications import publish
from scaling import cluster, serial
from services import s3
from teams import team
from timelines import timeline, timeline_memory

SUITES = {
    suite.__name__: suite
    for suite in [
        merge,
        hashes,
        fingerprints,
        dbt,
        variants,
        shortcuts,
        vectors,
        checks,
        wide,
        feed,
        feed_growth,
        debezium,
        aging,
        commits,
        memory,
        timeline,
        timeline_memory,
        pipeline,
        layers,
        team,
        answers,
        s3,
        serial,
        cluster,
        postgres,
        changes,
        publish,
    ]
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of pipetree")
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path(tempfile.gettempdir()) / "pipetree-bench",
        help="keeps the extracts between runs",
    )
    arguments = parser.parse_args()
    bench = Bench(arguments.binary.resolve(), arguments.folder.resolve(), arguments.rounds, arguments.rows)
    print("| Job | Against | Time | Peak memory |\n| --- | --- | --- | --- |")
    for name in arguments.suites:
        SUITES[name](bench)
        shutil.rmtree(bench.folder / "state")


if __name__ == "__main__":
    main()
