"""The suites of change feeds."""

from measure import FEED, VECTORS, Bench, Sample, report, require_equal
from workload import feed_events, feed_history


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
