//! Databases, by the example of SQLite, which needs no server.

use crate::support::database::{Database, new_takes_the_primary_key, odd_names_and_queries, three_days};
use crate::support::{Output, Project, SCD1};

#[test]
fn sqlite_gives_new_its_primary_key() {
    new_takes_the_primary_key(&Database::sqlite(&[]));
}

#[test]
#[ignore = "slow"]
fn sqlite_has_three_days_of_changes_odd_names_and_queries() {
    three_days(&Database::sqlite(&[]));
    odd_names_and_queries(&Database::sqlite(&[]));
}

#[test]
fn sqlite_values_stay_exact_whatever_their_column_has_had_before() {
    let database = Database::sqlite(&[
        "CREATE TABLE t (id integer, ok boolean, price numeric(10, 2), x real, mixed, late, bytes blob, none)",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3000) INSERT INTO t (id) SELECT n FROM r",
        "INSERT INTO t VALUES (9007199254740993, true, 1.5, 0.1 + 0.2, 1.23456789012, 'NULL', X'00ff', NULL)",
        "INSERT INTO t VALUES (3001, false, 2, 2, 'a' || char(0) || 'b', '', NULL, NULL)",
    ]);
    database.load(SCD1).ok();
    assert_eq!(
        database.project.types(),
        "id (bigint), ok (boolean), price (decimal(10,2)), x (double), mixed (string), late (string), bytes (binary), none (string)"
    );
    assert_eq!(
        database.project.query("SELECT id, ok, price, x, mixed, length(late), bytes FROM t WHERE id > 3000"),
        [
            "3001 | false | 2.0 | 2.0 | a\0b | 0 | NULL",
            "9007199254740993 | true | 1.5 | 0.30000000000000004 | 1.23456789012 | 4 | 00ff"
        ]
    );
    database.change(&["UPDATE t SET x = 'many' WHERE id = 2"]);
    database.load(SCD1).fails(&["row 2, column x: `many`"]);
    database.load(&format!("{SCD1}, source: {{ system: erp, on_bad_row: quarantine }}")).counts(&[("quarantined", 1)]);
}

#[test]
fn a_driver_is_found_by_name_and_a_missing_one_says_how_to_install_it() {
    let Database { project, driver, .. } = Database::sqlite(&["CREATE TABLE t (id)", "INSERT INTO t VALUES (1)"]);
    project.configure("type: database, driver: sqlite_of_a_test, uri: erp.db", SCD1);
    project.apply(&[]).fails(&["`dbc install sqlite_of_a_test`", "`pip install adbc-driver-"]);

    project.write("drivers/sqlite_of_a_test.toml", format!("[Driver]\nshared = '{driver}'\n"));
    let run = |arguments: &[&str]| {
        let mut command = project.command(arguments);
        Output::from(
            command.env("ADBC_DRIVER_PATH", project.path("drivers")).env("ERP_URI", "erp.db").output().unwrap(),
        )
    };
    run(&["apply"]).says(&["1 inserted"]);
    run(&["new", "t", "--driver", "sqlite_of_a_test", "--secret", "erp-uri", "--config", "new.yaml"]).says(&["key id"]);
    run(&["plan", "--config", "new.yaml", "--warehouse", "other"]).says(&["id (bigint)"]);

    std::fs::remove_file(project.path("erp.db")).unwrap();
    run(&["apply"]).fails(&["`uri` names no file"]);
    assert!(!project.path("erp.db").exists());
}

#[test]
fn a_database_takes_only_its_own_keys() {
    let project = Project::with_config(
        "systems:
  lacking: { type: database, path: a, sheet: b }
  db: { type: database, driver: sqlite, uri: a.db }
  files: { type: csv, path: a.csv }
bronze:
  tables:
    a: { source: { system: db, object: a, query: q.sql }, strategy: replace, freshness: { warn_after: 1d } }
    b: { source: { system: files, query: q.sql }, strategy: replace }",
    );
    project.write("q.sql", "SELECT 1");
    project.run(&["validate"]).fails(&[
        "7 error(s)",
        "`driver` is missing",
        "`uri` is missing",
        "only a system of type excel takes this",
        "`object` or `query`, not both",
        "no extract that could be old",
        "only a system of type database takes a query",
    ]);
}
