//! The SQL of each strategy and option, pinned in `snapshots/`.

use std::collections::BTreeSet;

use regex::Regex;

use crate::support::{Project, SCD1, SCD2, SNAPSHOT, golden};

pub const EXTRACT: &str = "id,name,price,seq,op\n1,Pen,1.5,1,U\n";

pub fn tables() -> Vec<(&'static str, String)> {
    let deleting = "delete_when: \"op = 'D'\"";
    let tolerant = "source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 0.5";
    let cheap = "cheap: { expect: price < 4, on_failure: quarantine }";
    let named = "named: { expect: name <> 'Old', on_failure: quarantine }";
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
        ("scd2_quarantine", format!("{SNAPSHOT}, {tolerant}, checks: {{ {cheap} }}")),
        ("scd1_checks", format!("{SCD1}, merge: {{ {deleting} }}, checks: {{ priced: {{ expect: price <> 4 }} }}")),
        ("append_quarantine", format!("strategy: append, {tolerant}, checks: {{ {cheap}, {named} }}")),
        ("timeline_checks", "strategy: timeline, checks: { cheap: { expect: price < 4, on_failure: warn } }".into()),
        ("replace", "source: { system: erp, where: price > 1, exclude_columns: [op] }, strategy: replace".into()),
        ("append", "strategy: append, business_key: [id], unknown_member: true".into()),
        ("timeline", "strategy: timeline".into()),
        ("timeline_column", "strategy: timeline, timeline: { timestamp_column: seq, system_prefix: sys_ }".into()),
    ]
}

