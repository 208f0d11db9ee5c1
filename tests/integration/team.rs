//! A project of several files, and what a pull request is checked with.

use std::process::Command;

use crate::support::{Output, Project, SNAPSHOT};

#[test]
fn the_example_is_checked_from_a_clone_without_data() {
    let project = Project::copy_of("examples/layers".as_ref());
    std::fs::remove_dir_all(project.path("landing")).unwrap();
    let check = || {
        let mut script = Command::new("sh");
        Output::from(
            script.arg(project.path("check")).env("PIPETREE", env!("CARGO_BIN_EXE_pipetree")).output().unwrap(),
        )
    };
    check().says(&["5 of them have been planned", "5 saved plan(s) are up to date", "3 passed, 0 failed"]);
    assert!(!project.path("warehouse").exists());

    let clean = project.read("sql/customer_clean.sql");
    project.write("sql/customer_clean.sql", clean.replace("trim(name)", "trim(nope)"));
    check().fails(&["silver.customer_clean", "nope"]);
    project.write("sql/customer_clean.sql", clean.replace("initcap", "upper"));
    check().fails(&["out of date", "--offline"]);
    project.run(&["plan", "--out", "plans", "--offline"]).ok();
    check().fails(&["a move makes a version", "- 1,Oslo,2025-03-01,2025-03-02", "+ 1,OSLO,2025-03-01,2025-03-02"]);
    project.run(&["test", "--update"]).ok();
    check().ok();
}

