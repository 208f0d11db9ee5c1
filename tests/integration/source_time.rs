//! Snapshots that are dated by their source, `first_valid_from`, and the SQL of all tables with such options.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::golden::{assert_executes_what_it_prints, saved_plan};
use crate::models::feed;
use crate::replay::{compare, step, step_with};
use crate::rounds::rounds;
use crate::support::{Project, SCD1, SCD2, golden};

fn snapshot(more: &str) -> String {
    format!("{SCD2}, merge: {{ snapshot: true, snapshot_max_missing_ratio: 1, {more} }}")
}

#[test]
fn options_that_do_not_fit_are_config_errors() {
    let cases = [
        (format!("{SCD1}, merge: {{ valid_from: at }}"), "only scd2"),
        (format!("{SCD1}, merge: {{ first_valid_from: 1900-01-01 }}"), "only scd2"),
        (format!("{SCD2}, merge: {{ valid_from: at, first_valid_from: 1900-01-01 }}"), "snapshot: true"),
        (format!("{SCD2}, merge: {{ first_valid_from: once }}"), "a date or time"),
        (format!("{SCD2}, merge: {{ valid_from: [a, b] }}"), "one column"),
        (format!("{SCD2}, merge: {{ allow_future: true }}"), "allow_future"),
        (snapshot("valid_from: at, delete_when: gone, delete_time: run"), "change feed"),
        (format!("{SCD2}, merge: {{ valid_from: ID }}"), "part of the key"),
        (format!("{SCD2}, merge: {{ valid_from: _updated_at }}"), "rename"),
        (
            format!("source: {{ system: erp, exclude_columns: [at] }}, {SCD2}, merge: {{ valid_from: at }}"),
            "ignore_columns",
        ),
    ];
    for (table, text) in cases {
        Project::new(&table).run(&["validate"]).fails(&["valid_from", text]);
    }
}

const HEADER: &str = "id,name,seq,op,at";
const DAYS: [&str; 3] = [
    "1,Pen,5,U,2024-12-01 08:00:00\n2,Ink,5,U,2024-12-01 08:00:00\n3,Cup,5,U,2024-12-01 09:00:00\n4,Mug,5,U,2025-06-01 00:00:00",
    "1,Nib,6,U,2025-01-01 18:00:00\n2,Ink,6,D,2025-01-01 12:00:00\n3,Cap,6,U,2024-12-01 09:00:00\n3,Cap,7,U,2024-12-02 09:00:00",
    "1,Old,1,U,2024-12-05 00:00:00\n2,Ink,8,U,2024-12-01 08:00:00\n3,Cap,8,U,2024-12-03 09:00:00\n4,Jug,8,U,2025-01-02 00:00:00",
];

fn tables() -> Vec<(&'static str, String)> {
    let (deleting, dimension) = ("delete_when: \"op = 'D'\"", "surrogate_key: sk, unknown_member: true");
    let all = format!("{deleting}, sequence_by: [seq], ignore_columns: [seq, at]");
    vec![
        ("updated_at", format!("{SCD2}, merge: {{ snapshot: true, valid_from: at }}")),
        ("first_valid_from", format!("{SCD2}, {dimension}, merge: {{ first_valid_from: 1900-01-01 }}")),
        ("updated_at_options", snapshot(&format!("valid_from: at, first_valid_from: 1900-01-01, {all}"))),
        ("feed", format!("{SCD2}, merge: {{ valid_from: at }}")),
        (
            "feed_options",
            format!(
                "{SCD2}, {dimension}, columns: {{ at: string }}, \
                 merge: {{ valid_from: at, {all}, on_duplicates: fail, max_changed_ratio: 0.9 }}"
            ),
        ),
    ]
}

#[test]
fn each_option_has_its_sql_and_duckdb_runs_it_to_the_same_rows() {
    let (mut projects, mut steps, mut briefs) = (Vec::new(), Vec::new(), String::new());
    for (name, table) in tables() {
        let project = Project::new(&table);
        steps.extend(DAYS.iter().enumerate().map(|(day, rows)| step(&project, day, &format!("{HEADER}\n{rows}\n"))));
        golden(&format!("plan_scd2_{name}"), &saved_plan(&project, &[]));
        briefs += &format!("# {name}\n{}\n", project.run(&["plan", "--brief"]).ok().stdout);
        projects.push(project);
    }
    golden("briefs_source_time", &briefs);

    // The snapshot becomes a feed.
    projects[0].reconfigure(&tables()[3].1);
    golden("plan_rekey_feed", &saved_plan(&projects[0], &["--rekey"]));
    steps.push(step_with(&projects[0], 3, &format!("{HEADER}\n{}\n", DAYS[1]), &["--rekey"]));
    assert!(steps.iter().all(|step| step["run"]["status"] == "succeeded"), "{steps:?}");
    compare(&steps);
}

