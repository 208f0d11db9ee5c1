//! Rows that are set aside, and the keys that they hold.

use std::sync::Arc;

use arrow::array::StringArray;

use crate::support::files::{ids, keys, parquet};
use crate::support::{Project, SCD1, SCD2, SNAPSHOT};

const TOLERANT: &str = "source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 1";
const POSITIVE: &str = "checks: { positive: { expect: v > 0, on_failure: quarantine } }";

/// The table's quarantined rows, as `pipetree quarantine` gives them: reason, line and row.
fn set_aside(project: &Project, flags: &[&str]) -> Vec<String> {
    let rows = project.run(&[&["quarantine", "t", "--format", "json"], flags].concat()).ok().json();
    let text = |value: &serde_json::Value| value.as_str().unwrap_or("NULL").to_owned();
    let line = |row: &serde_json::Value| format!("{} | {} | {}", text(&row["reason"]), row["line"], text(&row["row"]));
    rows.as_array().unwrap().iter().map(line).collect()
}

#[test]
#[ignore = "slow"]
fn every_strategy_but_the_timeline_sets_rows_aside() {
    let feed = format!("{SCD2}, merge: {{ valid_from: at }}");
    let dated = format!("{SCD2}, merge: {{ valid_from: at, snapshot: true }}");
    let hard = format!("{SCD1}, merge: {{ snapshot: true, delete_mode: hard }}");
    let (versions, latest) = ("1 | 1, 1 | 9, 2 | 2, 3 | 3", "1 | 9, 2 | 2, 3 | 3");
    let wanted = [
        (SCD1, latest),
        (&hard, latest),
        (&feed, versions),
        (&dated, versions),
        ("strategy: append", versions),
        ("strategy: replace, columns: { at: date }", "1 | 9"),
    ];
    for (strategy, rows) in wanted {
        let table = Project::new(&format!("{strategy}, {TOLERANT}, {POSITIVE}"));
        table.load("id,v,at\n1,1,2025-01-01\n2,2,2025-01-01\n3,3,2025-01-01\n").ok();
        table.load("id,v,at\n1,9,2025-01-02\n2,-2,2025-01-02\n3,3,never\n").counts(&[
            ("rows_read", 3),
            ("quarantined", 2),
            ("deleted", 0),
            ("null_keys_dropped", 0),
        ]);
        assert_eq!(table.rows("id, v").join(", "), rows, "{strategy}");
        assert_eq!(set_aside(&table, &[]).len(), 2);
    }
}

