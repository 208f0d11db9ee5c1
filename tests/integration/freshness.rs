//! Sources that have stopped delivering.

use std::time::{Duration, SystemTime};

use crate::support::dates::date;
use crate::support::{Project, SCD1, SNAPSHOT};

const LIMITS: &str = "freshness: { warn_after: 26h, error_after: 3d }";

fn deliver_hours_ago(project: &Project, name: &str, csv: &str, hours: u64) {
    project.write(name, csv);
    let file = std::fs::File::options().write(true).open(project.path(name)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
}

#[test]
fn an_old_file_warns_and_an_older_one_is_merged_and_then_fails() {
    let table = Project::new(&format!("{SCD1}, {LIMITS}"));
    deliver_hours_ago(&table, "in.csv", "id,v\n1,a\n", 25);
    let fresh = table.apply(&[]).ok();
    assert_eq!(fresh.each("warnings"), ["[]"]);
    assert_eq!(fresh.json()["tables"][0]["source_age_ms"].as_i64().unwrap() / 3_600_000, 25);

    deliver_hours_ago(&table, "in.csv", "id,v\n1,b\n", 27);
    assert_eq!(table.apply(&[]).says(&["stale: the extract was written at"]).each("warnings"), [r#"["stale"]"#]);

    deliver_hours_ago(&table, "in.csv", "id,v\n1,c\n", 73);
    let failed = table.run(&["apply"]).fails(&["StaleSourceError", "freshness.error_after"]);
    assert!(failed.stdout.contains("1 updated") && !failed.stderr.contains("Nothing was written"), "{failed:?}");
    assert_eq!(table.rows("v"), ["c"]);
    assert_eq!(table.run(&["log", "--format", "json"]).json()[0]["error_type"], "StaleSourceError");
    table.run(&["diff", "t"]).says(&["b → c"]);
    table.run(&["report", "--out", "report.html"]).ok();
    assert!(table.read("report.html").contains("Stale sources:"));
}

#[test]
fn the_newest_of_an_extracts_files_counts() {
    let table = Project::with_system("type: csv, path: in", &format!("{SCD1}, {LIMITS}"));
    deliver_hours_ago(&table, "in/a.csv", "id\n1\n", 1);
    deliver_hours_ago(&table, "in/b.csv", "id\n2\n", 500);
    assert_eq!(table.apply(&[]).ok().each("warnings"), ["[]"]);
}

#[test]
fn dependents_follow_the_dates_of_a_stale_table_and_a_delivery_that_never_came_fails() {
    let child = ("child", SNAPSHOT, Some("SELECT id, v FROM bronze.t WHERE _is_current"));
    let project = Project::dated(&[("t", &format!("{SNAPSHOT}, {LIMITS}"), None), child]);
    for day in [1, 2, 5] {
        project.write(&format!("in/t_{}.csv", date(day)), format!("id,v\n1,{day}\n"));
    }
    let run = project.apply(&[]).fails(&["StaleSourceError", "the newest extract is of 2025-03-05"]);
    assert_eq!(run.each("status"), ["succeeded", "succeeded", "failed", "succeeded", "succeeded", "succeeded"]);
    let gaps: Vec<_> = run.each("notes").iter().map(|notes| notes.contains("gap: there is no extract")).collect();
    assert_eq!(gaps, [false, false, true, false, false, false]);
    assert_eq!(project.versions("child", "v"), ["1 | 1 | 2", "2 | 2 | 5", "5 | 5 | NULL"]);

    project.unchanged_by(|| project.apply(&[]).fails(&["StaleSourceError"]));
    project.write(&format!("in/t_{}.csv", chrono::Utc::now().date_naive()), "id,v\n1,6\n");
    project.apply(&[]).ok();
}
