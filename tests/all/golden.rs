//! The SQL of each strategy and option, pinned in `snapshots/`.

use std::sync::{Arc, Mutex};

use pipetree::{ApplyOptions, Event, PlanOptions};

use crate::support::{Project, SCD1, SCD2, SNAPSHOT, golden};

pub const EXTRACT: &str = "id,name,price,seq,op\n1,Pen,1.5,1,U\n";

pub fn tables() -> Vec<(&'static str, String)> {
    let deleting = "delete_when: \"op = 'D'\"";
    vec![
        ("scd1", SCD1.into()),
        ("scd1_snapshot", format!("{SCD1}, merge: {{ snapshot: true }}")),
        ("scd1_soft_deletes", format!("{SCD1}, merge: {{ sequence_by: [seq], {deleting}, ignore_columns: [op] }}")),
        (
            "scd1_hard_deletes",
            format!("{SCD1}, merge: {{ snapshot: true, {deleting}, delete_mode: hard, snapshot_allow_empty: true }}"),
        ),
        ("scd1_ignored_deletes", format!("{SCD1}, merge: {{ snapshot: true, {deleting}, delete_mode: ignore }}")),
        ("scd1_on_duplicates", format!("{SCD1}, merge: {{ sequence_by: [seq], on_duplicates: fail }}")),
        ("scd2", SCD2.into()),
        ("scd2_snapshot", SNAPSHOT.into()),
        ("scd2_late_rows", format!("{SCD2}, merge: {{ sequence_by: [seq, price], {deleting} }}")),
        ("scd2_dimension", "business_key: [id, name], strategy: scd2, surrogate_key: sk, unknown_member: true".into()),
        (
            "scd2_scope",
            format!("{SCD2}, merge: {{ snapshot: true, snapshot_scope: [op], snapshot_max_missing_ratio: 0.1 }}"),
        ),
        ("scd2_max_changed_ratio", format!("{SCD2}, merge: {{ max_changed_ratio: 0.8 }}")),
        ("replace", "source: { system: erp, where: price > 1, exclude_columns: [op] }, strategy: replace".into()),
        ("append", "strategy: append, business_key: [id], unknown_member: true".into()),
        ("timeline", "strategy: timeline".into()),
        ("timeline_column", "strategy: timeline, timeline: { timestamp_column: seq, system_prefix: sys_ }".into()),
    ]
}

fn saved_plan(project: &Project, flags: &[&str]) -> String {
    project.run(&[&["plan", "--out", "plans"], flags].concat()).ok();
    project.read("plans/bronze.t.sql")
}

#[test]
fn each_option_has_its_sql_and_the_first_load_does_not_change_it() {
    for (name, table) in tables() {
        let project = Project::new(&table);
        project.write("in.csv", EXTRACT);
        let before = saved_plan(&project, &[]);
        assert!(!project.path("warehouse").exists());
        golden(&format!("plan_{name}"), &before);
        project.apply(&[]).ok();
        assert_eq!(saved_plan(&project, &[]), before);
    }
}

#[test]
fn rekey_adds_its_check() {
    let project = Project::new(SCD1);
    project.load(EXTRACT).ok();
    project.reconfigure("business_key: [name], strategy: scd1");
    golden("plan_rekey", &saved_plan(&project, &["--rekey"]));
}

#[test]
fn the_timeline_commands_and_verify_print_their_sql() {
    let project = Project::new("strategy: timeline, timeline: { timestamp_column: seq }");
    project.load(EXTRACT).ok();
    let table = project.table();
    let commands: [(&str, &[&str]); 5] = [
        ("add_replace", &["add", "in.csv", &table, "--replace"]),
        ("snapshots", &["snapshots", &table]),
        ("query", &["query", &table, "--key", "id=1"]),
        ("query_at", &["query", &table, "--key", "id=1", "--at", "1"]),
        ("set", &["timestamps", &table, "--set", "1,2"]),
    ];
    for (name, command) in commands {
        golden(
            &format!("timeline_{name}"),
            &project.unchanged_by(|| project.run(&[&["timeline"], command, &["--sql"]].concat()).ok()).stdout,
        );
    }
    golden("verify_timeline", &project.run(&["verify", "--sql"]).ok().stdout);
    project.reconfigure(&format!("{SCD2}, surrogate_key: sk, unknown_member: true"));
    project.apply(&["--init"]).ok();
    golden("verify_scd2", &project.run(&["verify", "--sql"]).ok().stdout);
}

#[tokio::test]
async fn the_statements_that_plan_prints_are_the_ones_that_apply_executes() {
    for (_, table) in tables().into_iter().step_by(3) {
        let project = Project::new(&table);
        project.load(EXTRACT).ok();
        project.write("in.csv", "id,name,price,seq,op\n1,Pen,2.5,2,U\n");
        let printed = project.pipeline().plan(&PlanOptions::default()).await.unwrap().tables.remove(0).sql;

        let executed = Arc::new(Mutex::new(Vec::new()));
        let (mut options, record) = (ApplyOptions::default(), executed.clone());
        options.observer = Some(Arc::new(move |event| {
            if let Event::Step { name, sql, .. } = event {
                record.lock().unwrap().push(format!("CREATE VIEW {name} AS\n{sql};"));
            }
        }));
        let run = project.pipeline().apply(&options).await.unwrap();
        assert!(run.succeeded());
        let statements: Vec<_> =
            printed.split("\n\n").skip(1).map(|step| step[step.find("CREATE VIEW").unwrap()..].trim_end()).collect();
        assert_eq!(statements, *executed.lock().unwrap());
        assert_eq!(project.run(&["log", "--sql", &run.execution_id.to_string()]).ok().stdout, printed);
    }
}

#[test]
fn check_notices_a_plan_that_is_out_of_date() {
    let project = Project::new(SCD1);
    project.write("in.csv", EXTRACT);
    project.run(&["plan", "--check", "plans"]).fails(&["out of date"]);
    saved_plan(&project, &[]);
    project.run(&["plan", "--check", "plans"]).ok();
    project.write("in.csv", "id,name,price,seq,op,tier\n1,Pen,1.5,1,U,a\n");
    assert!(
        project
            .run(&["plan", "--check", "plans"])
            .fails(&["--out plans"])
            .stdout
            .contains("+                OR (batch.\"tier\"")
    );
    project.run(&["plan", "--explain"]).says(&["Physical plan", "HashJoinExec"]);
}