#[test]
fn a_row_without_a_readable_key_stops_all_deletions() {
    for (row, stored) in [("2,b,oops", "2,b,oops"), ("2", "2"), ("two,b", r#"{"id":"two","v":"b"}"#)] {
        let table = Project::new(&format!("{SNAPSHOT}, {TOLERANT}"));
        table.load("id,v\n1,a\n2,b\n3,c\n4,d\n").ok();
        table
            .load(format!("id,v\r\n1,z\r\n{row}\r\n3,c\r\n"))
            .counts(&[("quarantined", 1), ("updated", 1), ("deleted", 0)])
            .says(&["deletes no missing key"]);
        assert!(set_aside(&table, &[])[0].ends_with(&format!("| 3 | {stored}")), "{row}");
        table.load("id,v\n1,z\n2,b\n3,c\n").counts(&[("snapshot_deleted", 1)]);
    }
}

#[test]
fn a_nested_value_among_a_json_columns_numbers_is_a_bad_value() {
    let table = Project::with_system("type: json, path: in.json", &format!("{SNAPSHOT}, {TOLERANT}"));
    table.write("in.json", r#"[{"id": 1, "v": 1}, {"id": 2, "v": 2}, {"id": 3, "v": 3}]"#);
    table.apply(&[]).ok();
    table.write("in.json", r#"[{"id": 1, "v": [1]}, {"id": 2, "v": 22}, {"id": 3, "v": {"a": 3}}]"#);
    table.apply(&[]).counts(&[("quarantined", 2), ("deleted", 0)]);
    assert_eq!(table.query("SELECT id, v FROM t WHERE _is_current"), ["1 | 1", "2 | 22", "3 | 3"]);
}

#[test]
fn what_looks_like_a_cut_off_file_still_fails() {
    let table = Project::new(&format!("{SNAPSHOT}, {TOLERANT}"));
    table.load("id,v,day\n1,a,2025-01-01\n2,b,2025-01-02\n").ok();
    table.unchanged_by(|| {
        for end in ["2,b", "2,b\n", "2,\"b", "2,b,2025-0"] {
            table.load(format!("id,v,day\n1,z,2025-01-01\n{end}")).fails(&["line 3"]);
        }
    });
    assert_eq!(table.query("SELECT count(*) FROM _meta.quarantine"), ["0"]);
}

#[test]
fn the_share_has_a_limit_and_a_refused_or_dry_run_stores_no_row() {
    let table = Project::new(&format!("source: {{ system: erp, on_bad_row: quarantine }}, {SCD1}, {POSITIVE}"));
    table.load(keys(1..=40, |_| "1".into())).ok();
    let with_bad = |bad: &[&str]| keys(1..=40, |id| bad.get(id - 1).unwrap_or(&"2").to_string());
    table.unchanged_by(|| {
        table.load(with_bad(&["-7", "x", "y"])).fails(&["CheckError", "3 of the 40 rows", "line 3,", "v = -7"]);
        table.write("in.csv", with_bad(&["-7", "x"]));
        table.apply(&["--dry-run"]).counts(&[("quarantined", 2)]);
    });
    assert_eq!(table.query("SELECT count(*) FROM _meta.quarantine"), ["0"]);
    table.apply(&[]).counts(&[("quarantined", 2), ("updated", 38)]);
}

#[test]
fn json_and_parquet_rows_are_set_aside_by_their_number() {
    let table = format!("{SNAPSHOT}, {TOLERANT}, columns: {{ v: bigint }}");
    let json = Project::with_system("type: json, path: in.json", &table);
    let typed = Project::with_system("type: parquet, path: in.parquet", &table);
    for values in [["1", "2", "3"], ["9", "two", "3"]] {
        let line = |(id, value): (usize, &str)| format!("{{\"id\": {id}, \"v\": \"{value}\"}}\n");
        json.write("in.json", (1..).zip(values).map(line).collect::<String>());
        typed.write("in.parquet", parquet(vec![ids(3), ("v", Arc::new(StringArray::from(values.to_vec())))]));
        json.apply(&[]).ok();
        typed.apply(&[]).ok();
    }
    for project in [json, typed] {
        assert_eq!(
            project.rows("id, v, _is_current"),
            ["1 | 1 | false", "1 | 9 | true", "2 | 2 | true", "3 | 3 | true"]
        );
        assert_eq!(project.query("SELECT line, row LIKE '%two%' FROM _meta.quarantine"), ["2 | true"]);
    }
}

#[test]
fn lines_are_right_in_a_file_of_many_chunks_that_spills() {
    let table = Project::new(&format!("{SNAPSHOT}, {TOLERANT}"));
    table.load(keys(1..=100_000, |_| "1000000000000".into())).ok();
    table.write("in.csv", keys(1..=100_000, |id| if id % 30_000 == 0 { "x" } else { "1000000000000" }.into()));
    table.apply(&["--memory-limit", "1MiB"]).counts(&[("quarantined", 3), ("unchanged", 99_997), ("deleted", 0)]);
    assert_eq!(table.query("SELECT line FROM _meta.quarantine"), ["30001", "60001", "90001"]);
}

#[tokio::test]
async fn the_quarantine_is_verified_vacuumed_reported_and_open_to_the_library() {
    let table = Project::new(&format!("{SCD1}, {TOLERANT}, {POSITIVE}"));
    for value in [-1, -2] {
        table.load(format!("id,v\n1,1\n2,{value}\n")).ok();
    }
    table.run(&["vacuum", "--retain", "0s"]).says(&["_meta.quarantine"]);
    table.run(&["verify"]).says(&["_meta.quarantine: ok, 2 row(s)"]);
    table.run(&["log"]).says(&["1 quarantined", "positive failed for 1 row(s)"]);
    table.run(&["report", "--out", "report.html"]).ok();
    assert!(table.read("report.html").contains(r#"<td>positive</td><td>quarantine</td><td class="n">1</td>"#));
    let rows = table.pipeline().quarantine("t", Some(table.id(1))).await.unwrap();
    assert_eq!(rows.count().await.unwrap(), 1);
}
