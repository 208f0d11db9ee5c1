//! Databases, by the example of SQLite, which needs no server.

use std::io::Read;
use std::process::Stdio;

use crate::support::database::{
    Database, another_database_needs_rekey, new_takes_the_primary_key, odd_names_and_queries, three_days,
};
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
fn a_time_limit_for_connecting_must_be_seconds() {
    let Database { project, driver, .. } = Database::sqlite(&["CREATE TABLE t (id)", "INSERT INTO t VALUES (1)"]);
    let system =
        |limit| format!("type: database, driver: '{driver}', uri: erp.db, options: {{ connect_timeout: '{limit}' }}");
    project.configure(&system("1m"), SCD1);
    project.apply(&[]).fails(&["connect_timeout is not a number of seconds", "such as 30"]);
    project.configure(&system("30"), SCD1);
    project.apply(&[]).ok();
    assert_eq!(project.rows("id"), ["1"]);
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

#[test]
fn sqlite_text_that_is_not_utf8_is_never_committed() {
    let database = Database::sqlite(&["CREATE TABLE t AS SELECT 1 AS id, CAST(X'4dfc6c6c6572' AS text) AS name"]);
    database.load(SCD1).fails(&["column name", "UTF-8"]);
    database.change(&["UPDATE t SET name = 'Müller'"]);
    database.load(SCD1).ok();
    assert_eq!(database.project.rows("name"), ["Müller"]);
}

#[test]
fn sqlite_is_opened_read_only() {
    let database = Database::sqlite(&["CREATE TABLE t AS SELECT 1 AS id"]);
    database.project.write("q.sql", "DELETE FROM t RETURNING id");
    database.load("source: { system: erp, query: q.sql }, strategy: replace").fails(&[]);
    database.load(SCD1).counts(&[("inserted", 1)]);
}

#[test]
fn sqlite_waits_for_a_writer() {
    let database = Database::sqlite(&["CREATE TABLE t AS SELECT 1 AS id"]);
    let mut writer = std::process::Command::new("python3");
    let script = "import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.executescript('BEGIN EXCLUSIVE; INSERT INTO t VALUES (2)')
print('locked', flush=True)
sys.stdin.read()
connection.execute('COMMIT')";
    writer.args(["-c", script, &database.uri]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut writer = writer.spawn().unwrap();
    writer.stdout.as_mut().unwrap().read_exact(&mut [0; 6]).unwrap();

    database.configure(&database.uri, "", SCD1);
    let run = database.project.command(&["apply", "--format", "json"]).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_secs(1));
    drop(writer.stdin.take());
    assert!(writer.wait().unwrap().success());
    Output::from(run.wait_with_output().unwrap()).counts(&[("attempts", 1), ("inserted", 2)]);
}

#[test]
fn sqlite_refuses_another_file_until_rekey() {
    another_database_needs_rekey(&Database::sqlite(&[]), &Database::sqlite(&[]));
}

#[test]
fn a_retry_of_an_append_adds_nothing() {
    let database = Database::sqlite(&["CREATE TABLE t AS SELECT 1 AS id"]);
    database.load("strategy: append").ok();
    database.load("strategy: append").says(&["append_repeats"]);
    // The same file under another spelling is no other database, and a copy of it has no new rows.
    database.load_from("erp.db", "strategy: append").says(&["nothing new"]);
    std::fs::copy(&database.uri, database.project.path("moved.db")).unwrap();
    database.load_from("moved.db", "strategy: append").fails(&["--rekey"]);
    database.project.apply(&["--rekey"]).ok();
    database.project.apply(&[]).says(&["nothing new"]);
    assert_eq!(database.project.rows("id"), ["1"]);
    database.load_from("moved.db", "source: { system: erp, append_repeats: true }, strategy: append").ok();
    assert_eq!(database.project.rows("id"), ["1", "1"]);
}
