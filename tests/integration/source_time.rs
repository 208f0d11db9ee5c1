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
