//! Several tables: order, selection, failures, dry runs and signals.

use std::sync::Arc;
use std::time::Duration;

use pipetree::{ApplyOptions, Event, Status};

use crate::support::files::keys;
use crate::support::{Output, Project};

fn layered() -> Project {
    let project = Project::with_config(
        "systems: { erp: { type: csv, path: '{object}.csv' } }
gold:
  tables:
    totals: { logic: totals.sql, strategy: replace, tags: [report] }
silver:
  tables:
    clean: { logic: clean.sql, strategy: scd1, business_key: [Id], merge: { snapshot: true } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: scd2, business_key: [id], merge: { snapshot: true }, tags: [daily] }
    other: { source: { system: erp }, strategy: append, tags: [daily, slow] }",
    );
    project.write("clean.sql", "-- FROM bronze.other\nWITH other AS (SELECT * FROM Bronze.T WHERE _is_current)\nSELECT ID, upper(`V`) AS \"Label\", 'FROM gold.totals' AS s FROM other;\n");
    project.write("totals.sql", "SELECT count(*) AS n, max(label) AS Last FROM clean WHERE NOT _is_deleted");
    project.write("t.csv", "id,v\n1,a\n2,b\n3,c\n");
    project.write("other.csv", "x\n1\n");
    project
}

#[test]
fn the_selection_applies_its_flags_in_order() {
    let project = layered();
    let chosen = |flags: &[&str]| {
        project
            .run(&[&["graph"], flags].concat())
            .ok()
            .stdout
            .lines()
            .map(|line| line.split(' ').next().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(chosen(&["--tag", "slow", "--tag", "report"]), "gold.totals bronze.other");
    assert_eq!(chosen(&["--select", "t,totals", "--tag", "daily"]), "bronze.t");
    assert_eq!(
        chosen(&["--select", "clean", "--with-ancestors", "--with-dependents", "--exclude-tag", "report"]),
        "bronze.t silver.clean"
    );
    project.run(&["graph", "--select", "cleen"]).fails(&["did you mean `clean`?"]);
    project.run(&["graph", "--exclude-tag", "slwo"]).fails(&["did you mean `slow`?"]);
    project.run(&["graph", "--format", "mermaid"]).says(&["flowchart LR", "t1[\"silver.clean (scd1)\"]", "t0 --> t1"]);
    project.run(&["validate", "--list-tags"]).says(&["daily: bronze.t, bronze.other"]);

    project.apply(&["--select", "clean"]).fails(&["--with-ancestors"]);
    assert_eq!(project.apply(&["--tag", "daily"]).ok().each("run_tags")[0], "[\"daily\"]");
    assert_eq!(
        project.apply(&["--select", "clean"]).says(&["input not refreshed: bronze.t"]).each("status"),
        ["skipped", "succeeded", "skipped", "skipped"]
    );
}

#[test]
fn plans_and_dry_runs_work_before_any_parent_is_loaded_and_write_nothing() {
    let project = layered();
    project.run(&["plan", "--select", "totals"]).says(&["-- Columns: n (bigint), Last (string)."]);
    assert_eq!(project.apply(&["--dry-run"]).ok().each("inserted"), ["3", "3", "1", "1"]);
    assert!(!project.path("warehouse").exists());
    project.apply(&[]).ok();
    let before = project.files("warehouse");
    project.write("t.csv", "id,v\n1,z\n2,b\n");
    let dry = project.apply(&["--dry-run"]).ok();
    assert_eq!(
        (dry.each("updated"), dry.each("deleted")),
        (["1", "1", "0", "0"].map(String::from).to_vec(), ["1", "1", "0", "0"].map(String::from).to_vec())
    );
    assert_eq!(project.files("warehouse"), before);
    assert_eq!(project.query("SELECT count(*) FROM _meta.pipeline_run_log"), ["4"]);
}

#[tokio::test]
async fn a_table_does_not_wait_for_others_than_its_parents() {
    let (project, mut options) = (layered(), ApplyOptions::default());
    let (totals_done, wait) = std::sync::mpsc::channel();
    let wait = std::sync::Mutex::new(wait);
    // `other` cannot finish reading until the whole chain beside it has run.
    options.observer = Some(Arc::new(move |event| match event {
        Event::Finished(run) if run.table_fqn == "gold.totals" => (0..99).for_each(|_| totals_done.send(()).unwrap()),
        Event::Read { table: "bronze.other", .. } => {
            wait.lock().unwrap().recv_timeout(Duration::from_secs(120)).unwrap()
        }
        _ => {}
    }));
    assert!(
        project.pipeline().apply(&options).await.unwrap().tables.iter().all(|table| table.status == Status::Succeeded)
    );
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_run_with_whole_tables_and_a_complete_log() {
    use std::io::{BufRead, BufReader};
    for signal in ["-INT", "-TERM"] {
        let tables: String = (0..40)
            .map(|n| format!("    t{n}: {{ source: {{ system: erp }}, strategy: scd2, business_key: [id] }}\n"))
            .collect();
        let project = Project::with_config(&format!(
            "systems: {{ erp: {{ type: csv, path: in.csv }} }}\nbronze:\n  tables:\n{tables}"
        ));
        project.write("in.csv", keys(1..=2000, |id| id.to_string()));
        let mut child = project.command(&["apply", "--max-workers", "2"]).spawn().unwrap();
        let mut report = BufReader::new(child.stdout.take().unwrap()).lines();
        report.next().unwrap().unwrap();
        std::process::Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap();
        Output::from(child.wait_with_output().unwrap()).fails(&["Interrupted"]);

        let log = project.query("SELECT table_fqn, status FROM _meta.pipeline_run_log");
        let verified = project.run(&["verify"]).ok().stdout;
        assert_eq!(log.len(), 40);
        for (table, status) in log.iter().map(|row| row.split_once(" | ").unwrap()) {
            assert!(
                verified.contains(&format!(
                    "{table}: {}",
                    if status == "succeeded" { "ok, 2000 row(s)" } else { "not loaded yet" }
                )),
                "{table} {status}"
            );
        }
    }
}
