//! The config's errors, limits, secrets and schema.

use crate::support::{Output, Project, SCD1, golden, python};

#[test]
fn all_errors_come_together_with_path_line_and_nearest_key() {
    let project = Project::with_config(
        "default: { warehouse: w }
systems:
  erp: { type: csv, path: a.csv, delimter: ';', encoding: klingon }
  lake: { type: parquet, path: b, skip_rows: 1 }
bronze:
  tables:
    a:
      source: { system: erb }
      business_key: [id, ID]
      strategy: scd2
      merge:
        snapshott: true
        delete_mode: hard
        snapshot_allow_empty: true
        max_changed_ratio: 2
        delete_when: 'true) OR (true'
    b: { source: { system: erp, where: 'id IN (SELECT 1)' }, strategy: append, merge: { snapshot: true }, columns: { x: varchar } }
    c: { logic: c.sql, strategy: scd1, depends_on: [bronze.z] }
    ../d: { strategy: timeline, unknown_member: true }
    e: { logic: e.sql, strategy: replace }
",
    );
    project.write("c.sql", "SELECT * FROM bronze.c");
    project.write("e.sql", "SELECT * FROM read_csv('/etc/hostname')");
    golden("messages_config", &project.run(&["validate"]).fails(&[]).stderr);
}

#[test]
fn oversized_configs_and_sql_are_refused() {
    let refused = |config: &str, text: &str| Project::with_config(config).run(&["validate"]).fails(&[text]);
    refused(&"#".repeat((16 << 20) + 1), "16 MiB");
    refused(&format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(20)), "aliases");
    refused(
        &(1..12).fold("a0: &a0 [x]\n".to_owned(), |text, n| {
            format!("{text}a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))
        }),
        "aliases",
    );
    refused(&"[".repeat(100_000), "nested too deeply");
    refused("a: [", "line");
    for condition in [
        format!("{}1{}", "(".repeat(500), ")".repeat(500)),
        vec!["id = 1"; 30_000].join(" OR "),
        vec!["id"; 2000].join(" OR "),
    ] {
        Project::new(&format!("{SCD1}, merge: {{ delete_when: \"{condition}\" }}"))
            .run(&["validate"])
            .fails(&["delete_when", "nested too deeply"]);
    }
}

#[test]
fn a_secret_is_never_printed_or_stored() {
    let project = Project::with_system("type: csv, path: { secret: erp-path }, delimiter: { secret: erp.mark }", SCD1);
    project.apply(&[]).fails(&["ERP_PATH"]);
    let run = |arguments: &[&str]| {
        Output::from(
            project.command(arguments).env("ERP_PATH", "hush/hush*.csv").env("ERP_MARK", "#").output().unwrap(),
        )
    };
    let mut outputs = vec![run(&["apply"]).fails(&["<secret erp-path>"])];
    project.write("hush/hush1.csv", "id#v\n1#a\n");
    outputs.extend(
        [
            &["plan"][..],
            &["apply", "--format", "json"],
            &["log"],
            &["history", "t", "--key", "id=1"],
            &["report", "--out", "warehouse/r.html"],
        ]
        .map(|a| run(a).ok()),
    );
    project.write("hush/hush2.csv", "id#v\n1");
    outputs.push(run(&["apply"]).fails(&["file 2: line 2"]));
    assert!(!format!("{outputs:?}").contains("hush"));
    assert!(
        project
            .files("warehouse")
            .iter()
            .all(|file| !String::from_utf8_lossy(&std::fs::read(project.path(file)).unwrap()).contains("hush"))
    );
    assert_eq!(project.query("SELECT count(*) FROM _meta.pipeline_run_log WHERE error_message LIKE '%hush%' OR source_files[1]['path'] LIKE '%hush%'"), ["0"]);
}

#[test]
fn anchors_and_empty_lists_work_and_paths_start_at_the_config() {
    let project = Project::empty();
    project.write(
        "conf/p.yaml",
        "defaults: { system_columns: [a], warehouse: \"../lake house #1 100%\" }
systems: { erp: { type: csv, path: \"../in/{object}.csv\" } }
bronze:
  tables:
    a: &usual { source: { system: erp, object: x }, strategy: scd1, business_key: id, tags: [], merge: { sequence_by: [], delete_mode: hard } }
    größe: { <<: *usual, table_schema: raw }",
    );
    project.write("in/x.csv", "id\n1\n");
    assert_eq!(project.apply(&["--config", "conf/p.yaml"]).ok().each("table_fqn"), ["bronze.a", "raw.größe"]);
    project.apply(&["--config", "conf/p.yaml"]).counts(&[("unchanged", 1)]);
    assert!(project.path("lake house #1 100%/raw/größe/_delta_log").exists());
}

#[test]
fn the_json_schema_accepts_the_examples_and_refuses_a_misspelt_key() {
    let project = Project::new(&format!("{SCD1}, merge: {{ snapshott: true }}"));
    project.write("schema.json", project.run(&["schema"]).ok().stdout);
    let [schema, wrong] = ["schema.json", "pipeline.yaml"].map(|name| project.path(name).display().to_string());
    let verdicts = python(
        "check_schema.py",
        &[
            &schema,
            "examples/product/pipeline.yaml",
            "examples/layers/pipeline.yaml",
            "examples/layers/tables/bronze.yaml",
            "examples/layers/tables/silver.yaml",
            "examples/layers/tables/gold.yaml",
            &wrong,
        ],
    );
    assert_eq!(verdicts.stdout, "True\n".repeat(5) + "False\n");
}