#[test]
#[ignore = "slow"]
fn duckdb_agrees_on_local_times_and_on_deletes_at_the_run_time() {
    // In Rome, the hour from 02:00 came twice on 2024-10-27, and not at all on 2024-03-31.
    let days = [
        "1,Pen,1,U,2024-10-27 02:40:00\n2,Ink,1,U,2024-03-31 02:30:00\n3,Cup,1,U,2024-07-01 12:00:00",
        "1,Nib,2,U,2024-10-27 02:10:00\n2,Ink,2,D,2024-03-31 02:30:00\n3,Cup,2,D,2024-07-01 12:00:00\n3,Cap,3,U,2024-07-01 12:00:00",
        "1,Tip,3,U,2024-10-27 02:50:00\n2,Ink,2,D,2024-03-31 02:30:00\n2,Jar,3,U,2025-01-01 23:00:00",
    ];
    let merge = "merge: { valid_from: at, sequence_by: [seq], delete_when: \"op = 'D'\", delete_time: run }";
    let mut projects = Vec::new();
    let mut steps = Vec::new();
    for data_type in ["timestamp", "string"] {
        let table = format!("{SCD2}, {merge}, columns: {{ at: {data_type} }}");
        let project = Project::with_system("type: csv, path: in.csv, time_zone: Europe/Rome", &table);
        steps.extend(days.iter().enumerate().map(|(day, rows)| step(&project, day, &format!("{HEADER}\n{rows}\n"))));
        assert_eq!(
            project.query("SELECT name, _valid_from FROM t WHERE _is_current"),
            ["Cap | 2024-07-01T10:00:00Z", "Jar | 2025-01-02T00:00:00Z", "Tip | 2024-10-27T01:50:00Z"]
        );
        projects.push(project);
    }
    golden("plan_scd2_feed_local_times", &saved_plan(&projects[0], &[]));
    compare(&steps);
}

#[test]
fn duckdb_agrees_on_truncates_and_on_the_places_of_rows() {
    let days = [
        "1,Pen,1,U,2024-12-01\n2,Ink,1,U,2024-12-01\n2,Jar,1,U,2024-12-01",
        "3,Cup,2,U,2024-12-05\n,,2,T,2024-12-05\n2,Cap,2,U,2024-12-05",
        "4,Mug,1,U,2024-12-02\n5,Nib,2,U,2024-12-05",
    ];
    let merge = "merge: { valid_from: at, sequence_by: [seq, _position], truncate_when: \"op = 'T'\" }";
    let project = Project::new(&format!("{SCD2}, surrogate_key: sk, unknown_member: true, {merge}"));
    let steps = days.iter().enumerate().map(|(day, rows)| step(&project, day, &format!("{HEADER}\n{rows}\n")));
    compare(&steps.collect::<Vec<_>>());
    assert_eq!(project.query("SELECT id, name FROM t WHERE _is_current AND sk > 0"), ["2 | Cap", "5 | Nib"]);
    project.run(&["verify"]).ok();
    golden("plan_scd2_feed_truncates", &saved_plan(&project, &[]));
}

#[test]
fn numbers_since_1970_are_times_in_parquet_and_in_a_workbook_too() {
    for (format, file) in [("parquet", "in.parquet"), ("excel", "in.xlsx")] {
        let system = format!("type: {format}, path: {file}, timestamp_format: epoch_millis");
        let project = Project::with_system(&system, &format!("{SCD2}, merge: {{ valid_from: at }}"));
        project.run(&["query", "SELECT 1 AS id, 1740787200001 AS at", "--output", file]).ok();
        project.apply(&[]).ok();
        assert_eq!(project.rows("_valid_from"), ["2025-03-01T00:00:00.001Z"], "{format}");
    }
}

#[test]
#[ignore = "slow"]
fn apply_executes_the_statements_that_plan_prints() {
    for (_, table) in tables() {
        let project = Project::new(&table);
        project.load(format!("{HEADER}\n{}\n", DAYS[0])).ok();
        project.write("in.csv", format!("{HEADER}\n{}\n", DAYS[1]));
        assert_executes_what_it_prints(&project);
    }
}

fn duckdb_replays_random_feeds(config: ProptestConfig) {
    let (cases, mut runner) = (config.cases, TestRunner::new(config));
    let (mut projects, mut steps) = (Vec::new(), Vec::new());
    for _ in 0..cases {
        let story = (feed::options(), prop::collection::vec(feed::events(4..9), 3));
        let (options, batches) = story.new_tree(&mut runner).unwrap().current();
        let project = Project::new(&options.yaml());
        steps.extend(batches.iter().enumerate().map(|(day, batch)| step(&project, day, &feed::csv(batch))));
        projects.push(project);
    }
    compare(&steps);
}
rounds!(duckdb_replays_random_feeds, quick = 1, long = 3);
