//! `erase`: what goes, what stays, and that it stays gone. Each value that must go begins with `zz`.

use crate::support::files::keys;
use crate::support::{Output, Project, SCD1, SCD2, SNAPSHOT, golden};

const FIRST: &str = "id,mail,city\n1,a,Bonn\n42,zz-old,Oslo\n";
const SECOND: &str = "id,mail,city\n1,b,Bonn\n42,zz-new,Rome\n";

fn with_two_days(table: &str) -> Project {
    let project = Project::new(table);
    project.load(FIRST).ok();
    project.load(SECOND).ok();
    project
}

fn erase(project: &Project, flags: &[&str]) -> Output {
    project.run(&[&["erase", "t"], flags].concat())
}

#[test]
fn a_key_leaves_no_trace_and_the_rest_of_the_history_stays() {
    let project = with_two_days(&format!("{SNAPSHOT}, surrogate_key: sk, unknown_member: true"));
    let others = project.query("SELECT * FROM t WHERE id <> 42");
    assert!(project.traces_of("zz-old").iter().any(|file| file.contains("_delta_log")));

    erase(&project, &["--key", "id=42"]).says(&[
        "2 row(s) removed",
        "erased: every row of 1 key(s), by id",
        "no run so far can be replayed",
        "not erased: its sources, in.csv",
    ]);
    project.has_no_trace_of("zz");
    assert_eq!(project.rows("*"), others);
    project.run(&["verify"]).ok();

    project.run(&["history", "t", "--key", "id=1"]).says(&["mail: a → b", &project.id(2).to_string()]);
    project.run(&["history", "t", "--key", "id=42"]).says(&["erased"]);
    project.run(&["diff", "t"]).says(&["mail: a → b"]);
    assert_eq!(project.query_with("SELECT mail FROM t WHERE id > 0", &["--after-run", "r1"]), ["a"]);
    project.run(&["log", "--sql", "r1"]).says(&["CREATE VIEW changes AS"]);
    assert_eq!(
        project.query("SELECT operation, deleted FROM _meta.pipeline_run_log"),
        ["apply | 0", "apply | 0", "erase | 2"]
    );
}

#[test]
fn a_key_stays_erased_through_a_redo_and_an_import() {
    let project = Project::with_system("type: csv, path: \"in_{date}.csv\"", &format!("{SNAPSHOT}, surrogate_key: sk"));
    project.write("in_2025-01-01.csv", FIRST);
    project.write("in_2025-01-02.csv", SECOND);
    project.apply(&[]).ok();
    erase(&project, &["--key", "id=42"]).ok();
    for date in ["2025-01-02", "2025-01-01"] {
        project.apply(&["--redo-from", date]).ok();
        assert_eq!(project.rows("sk, mail"), ["1 | a", "3 | b"]);
    }

    project.write("old.csv", "id,mail,city,_valid_from,_valid_to\n1,a,Bonn,2024-01-01,\n42,zz-old,Oslo,2024-01-01,\n");
    project.run(&["import", "t", "old.csv", "--init"]).says(&["1 version(s) imported", "1 row(s) have an erased key"]);
    project.has_no_trace_of("zz");
}

#[test]
#[ignore = "slow"]
fn each_strategy_loses_rows_or_columns_and_takes_the_same_extract_again() {
    for (table, left) in [
        (SCD1, vec!["1 | b | Bonn", "42 | NULL | Rome"]),
        (SCD2, vec!["1 | a | Bonn", "1 | b | Bonn", "42 | NULL | Oslo", "42 | NULL | Rome"]),
        ("strategy: replace", vec!["1 | b | Bonn", "42 | NULL | Rome"]),
        ("strategy: timeline", vec!["1 | a | Bonn", "1 | b | Bonn", "42 | NULL | Oslo", "42 | NULL | Rome"]),
    ] {
        let project = with_two_days(table);
        erase(&project, &["--key", "id=42", "--columns", "MAIL"]).says(&["erased: mail of 1 key(s), by id"]);
        project.apply(&[]).counts(&[("updated", 0), ("deleted", 0)]);
        assert_eq!(project.rows("id, mail, city"), left, "{table}");
        project.has_no_trace_of("zz");

        erase(&project, &["--key", "id=42"]).ok();
        project.apply(&[]).ok();
        assert_eq!(project.query("SELECT DISTINCT id FROM t"), ["1"], "{table}");
        project.has_no_trace_of("Rome");
        project.run(&["verify"]).ok();
    }
}