#[test]
fn saved_plans_need_no_secret_and_keep_what_the_config_does_to_the_columns() {
    let project = Project::with_config(
        "systems: { erp: { type: json, path: { secret: erp-path } } }
bronze:
  tables:
    t:
      source: { system: erp, exclude_columns: [mail, ssn], derive: { domain: \"split_part(mail, '@', 2)\" } }
      rename: { Town: city }
      business_key: [id]
      strategy: scd2
    d: { logic: { sql: 'SELECT domain, city, tags[1] AS tag, place.x, later.y FROM t WHERE _is_current' }, strategy: replace }",
    );
    project.write(
        "in.json",
        r#"{"id": 1, "mail": "a@b", "ssn": 7, "Town": "Oslo", "tags": ["a"], "place": {"x": 1}, "later": null}"#,
    );
    Output::from(project.command(&["plan", "--out", "plans"]).env("ERP_PATH", "in.json").output().unwrap()).ok();
    assert!(!project.read("plans/bronze.t.columns.yaml").contains("in.json"));
    project.run(&["plan", "--check", "plans"]).says(&["2 saved plan(s) are up to date"]);
    project.run(&["plan", "--out", "plans"]).fails(&["erp-path", "--offline"]);

    // The stored table's plan has the steps for an erased key, and a clone knows nothing of those.
    let with_data =
        |arguments: &[&str]| Output::from(project.command(arguments).env("ERP_PATH", "in.json").output().unwrap());
    with_data(&["apply", "--select", "t"]).ok();
    with_data(&["erase", "t", "--key", "id=1", "--force"]).ok();
    with_data(&["plan", "--out", "plans"]).ok();
    assert!(
        project.read("plans/bronze.t.sql").contains("erased")
            && !project.read("plans/bronze.t.new.sql").contains("erased")
    );
    with_data(&["plan", "--check", "plans"]).ok();
    project.run(&["plan", "--out", "plans", "--offline"]).ok();
    project.run(&["plan", "--check", "plans"]).ok();
    with_data(&["plan", "--check", "plans"]).ok();

    let config = project.read("pipeline.yaml");
    project.write("pipeline.yaml", config.replace("Town: city", "Town: town"));
    project.run(&["validate"]).fails(&["bronze.d", "city"]);
    project.write("pipeline.yaml", config.replace("system: erp,", "system: erp, object: other,"));
    project.run(&["validate"]).fails(&["no longer reads"]);
}

#[test]
fn update_fills_in_what_is_expected_and_leaves_the_rest_of_the_file() {
    let project = Project::new(SNAPSHOT);
    let story = |first: &str, second: &str, third: &str| {
        format!(
            "# Über it all.
- name: é
  steps:
    - given: {{ t: \"id,v\\n1,é\" }}
      expect:
        t:{first}
      # In between.
    - {{ given: {{ t: \"id,v\\n1,\\\"a,b\\\"\" }}, expect: {{ t:{second} }} }}   # After it.
    - expect:
        t:{third}

# The end.
"
        )
    };
    project.write("tests/s.yaml", story("", " 'v'", " |\n          id\n          7"));
    project.run(&["test"]).fails(&["has an empty `expect`", "+ \"a,b\"", "- 7"]);
    project.run(&["test", "--update"]).says(&["updated"]);
    let first =
        " |\n          id,v,_is_deleted,_valid_from,_valid_to,_is_current\n          1,é,false,2025-01-01,,true";
    assert_eq!(
        project.read("tests/s.yaml"),
        story(first, r#" "v\n\"a,b\"\né\n""#, " |\n          id\n          1\n          1")
    );
    project.run(&["test"]).says(&["1 passed"]);
}

#[test]
fn with_defer_no_file_of_the_other_warehouse_changes() {
    let project = Project::copy_of("examples/layers".as_ref());
    project.apply(&[]).ok();
    let state = || {
        let stamp = |name: &String| project.path(name).metadata().unwrap().modified().unwrap();
        project.files("warehouse").iter().map(|name| (name.clone(), stamp(name))).collect::<Vec<_>>()
    };
    let before = state();
    let own = |arguments: &[&str]| project.run(&[arguments, &["--env", "dev", "--defer", "warehouse"]].concat());
    own(&["plan", "--select", "gold"]).ok();
    own(&["apply", "--select", "dim_*", "--dry-run"]).ok();
    own(&["apply", "--select", "dim_*"]).ok();
    own(&["apply", "--select", "gold", "--redo-from", "2025-03-02"]).ok();
    let history = "SELECT customer_key, city, _valid_from, _valid_to FROM gold.dim_customer";
    assert_eq!(project.query_with(history, &["--env", "dev"]), project.query(history));
    own(&["query", "SELECT count(*) FROM silver.customer_clean"]).ok();
    project.run(&["query", "--env", "dev", "SELECT count(*) FROM silver.customer_clean"]).fails(&["no table"]);
    assert_eq!(state(), before);
    assert!(!before.is_empty());

    project.run(&["apply", "--defer", "./warehouse/"]).fails(&["would write there"]);
    project.run(&["apply", "--env", "dev", "--defer", "warehous"]).fails(&["is no warehouse"]);
    assert_eq!(state(), before);
}

#[test]
fn the_environment_comes_between_the_flag_and_the_config_and_a_secret_stays_one() {
    let project = Project::with_config(
        "vars: { A: config, B: config, C: config, FILE: { secret: erp-file }, WORD: { secret: erp-word } }
environments: { dev: { vars: { C: dev } } }
systems:
  erp: { type: csv, path: '${FILE}' }
  db: { type: database, driver: none, uri: 'x://${WORD}:${PLAIN}@host' }
bronze:
  tables:
    t: { source: { system: erp, derive: { v: \"concat_ws(' ', var('A'), var('B'), var('C'))\" } }, strategy: append }",
    );
    project.write("zz-file.csv", "id\n1\n");
    let mut command = project.command(&["apply", "--format", "json", "--var", "A=flag", "--var", "PLAIN=zz-plain"]);
    command.envs([
        ("A", "process"),
        ("B", "process"),
        ("PIPETREE_ENV", "dev"),
        ("ERP_FILE", "zz-file.csv"),
        ("ERP_WORD", "zz-word"),
    ]);
    let run = Output::from(command.output().unwrap()).ok();
    assert_eq!(run.each("flags"), [r#"["--env dev","--var A=flag","--var B=process","--var C=dev"]"#]);
    assert_eq!(project.query_with("SELECT v FROM t", &["--var", "PLAIN=x"]), ["flag process dev"]);
    assert_eq!([project.traces_of("zz-word"), project.traces_of("zz-plain")].concat(), [""; 0]);
}
