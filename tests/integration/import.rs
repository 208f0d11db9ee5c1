//! `pipetree import`. Times are days in March 2025, unless they are spelled out.

use crate::support::{Output, Project, SCD1, SCD2, SNAPSHOT, golden, python};

/// Writes `old.csv`, in which `@5` stands for the 5th of March, and imports it into `t`.
fn import(project: &Project, csv: &str, flags: &[&str]) -> Output {
    let days = regex::Regex::new(r"@(\d+)").unwrap();
    project.write("old.csv", &*days.replace_all(csv, |found: &regex::Captures| format!("2025-03-{:0>2}", &found[1])));
    project.run(&[&["import", "t", "old.csv"], flags].concat())
}

const OWN: &str = "id,v,_valid_from,_valid_to\n";

#[test]
fn a_dbt_snapshot_keeps_its_intervals_and_loses_its_bookkeeping() {
    let table = Project::new(SNAPSHOT);
    let snapshot = "id,v,dbt_scd_id,dbt_updated_at,dbt_valid_from,dbt_valid_to,dbt_is_deleted
1,a,h1,@1,@1,@2,False\n1,b,h2,@2,@2,9999-12-31,False
2,a,h3,@1,@1,@3,False\n2,a,h4,@3,@3,@5,True\n2,b,h5,@5,@5,,False
3,a,h6,@1,@1,,False\n3,a,h7,@4,@4,,True\n";
    import(&table, snapshot, &["--from", "dbt", "--dry-run"])
        .says(&["7 read: 5 version(s) imported, 2 of them deleted"]);
    assert!(!table.path("warehouse").exists());
    import(&table, snapshot, &["--from", "dbt"]).says(&["as of 2025-03-05", "bookkeeping: dbt_scd_id, dbt_updated_at"]);
    assert_eq!(
        table.versions("t", "id, v, _is_deleted, _is_current, _source_system"),
        [
            "1 | a | false | false | erp | 1 | 2",
            "1 | b | false | true | erp | 2 | NULL",
            "2 | a | true | false | erp | 1 | 3",
            "2 | b | false | true | erp | 5 | NULL",
            "3 | a | true | false | erp | 1 | 4",
        ]
    );
    table.write("in.csv", "id,v\n1,b\n2,b\n");
    assert_eq!(table.unchanged_by(|| table.apply(&["--as-of", "2025-03-05"])).each("schema_changes"), ["[]"]);
    table.write("in.csv", "id,v\n1,c\n2,b\n");
    table.apply(&["--as-of", "2025-03-05"]).fails(&["not after the table's last run time"]);
    table.apply(&["--as-of", "2025-03-06"]).counts(&[("updated", 1)]);
    table.run(&["verify"]).ok();
    table.run(&["history", "t", "--key", "id=2"]).says(&["2025-03-03  deleted", "2025-03-05  inserted", "old.csv"]);
    assert!(table.query("SELECT operation FROM _meta.pipeline_run_log").contains(&"import".to_owned()));
}

#[test]
fn a_history_that_cannot_be_right_is_refused_with_its_rows() {
    let cases = [
        (
            "1,a,@1,@3\n1,b,@2,\n2,a,@1,\n",
            &["overlap", "id = 1, _valid_from = 2025-03-01", "_next_valid_from = 2025-03-02"][..],
        ),
        ("1,a,@1,\n1,b,@2,\n", &["open together", "_valid_to = NULL"]),
        ("1,a,@1,@2\n1,a,@1,@2\n", &["overlap"]),
        (",a,@1,\n2,a,,\n3,a,@1,\n", &["key or start is NULL", "id = NULL", "id = 2, _valid_from = NULL"]),
        ("1,a,@3,@2\n", &["end before they begin", "id = 1"]),
        ("1,a,@1,open\n", &["no date or time", "_valid_to = open"]),
        ("1,a,@1,2999-12-31\n", &["more than a day from now", "2999-12-31", "9999-12-31"]),
        ("", &["no version"]),
    ];
    let table = Project::new(SNAPSHOT);
    for (rows, texts) in cases {
        import(&table, &format!("{OWN}{rows}"), &[]).fails(texts);
    }
    import(&table, "id,dbt_valid_from,dbt_valid_to\n1,@1,\n", &[]).fails(&["no column `_valid_from`", "--from dbt"]);
    import(&table, "key,a,b\n1,@1,\n", &["--valid-from", "a", "--valid-to", "b"]).fails(&["no column `id`"]);
    import(&table, "id,a\n1,@1\n", &["--valid-from", "a", "--valid-to", "A"]).fails(&["both the start and the end"]);
    assert!(table.data_files().is_empty());
    import(&Project::new(SCD1), &format!("{OWN}1,a,@1,\n"), &[]).fails(&["only an scd2 table"]);
}

