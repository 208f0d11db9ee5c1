"""The suite of the commands that answer a question about one key."""

from collections import defaultdict

from measure import SCD2, Bench, Sample, report, warm
from workload import extract


def answers(bench: Bench) -> None:
    """`explain` and `history` of a key that day 2 has updated, beside the first load of the same table."""
    one, two = (extract(bench.data, bench.rows, day) for day in (1, 2))
    loads: list[Sample] = []
    asked: dict[str, list[Sample]] = defaultdict(list)
    for _ in range(bench.rounds):
        home = bench.fresh("asked")
        config = ["--config", str(home / "pipeline.yaml")]
        loads.append(bench.apply(home, one, SCD2))
        bench.apply(home, two, SCD2)
        updated = "SELECT max(id) FROM bronze.t0 WHERE _valid_to IS NOT NULL AND NOT _is_deleted"
        key = bench.pipetree("query", updated, "--format", "csv", *config).output.splitlines()[-1]
        for command in ("explain", "history"):
            warm(home, two)
            sample = bench.pipetree(command, "t0", "--key", f"id={key}", *config)
            if "updated" not in sample.output or (command == "explain" and " on line " not in sample.output):
                raise SystemExit(f"{command} does not tell of the update of key {key}:\n{sample.output}")
            asked[command].append(sample)
    for command, samples in asked.items():
        report(f"`{command}` of one key in {bench.rows:,} rows", samples, "the first load", loads)
