"""The suites of change feeds."""

from measure import FEED, VECTORS, Bench, Sample, report, require_equal
from workload import debezium_events, feed_events, feed_history


def feed(bench: Bench) -> None:
    history, events = feed_history(bench.data, bench.rows, 0), feed_events(bench.data, bench.rows)
    our_loads, their_loads = [], []
    for _ in range(bench.rounds):
        ours, theirs = bench.fresh("ours"), bench.fresh("theirs")
        our_loads.append(bench.apply(ours, history, FEED))
        their_loads.append(bench.peer("feed", theirs, history))
    report(f"A feed's first load, {bench.rows:,} events", our_loads, "duckdb", their_loads)

    tables = {"with deletion vectors": FEED | VECTORS, "without": FEED}
    our_samples: dict[str, list[Sample]] = {way: [] for way in tables}
    their_samples = []
    for _ in range(bench.rounds):
        their_samples.append(bench.peer("feed", bench.fresh("their-next", theirs), events))
        for way, table in tables.items():
            home = bench.fresh("next", ours)
            our_samples[way].append(bench.apply(home, events, table))
            require_equal("the feed", bench.versions(home), their_samples[-1].output)
    for way, samples in our_samples.items():
        report(f"{bench.rows // 50:,} more events, {way}", samples, "duckdb", their_samples)


def feed_growth(bench: Bench) -> None:
    """The same events, into a table that has nine times as many versions of other keys besides."""
    small = bench.fresh("small")
    bench.apply(small, feed_history(bench.data, bench.rows, 0), FEED)
    large = bench.fresh("large", small)
    for part in range(1, 10):
        bench.apply(large, feed_history(bench.data, bench.rows, part), FEED)
    events = feed_events(bench.data, bench.rows)
    for way, table in {"with deletion vectors": FEED | VECTORS, "without": FEED}.items():
        rounds = []
        for _ in range(bench.rounds):
            rounds.append([bench.apply(bench.fresh("next", home), events, table) for home in (large, small)])
        job = f"{bench.rows // 50:,} events into {bench.rows * 10:,} versions, {way}"
        report(job, [pair[0] for pair in rounds], f"{bench.rows:,}", [pair[1] for pair in rounds])


def debezium(bench: Bench) -> None:
    """A first load against DuckDB, and a daily run with all earlier files still there against one without them."""
    count = bench.rows // 5
    keys = count // 5
    table: dict[str, object] = {"strategy": "scd2", "business_key": ["id"]}
    events = debezium_events(bench.data, 0, count, keys)
    system = {"type": "json", "path": str(events), "changes": "debezium"}
    ours, theirs = [], []
    for _ in range(bench.rounds):
        home = bench.fresh("ours")
        ours.append(bench.apply_system(home, system, table))
        theirs.append(bench.peer("debezium", bench.fresh("theirs"), events))
        require_equal("the events", bench.versions(home), theirs[-1].output)
    report(f"{count:,} Debezium events", ours, "duckdb", theirs)

    # The files stay where they are, as linking or copying one changes its times.
    files = 1000
    landing = bench.fresh("landing")
    for first in range(0, count, count // files):
        debezium_events(landing, first, count // files, keys)
    loaded = bench.fresh("loaded")
    bench.apply_system(loaded, system | {"path": f"{landing}/*.jsonl"}, table | VECTORS)
    new = debezium_events(landing, count, count // 100, keys)
    rounds = []
    for _ in range(bench.rounds):
        systems = [system | {"path": path} for path in (f"{landing}/*.jsonl", str(new))]
        rounds.append([bench.apply_system(bench.fresh("next", loaded), own, table | VECTORS) for own in systems])
    job = f"{count // 100:,} more events, beside {files:,} files that are loaded"
    report(job, [pair[0] for pair in rounds], "the new file alone", [pair[1] for pair in rounds])