#[test]
fn a_delete_marker_is_read_in_each_usual_spelling_or_refused() {
    let snapshot = |no: &str, yes: &str| {
        format!("id,v,dbt_valid_from,dbt_valid_to,is_deleted\n1,a,@1,,{no}\n2,b,@1,@2,{no}\n2,b,@2,,{yes}\n")
    };
    let named = ["--from", "dbt", "--deleted", "is_deleted"];
    for (no, yes) in [("0", "1"), ("f", "t"), ("N", "Y")] {
        let table = Project::new(SNAPSHOT);
        import(&table, &snapshot(no, yes), &["--from", "dbt"]).fails(&["--deleted is_deleted"]);
        import(&table, &snapshot(no, "gone"), &named).fails(&["neither true nor false", "gone"]);
        import(&table, &snapshot(no, yes), &named).ok();
        assert_eq!(table.versions("t", "id, _is_deleted"), ["1 | false | 1 | NULL", "2 | true | 1 | 2"]);
    }
}

#[test]
fn a_delete_marker_that_the_return_of_its_key_has_overtaken_ends_nothing() {
    let table = Project::new(SNAPSHOT);
    let snapshot = |end: &str| {
        format!("id,v,dbt_valid_from,dbt_valid_to,dbt_is_deleted\n1,a,@1,{end},False\n1,a,@10,@9,True\n1,b,@9,,False\n")
    };
    import(&table, &snapshot("@9"), &["--valid-from", "dbt_valid_from", "--valid-to", "dbt_valid_to"])
        .fails(&["dbt_is_deleted", "--from dbt"]);
    import(&table, &snapshot("@9"), &["--from", "dbt"]).ok();
    assert_eq!(table.versions("t", "v"), ["a | 1 | 9", "b | 9 | NULL"]);

    import(&table, &snapshot("@10"), &["--from", "dbt", "--init"]).fails(&["overlap"]);
    python("repair_snapshot.py", &["docs/from-dbt.md", &table.path("").display().to_string()]).ok();
    table.run(&["import", "t", "product_snapshot.parquet", "--from", "dbt", "--init"]).ok();
    assert_eq!(table.versions("t", "v"), ["a | 1 | 10", "b | 10 | NULL"]);
}

#[test]
fn a_table_of_pipetrees_own_comes_over_as_a_delta_table() {
    let (old, new) = (Project::new(SNAPSHOT), Project::new(SNAPSHOT));
    for extract in ["id,v\n1,a\n2,a\n3,a\n", "id,v\n1,b\n2,a\n", "id,v\n1,b\n2,a\n3,c\n"] {
        old.load(extract).ok();
    }
    new.run(&["import", "t", &old.table()]).ok();
    let rows = |project: &Project| {
        project.run(&["query", "SELECT id, v, _is_deleted, _valid_from, _valid_to FROM t", "--format", "json"]).lines()
    };
    assert_eq!(rows(&new), rows(&old));
}

#[test]
fn the_sql_is_printed_and_duckdb_runs_it_to_the_same_rows() {
    let snapshot = "id,v,sk,dbt_valid_from,dbt_valid_to,dbt_is_deleted
1,a,1,2024-01-01 06:00:00,2024-03-31 02:30:00,False\n1,b,2,2024-03-31 02:30:00,2024-10-27 02:30:00,False
1,b,3,2024-10-27 02:30:00,,True\n2,a,4,2024-01-01 06:00:00,2024-01-01 06:00:00,False
2,b,5,2024-01-01 06:00:00,9999-12-31 00:00:00,False\n";
    let feed = format!("{SCD2}, surrogate_key: sk, unknown_member: true, merge: {{ valid_from: at }}");
    for (name, table, rows) in [("import", SNAPSHOT, 4), ("import_feed", &feed, 6)] {
        let project = Project::new(table);
        let flags = ["--from", "dbt", "--time-zone", "Europe/Berlin"];
        let script = import(&project, snapshot, &[&flags[..], &["--sql"]].concat()).ok().stdout;
        assert!(!project.path("warehouse").exists());
        golden(name, &script);
        let id =
            import(&project, snapshot, &[&flags[..], &["--format", "json"]].concat()).each("_execution_id").remove(0);
        assert_eq!(project.run(&["log", "--sql", &id]).ok().stdout, script);

        project.write("import.sql", script);
        let [script, file] = ["import.sql", "old.csv"].map(|name| project.path(name).display().to_string());
        python("replay_import.py", &[&script, &file, &project.table(), &id]).says(&[&format!("{rows} rows agree")]);
    }
}
