//! DuckDB runs the printed SQL, and Python's `deltalake` reads what `apply` wrote. The two must be the same table.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::models::merge;
use crate::rounds::rounds;
use crate::support::{Project, python};

/// Saves a replay, applies the same extract, and says what is to be compared.
pub fn step(project: &Project, day: usize, csv: &str) -> Value {
    step_with(project, day, csv, &[])
}

pub fn step_with(project: &Project, day: usize, csv: &str, flags: &[&str]) -> Value {
    project.write("in.csv", csv);
    let (folder, as_of) = (format!("replay{day}"), format!("2025-01-{:02}", day + 1));
    project.run(&[&["plan", "--replay", &folder, "--as-of", &as_of], flags].concat()).ok();
    let run = project.apply(&[&["--as-of", &as_of], flags].concat()).json();
    json!({"replay": project.path(folder).join("bronze.t"), "table": project.table(), "run": run["tables"][0]})
}

pub fn compare(steps: &[Value]) {
    let list = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&list, json!(steps).to_string()).unwrap();
    python("replay.py", &[list.path().to_str().unwrap()]).says(&[&format!("{} replay(s) agree", steps.len())]);
}

#[test]
#[ignore = "slow"]
fn duckdb_runs_the_golden_sql_to_the_same_rows() {
    let header = "id,name,price,seq,op";
    let days = [
        "1,Pen,1.5,5,U\n2,Ink,,5,U\n3,Cup,3,5,U\n4,Mug,4,5,U",
        "1,Nib,1.5,6,U\n2,Ink,2,6,D\n3,Cup,3,6,U\n3,Cap,3,7,U",
        "1,Old,1.5,1,U\n2,Ink,,8,U\n3,Cap,3,8,U\n4,Mug,4,8,U\n,x,1,8,U",
    ];
    let (mut projects, mut steps) = (Vec::new(), Vec::new());
    for (name, table) in crate::golden::tables() {
        let project = Project::new(&table);
        steps.extend(days.iter().enumerate().map(|(day, rows)| step(&project, day, &format!("{header}\n{rows}\n"))));
        let pinned = std::fs::read_to_string(format!("snapshots/plan_{name}.snap")).unwrap();
        assert!(
            project.read("replay2/bronze.t/replay.sql").contains(pinned.split_once("\n---\n").unwrap().1),
            "{name}"
        );
        projects.push(project);
    }
    compare(&steps);
}

fn duckdb_replays_random_histories_of_each_strategy(config: ProptestConfig) {
    let (cases, mut runner) = (config.cases as usize, TestRunner::new(config));
    let (mut projects, mut steps) = (Vec::new(), Vec::new());
    for case in 0..cases {
        let (options, history) = (merge::options(), merge::history()).new_tree(&mut runner).unwrap().current();
        let project = Project::new(&match case % 6 {
            0 => ["strategy: append", "strategy: replace, business_key: [a], unknown_member: true"][case / 6 % 2]
                .to_owned(),
            1 => "source: { system: erp, exclude_columns: [note, s1, s2, gone] }, strategy: timeline".to_owned(),
            _ => options.yaml(),
        });
        steps.extend(history.iter().enumerate().map(|(day, rows)| step(&project, day, &merge::csv(rows))));
        projects.push(project);
    }
    compare(&steps);
}
rounds!(duckdb_replays_random_histories_of_each_strategy, quick = 3, long = 12);

#[test]
fn a_replay_says_what_may_not_be_portable_and_sees_its_parents_as_they_will_be() {
    let project = Project::with_config(
        "systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    raw: { source: { system: erp, where: length(v) > 0 }, strategy: append }
    t: { logic: t.sql, strategy: scd1, business_key: [id] }",
    );
    project.write("t.sql", "SELECT id, upper(v) AS v FROM bronze.raw");
    let mut replayed = step(&project, 0, "id,v\n1,a\n");
    replayed["run"] = project.run(&["log", "t", "--format", "json"]).json()[0].clone();
    compare(&[replayed]);
    assert!(
        project
            .read("replay0/bronze.raw/replay.sql")
            .contains("source.where is your own expression, and may not be portable")
    );
    assert!(project.read("replay0/bronze.t/replay.sql").contains("--     SELECT id, upper(v)"));
}