#[test]
fn nested_columns_and_awkward_names_are_erased() {
    let project = Project::with_system("type: json, path: in.json", SCD2);
    let row = |id, text| {
        format!(
            r#"{{"id": {id}, "tags": ["{text}"], "home": {{"street": "{text}"}}, "_rule_1": "{text}", "key_1": 1, "erased": 2}}"#
        )
    };
    project.write("in.json", format!("[{}, {}]", row(1, "a"), row(42, "zz")));
    project.apply(&[]).ok();
    erase(&project, &["--key", "id=42", "--columns", "tags,home,_rule_1"]).ok();
    project.apply(&[]).counts(&[("unchanged", 2)]);
    assert_eq!(
        project.rows("id, tags, home, _rule_1"),
        [r#"1 | ["a"] | {"street":"a"} | a"#, "42 | NULL | NULL | NULL"]
    );
    project.has_no_trace_of("zz");
}

#[test]
fn rows_behind_deletion_vectors_go_although_the_key_has_no_row_left() {
    let project =
        Project::new(&format!("{SCD1}, deletion_vectors: true, merge: {{ snapshot: true, delete_mode: hard }}"));
    let value = |id| if id == 42 { "mzz".to_owned() } else { format!("{}{id}", ["a", "z"][id % 2]) };
    project.load(keys(1..100, value)).ok();
    project.load(keys((1..100).filter(|id| *id != 42), value)).counts(&[("deleted", 1)]);
    project.run(&["vacuum", "--retain", "0s"]).ok();
    assert_eq!(project.traces_of("mzz").len(), 1);

    erase(&project, &["--key", "id=42"]).says(&["0 row(s) removed", "erased: every row of 1 key(s)"]);
    project.has_no_trace_of("mzz");
    project.load(keys(1..100, value)).counts(&[("unchanged", 98), ("inserted", 0)]);
}

#[test]
fn a_value_that_a_note_quotes_goes_from_the_commit_and_the_run_log() {
    let project = Project::new(SCD1);
    project.load(keys(1..200, |id| if id == 42 { "zz`odd".into() } else { id.to_string() })).says(&["zz`odd"]);
    erase(&project, &["--key", "id=42"]).ok();
    project.has_no_trace_of("zz");
    project.run(&["log"]).says(&["v is kept as text, as 1 of its values are not numbers: `[…]`; if they are faults"]);
}

#[test]
#[ignore = "slow"]
fn dependents_are_erased_on_request_and_refuse_the_erasure_otherwise() {
    let project = Project::with_config(
        "defaults: { follow_dates: true }
systems: { erp: { type: csv, path: \"in_{date}.csv\" } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
    d: { logic: d.sql, business_key: [id], strategy: scd2, surrogate_key: sk }
    visits: { logic: visits.sql, business_key: [city], strategy: scd1 }
    total: { logic: total.sql, strategy: replace }",
    );
    project.write("d.sql", "SELECT id, mail, city FROM bronze.t WHERE _is_current");
    project.write("visits.sql", "SELECT city, id FROM bronze.d WHERE _is_current");
    project.write("total.sql", "SELECT count(*) AS people FROM all_versions(bronze.d)");
    project.write("in_2025-01-01.csv", FIRST);
    project.write("in_2025-01-02.csv", SECOND);
    project.apply(&[]).ok();

    let columns = ["--key", "id=42", "--columns", "mail"];
    project.leaves_alone("t", || erase(&project, &columns).fails(&["bronze.d: mail, by id", "--with-dependents"]));
    let erased = erase(&project, &[&columns[..], &["--with-dependents"]].concat()).says(&["bronze.d: succeeded"]);
    assert!(!erased.stdout.contains("bronze.visits") && !erased.stdout.contains("bronze.total"), "{}", erased.stdout);
    project.has_no_trace_of("zz");

    // No table redoes a date, and each goes on with the next.
    project.leaves_alone("d", || project.apply(&[]).ok());
    project.write("in_2025-01-03.csv", "id,mail,city\n1,b,Bonn\n42,zz-last,Riga\n");
    assert_eq!(project.apply(&[]).ok().each("operation"), ["apply"; 4]);
    assert_eq!(
        project.query("SELECT sk, mail, city FROM d WHERE id = 42"),
        ["2 | NULL | Oslo", "4 | NULL | Rome", "5 | NULL | Riga"]
    );

    // The city is the key of `visits`, so it cannot become NULL there.
    erase(&project, &["--key", "id=42", "--with-dependents"]).fails(&["bronze.visits: city is part of the key"]);
    erase(&project, &["--key", "id=42", "--with-dependents", "--except", "visits"]).ok();
    project.run(&["erase", "visits", "--key", "id=42"]).says(&["3 row(s) removed"]);
    project.has_no_trace_of("Riga");
    project.run(&["verify"]).ok();
}

#[test]
fn keys_come_from_a_file_and_most_of_a_table_needs_force() {
    let project = Project::new(SCD1);
    project.load(keys(1..=12, |id| format!("v{id}"))).ok();
    project.write("few.csv", "\u{feff}ID;asked_on\r\n3;2025-01-01\r\n3;2025-01-02\r\n77;2025-01-02\r\n");
    project.unchanged_by(|| {
        erase(&project, &["--keys", "few.csv"]).fails(&["no row has the key id = 77", "--force"]);
        erase(&project, &["--keys", "few.csv", "--force", "--dry-run"])
            .says(&["1 row(s) removed", "Nothing was written"])
    });
    project.run(&["verify"]).ok();
    erase(&project, &["--keys", "few.csv", "--force"])
        .says(&["2 key(s), by id", "1 key(s) are in no stored row, and go on the list all the same"]);
    project.load("id,v\n77,new\n").counts(&[("inserted", 0)]);

    project.write("most.csv", keys(5..=12, |_| String::new()));
    project.unchanged_by(|| erase(&project, &["--keys", "most.csv"]).fails(&["8 of the table's 11 keys", "--force"]));
    project.run(&["verify"]).ok();
    erase(&project, &["--keys", "most.csv", "--force"]).ok();
    assert_eq!(project.rows("id"), ["1", "2", "4"]);
}

#[test]
fn a_wrong_request_changes_nothing() {
    let merge = "merge: { sequence_by: [seq], valid_from: at, delete_when: \"op = 'D'\" }";
    let project = Project::new(&format!("{SCD2}, surrogate_key: sk, {merge}"));
    erase(&project, &["--key", "id=1"]).fails(&["there is no table"]);
    project.load("id,seq,at,op,mail\n1,1,2025-01-01,U,a\n").ok();
    project.write("bare.csv", "1\n2\n");
    project.write("wrong.csv", "id\n1\nx\n");
    project.write("empty.csv", "id\n");
    let files = project.files("warehouse");
    for (flags, message) in [
        ("", "no key is given, and no erasure is unfinished"),
        ("--columns mail", "no key is given"),
        ("--key id=", "--key has no value"),
        ("--key id=x", "`x` is not a value of id"),
        ("--key id=1 --key id=2", "--key names id twice"),
        ("--key mail=a", "a change feed loses whole rows only by its own key"),
        ("--key id=1 --columns id", "id is part of the key"),
        ("--key id=1 --columns seq", "seq is in sequence_by"),
        ("--key id=1 --columns at", "at is the column of valid_from"),
        ("--key id=1 --columns op", "op decides delete_when"),
        ("--key id=1 --columns sk", "sk is pipetree's own column"),
        ("--key id=1 --columns mial", "did you mean `mail`?"),
        ("--keys bare.csv", "first line names the columns"),
        ("--keys wrong.csv", "line 3"),
        ("--keys empty.csv", "empty.csv has no key"),
        ("--keys absent.csv", "matches no file"),
    ] {
        erase(&project, &flags.split_whitespace().collect::<Vec<_>>()).fails(&[message]);
    }
    assert_eq!(project.files("warehouse"), files);
}

#[test]
fn the_sql_is_printed_has_no_key_and_is_what_runs() {
    for (name, table) in
        [("scd2", "business_key: [id], strategy: scd2, unknown_member: true"), ("timeline", "strategy: timeline")]
    {
        let project = with_two_days(table);
        let flags = ["--key", "id=42", "--columns", "mail"];
        let sql = project.unchanged_by(|| erase(&project, &[&flags[..], &["--sql"]].concat()).ok().stdout);
        golden(&format!("erase_{name}"), &sql);
        let run = erase(&project, &[&flags[..], &["--format", "json"]].concat()).ok().json();
        project.run(&["log", "--sql", &run["execution_id"].to_string()]).says(&[&sql]);
    }
    let project = with_two_days(&format!("{SNAPSHOT}, checks: {{ mailed: {{ expect: mail <> '' }} }}"));
    erase(&project, &["--key", "id=42"]).ok();
    erase(&project, &["--key", "id=1", "--columns", "mail"]).ok();
    golden("plan_scd2_erased_keys", &crate::golden::saved_plan(&project, &[]));
}
