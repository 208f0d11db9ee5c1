//! What the commands print says what is so, to a program and to a spreadsheet.

use serde_json::json;

use crate::support::{Output, Project, SCD1, SCD2};

#[test]
fn json_tells_nan_and_infinities_from_null() {
    let project = Project::new(SCD1);
    project.load("id,f\n1,NaN\n2,inf\n3,-inf\n4,\n5,1.5\n").ok();
    let rows = project.run(&["query", "SELECT f, [f] AS l FROM t ORDER BY id", "--format", "json"]).ok().json();
    let values = [json!("NaN"), json!("Infinity"), json!("-Infinity"), json!(null), json!(1.5)];
    assert_eq!(rows, json!(values.map(|value| json!({"f": value, "l": [value]}))));
}

#[test]
fn an_error_before_any_result_is_json_too() {
    let project = Project::new("strategy: scd3");
    let run = project.apply(&[]).fails(&["scd3"]).json();
    assert_eq!((&run["error_type"], &run["tables"]), (&json!("ConfigError"), &json!([])));
    assert!(run["error_message"].as_str().unwrap().contains("`scd3` does not fit"));
    let query = project.run(&["query", "SELECT 1", "--format", "json"]).fails(&["scd3"]).json();
    assert_eq!(query["error_type"], "ConfigError");
}

#[test]
fn a_closed_standard_output_hides_no_failed_check() {
    let project = Project::new(SCD1);
    project.write("in.csv", "id\n1\n");
    project.run(&["plan", "--out", "plans"]).ok();
    project.reconfigure(SCD2);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Output::from(project.command(&["plan", "--check", "plans"]).stdout(writer).output().unwrap())
        .fails(&["out of date"]);
}

#[test]
fn the_history_of_an_scd1_key_reaches_across_a_change_of_its_type() {
    let project = Project::new(SCD1);
    project.load("id,v\n1,a\n").ok();
    project.reconfigure(&format!("{SCD1}, columns: {{ id: string }}"));
    project.load("id,v\n1,b\n01,c\nA7,d\n").ok();
    let changes = |key: &str| {
        let history = project.run(&["history", "t", "--key", key, "--format", "json"]).ok().json();
        let change = |change: &serde_json::Value| format!("{} {}", change["change"], change["columns"][0]["new"]);
        history.as_array().unwrap().iter().map(change).collect::<Vec<_>>().join(", ").replace('"', "")
    };
    assert_eq!(changes("id=1"), "inserted a, updated b");
    assert_eq!(changes("id=01"), "inserted c");
    assert_eq!(changes("id=A7"), "inserted d");
}

#[test]
fn csv_has_no_live_formula_unless_it_is_to_be_exact() {
    let project = Project::with_system("type: csv, path: =in.csv", SCD2);
    project.write("=in.csv", "id,@v,n\n1,=1+1,-5\n2,-3.5,-6\n3,-cmd,7\n");
    project.apply(&[]).ok();
    let query = ["query", "SELECT \"@v\", n FROM t ORDER BY id"];
    let csv = |arguments: &[&str], flags: &[&str]| project.run(&[arguments, &["--format", "csv"], flags].concat()).ok();
    assert_eq!(csv(&query, &["--exact"]).stdout, "@v,n\n=1+1,-5\n-3.5,-6\n-cmd,7\n");
    let escaped = "'@v,n\n'=1+1,-5\n-3.5,-6\n'-cmd,7\n";
    assert_eq!(csv(&query, &[]).says(&["3 value(s)", "--exact"]).stdout, escaped);
    assert_eq!(csv(&query, &["--escape-formulas"]).stdout, escaped);
    project.run(&[&query[..], &["--output", "out.csv", "--escape-formulas"]].concat()).ok();
    assert_eq!(project.read("out.csv"), escaped);

    project.run(&["timeline", "add", "=in.csv", "line", "--at", "1"]).ok();
    for command in [&["history", "t", "--key", "id=1"][..], &["diff", "t"], &["timeline", "snapshots", "line"]] {
        assert!(csv(command, &["--exact"]).stdout.contains(",=1+1"));
        csv(command, &[]).says(&[",'=1+1"]);
        csv(command, &["--escape-formulas"]).says(&[",'=1+1"]);
    }
    project.run(&[&query[..], &["--escape-formulas"]].concat()).fails(&["--format csv"]);
}

#[test]
fn an_output_keeps_the_mode_of_the_file_that_it_replaces() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new(SCD1);
    project.load("id\n1\n").ok();
    for (name, mode) in [("out.csv", 0o600), ("out.parquet", 0o640), ("out.xlsx", 0o664)] {
        project.write(name, "old");
        std::fs::set_permissions(project.path(name), std::fs::Permissions::from_mode(mode)).unwrap();
        project.run(&["query", "SELECT id FROM t", "--output", name]).ok();
        assert_ne!(project.read_bytes(name), b"old");
        assert_eq!(project.path(name).metadata().unwrap().permissions().mode() & 0o777, mode, "{name}");
    }
}

#[test]
fn a_tilde_is_the_home_folder() {
    let project = Project::new(SCD1);
    project.write("in.csv", "id\n1\n");
    project.write("pipeline.yaml", format!("defaults: {{ warehouse: ~/data }}\n{}", project.read("pipeline.yaml")));
    Output::from(project.command(&["apply"]).env("HOME", project.path("home")).output().unwrap()).ok();
    assert!(project.path("home/data/bronze/t/_delta_log").is_dir() && !project.path("~").exists());
}
