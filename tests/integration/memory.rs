//! Past the memory limit a run spills, and gives the same table.
//!
//! The slow tests keep the usual thresholds and need many rows, so that the sizes which users get are tried too.

use crate::support::Project;
use crate::support::files::keys;

const ROWS: usize = 70_000;

/// Every 10th key changes, every 50th goes, and every 1000th comes twice. One key part is NULL now and then.
fn delivery(day: usize) -> String {
    let row = |id: usize| {
        format!(
            "{id},{},a value that is too long to be inlined {}\n",
            if id.is_multiple_of(7) { "" } else { "p" },
            day * usize::from(id % 10 == 1)
        )
    };
    let ids = (0..ROWS).filter(|id| day == 0 || id % 50 != 2).chain((0..ROWS).step_by(1000));
    "id,part,v\n".to_owned() + &ids.map(row).collect::<String>()
}

/// Each run compares all rows, and has to take these ways.
fn load_twice(table: &str, expected_ways: &[&str]) -> Project {
    let project = Project::new(table);
    for day in 0..2 {
        project.write("in.csv", delivery(day));
        let applied = project.apply(&["--full", "--memory-limit", "1MiB", "-vv"]).ok();
        let ways = applied.ways_of("bronze.t");
        assert!(expected_ways.iter().all(|way| ways.contains(way)), "{ways:?}");
    }
    project.run(&["verify"]).ok();
    project
}

#[test]
#[ignore = "slow"]
fn a_merge_in_too_little_memory() {
    let project = load_twice(
        "business_key: [id, part], strategy: scd2, surrogate_key: sk, merge: { snapshot: true }",
        &["spill", "split"],
    );
    assert_eq!(
        project.query("SELECT _is_current, _is_deleted, right(v, 1) AS day, count(*), min(id % 10), max(id % 10), max(sk) FROM t GROUP BY 1, 2, 3"),
        ["false | false | 0 | 7000 | 1 | 1 | 69992", "false | true | 0 | 1400 | 2 | 2 | 69953", "true | false | 0 | 61600 | 0 | 9 | 70000", "true | false | 1 | 7000 | 1 | 1 | 77000"]
    );
}

/// Only some batches on disk have a row that comes twice, so the search for those leaves others out.
#[test]
#[ignore = "slow"]
fn a_timeline_in_too_little_memory() {
    let project = load_twice("strategy: timeline", &["flags", "spill", "split"]);
    assert_eq!(
        project.query("SELECT from_timestamp, to_timestamp, count, count(DISTINCT id) AS ids, count(*) AS n FROM t GROUP BY 1, 2, 3"),
        ["r1 | r1 | 1 | 8400 | 8400", "r1 | r2 | 1 | 61530 | 61530", "r1 | r2 | 2 | 70 | 70", "r2 | r2 | 1 | 7000 | 7000"]
    );
}

/// Few rows, but each of 2 kB, and each twice. They are grouped, ranked and numbered by tables that share the memory.
#[test]
#[ignore = "slow"]
fn wide_rows_in_too_little_memory() {
    let project = Project::with_config(
        "systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    line: { source: { system: erp }, strategy: timeline }
    t: { source: { system: erp }, business_key: [id], strategy: scd2, surrogate_key: sk }",
    );
    project.write("in.csv", keys((0..15_000).chain(0..15_000), |id| format!("{id:x>10}").repeat(200)));
    for limit in ["24MiB", "48MiB", "80MiB"] {
        project.apply(&["--init", "--memory-limit", limit, "-vv"]).says(&["spill: rows go to disk"]);
        let summary =
            "count(*), count(DISTINCT id), count(*) FILTER (WHERE v = repeat(lpad(id || '', 10, 'x'), 200)) AS whole";
        assert_eq!(
            project.query(&format!("SELECT {summary}, sum(count) FROM line")),
            ["15000 | 15000 | 15000 | 30000"]
        );
        assert_eq!(project.rows(&format!("{summary}, max(sk) - min(sk)")), ["15000 | 15000 | 15000 | 14999"]);
    }
}

/// Nothing of pipetree's own is in this plan, so only the sort itself can keep the folder that it spills to.
#[test]
fn a_query_sorts_more_than_fits() {
    let project = Project::new("strategy: append");
    let sql = "SELECT value AS n, repeat('x', 1000) AS v FROM generate_series(1, 30000) ORDER BY -value";
    let sorted = project.run(&["query", sql, "--memory-limit", "1MiB", "--format", "csv"]).ok().stdout;
    let numbers = sorted.lines().skip(1).map(|line| line.split_once(',').unwrap().0.parse::<usize>().unwrap());
    assert!(numbers.eq((1..=30_000).rev()));
}