pub fn saved_plan(project: &Project, flags: &[&str]) -> String {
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

/// Applies what is waiting, and gives the script. `-vvv` reports each text at the one place where DataFusion gets it.
#[track_caller]
fn assert_plans_what_it_prints(project: &Project, flags: &[&str]) -> String {
    let script = saved_plan(project, flags);
    let (mut printed, mut on_request) = (BTreeSet::new(), BTreeSet::new());
    for step in script.split("\nCREATE VIEW ").skip(1) {
        let (name, statement) = step.split_once(" AS\n").unwrap();
        let statement = format!("{:?}", statement.split_once(";\n").unwrap().0);
        // These run only for an extract that has duplicates, is refused, or has come late.
        if ["conflicts", "superseded", "lookalikes", "corrections"].contains(&name) {
            on_request.insert(statement);
        } else {
            printed.insert(statement);
        }
    }

    let applied = project.apply(&[flags, &["-vvv"]].concat()).ok();
    let events = applied.stderr.lines().filter(|line| line.contains("table{name=bronze.t}"));
    let executed: BTreeSet<_> =
        events.filter_map(|line| Some(line.split_once("planning sql=")?.1.to_owned())).collect();
    assert_eq!(&executed - &on_request, printed, "{script}");
    script
}

/// The same for the second run, which also stores that script.
#[track_caller]
pub fn assert_executes_what_it_prints(project: &Project) {
    let script = assert_plans_what_it_prints(project, &[]);
    assert_eq!(project.run(&["log", "--sql", "r2"]).ok().stdout, script);
}

#[test]
fn plan_prints_every_statement_of_a_redo() {
    for (vectors, has_old_files) in [(false, true), (true, true), (false, false), (true, false)] {
        let table = format!("{SNAPSHOT}, surrogate_key: sid, deletion_vectors: {vectors}");
        let project = Project::with_system("type: csv, path: 'in_{date}.csv'", &table);
        project.write("in_2025-03-01.csv", "id,v\n1,a\n2,a\n3,a\n");
        project.write("in_2025-03-02.csv", "id,v\n1,b\n2,a\n3,a\n");
        project.apply(&[]).ok();
        if !has_old_files {
            project.run(&["vacuum", "--retain", "0s"]).ok();
        }

        // The redone date keeps surrogate keys. The next one does not, and the last has another column.
        project.write("in_2025-03-02.csv", "id,v\n1,c\n2,a\n3,a\n");
        project.write("in_2025-03-03.csv", "id,v\n1,c\n2,d\n3,a\n");
        project.write("in_2025-03-04.csv", "id,v,w\n1,c,x\n2,d,x\n3,a,x\n");
        let script = assert_plans_what_it_prints(&project, &["--redo-from", "2025-03-02"]);
        assert_eq!(script.matches("CREATE VIEW changes AS").count(), 3, "{script}");
        assert_eq!(script.contains("CREATE VIEW as_it_was AS"), !has_old_files, "{script}");
        assert_eq!(project.query("SELECT v FROM t WHERE id = 1"), ["a", "c", "c"]);
    }
}

#[test]
fn plan_prints_every_statement_of_a_follower_whose_parent_is_about_to_gain_a_column() {
    let project = Project::with_config(
        "systems: { erp: { type: csv, path: 'in_{date}.csv' } }
bronze:
  tables:
    parent: { source: { system: erp }, strategy: scd2, business_key: [id] }
    t: { logic: t.sql, strategy: scd2, business_key: [id] }",
    );
    project.write("t.sql", "SELECT * FROM bronze.parent WHERE _is_current");
    project.write("in_2025-03-01.csv", "id,v\n1,a\n");
    project.apply(&[]).ok();
    project.write("in_2025-03-02.csv", "id,v\n1,b\n");
    project.write("in_2025-03-03.csv", "id,v,w\n1,b,x\n");
    let script = project.unchanged_by(|| project.run(&["plan", "--select", "parent,t"]).ok()).stdout;

    let applied = project.apply(&["-vvv"]).ok().stderr;
    let statements: BTreeSet<_> =
        applied.lines().filter_map(|line| Some(line.split_once("planning sql=")?.1)).collect();
    assert!(statements.len() > 10, "{applied}");
    let escaped = format!("{script:?}");
    for statement in statements {
        assert!(escaped.contains(&statement[1..statement.len() - 1]), "{statement}\n{script}");
    }
}

#[test]
fn plan_tells_of_a_later_extract_at_which_apply_would_stop() {
    let project = Project::with_system("type: csv, path: 'in_{date}.csv'", SNAPSHOT);
    project.write("in_2025-03-01.csv", "id,v\n1,a\n");
    project.write("in_2025-03-02.csv", "nr,v\n1,a\n");
    project.run(&["plan"]).says(&["`apply` would stop at", "in_2025-03-02.csv"]);
}

#[test]
#[ignore = "slow"]
fn the_statements_that_plan_prints_are_the_ones_that_apply_executes() {
    let mut configs = Vec::new();
    for (_, table) in tables() {
        let can_have_vectors = !table.contains("strategy: append") && !table.contains("strategy: replace");
        if can_have_vectors {
            configs.push(format!("{table}, deletion_vectors: true"));
        }
        configs.push(table);
    }
    for table in configs {
        // Every key changes here, and the run has to get past its last check.
        let project = Project::new(&table.replace("max_changed_ratio: 0.8", "max_changed_ratio: 1"));
        project.load(format!("{EXTRACT}2,Ink,2,1,U\n")).ok();
        // This extract replaces a stored row and has one to quarantine, so that every step has to run.
        project.write("in.csv", "id,name,price,seq,op\n1,Pen,2.5,2,U\n2,Ink,2,2,U\n3,Old,9,2,U\n");
        assert_executes_what_it_prints(&project);
    }
}

#[test]
fn the_plain_snapshot_plan_is_short_and_has_no_trace_of_options_that_are_off() {
    let project = Project::new(SNAPSHOT);
    project.write("in.csv", EXTRACT);
    let script = saved_plan(&project, &[]);
    // One step has no part in the table: it lists the rows that lose a tie.
    let (conflicts, merge): (Vec<_>, Vec<_>) = script.split("\n\n").partition(|step| step.contains("VIEW conflicts "));
    let merge = merge.join("\n\n");
    assert!(merge.lines().count() <= 150 && merge.matches("CREATE VIEW").count() <= 12, "{script}");
    assert!(conflicts.concat().lines().count() <= 12, "{script}");
    for word in ["'delete'", "'late'", "sequence", "scope", "surrogate", "unknown"] {
        assert!(!script.contains(word), "{word}");
    }
    // Besides the header, a column stands in the dedup's order, and on both sides of its comparison.
    assert_eq!(merge.matches("\"price\"").count(), 3);
}

#[test]
fn the_brief_names_the_outcomes_of_the_sql_in_their_order() {
    let mut briefs = String::new();
    for (name, table) in tables() {
        let project = Project::new(&table);
        project.write("in.csv", EXTRACT);
        let (script, brief) = (saved_plan(&project, &[]), project.run(&["plan", "--brief"]).ok().stdout);
        let found = |pattern: &str, text: &str| -> Vec<String> {
            Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
        };
        // The reason for a quarantined row is no outcome.
        let mut outcomes = found(r"THEN '(\w+)'", &script.replace("IS FALSE THEN", ""));
        outcomes.retain(|outcome| outcome != "unchanged");
        assert_eq!(found(r"(?m)^  (\w+): ", &brief), outcomes, "{name}");
        assert!(brief.lines().count() <= 14, "{brief}");
        briefs += &format!("# {name}\n{brief}\n");
    }
    golden("briefs", &briefs);
}

#[test]
fn the_header_says_what_happens_to_stored_rows_before_the_steps() {
    let project = Project::new(&format!("{SCD2}, unknown_member: true"));
    project.load("id,n\n1,2\n").ok();
    assert!(!saved_plan(&project, &[]).contains("In `target`"));
    project.reconfigure(&format!("{SCD2}, unknown_member: true, columns: {{ id: string, n: double }}"));
    let script = saved_plan(&project, &[]);
    assert!(script.contains("In `target`, n is converted from bigint to double."), "{script}");
    assert!(script.contains("-- 1. target: The stored rows, with the unknown member under its new key."), "{script}");
    assert!(script.contains("IS NOT DISTINCT FROM run.former_unknown_key_1) THEN run.unknown_key_1"), "{script}");
    project.apply(&[]).ok();
    let script = saved_plan(&project, &[]);
    assert!(!script.contains("In `target`") && !script.contains("unmoved"), "{script}");
}

#[test]
fn check_notices_a_plan_that_is_out_of_date() {
    let project = Project::new(SCD1);
    project.write("in.csv", EXTRACT);
    project.run(&["plan", "--check", "plans"]).fails(&["out of date"]);
    saved_plan(&project, &[]);
    project.run(&["plan", "--check", "plans"]).ok();
    project.write("in.csv", "id,name,price,seq,op,tier\n1,Pen,1.5,1,U,a\n");
    let difference = project.run(&["plan", "--check", "plans"]).fails(&["--out plans"]).stdout;
    assert!(
        difference.lines().any(|line| line.starts_with('+') && line.contains("OR (batch.\"tier\"")),
        "{difference}"
    );
    project.run(&["plan", "--explain"]).says(&["Physical plan", "HashJoinExec"]);
}
