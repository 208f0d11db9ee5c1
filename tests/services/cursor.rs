//! `incremental` on PostgreSQL, and what all its tables share in a run.

use crate::support::cursor::{self, four_rows, with_cursor};
use crate::support::database::Database;
use crate::support::proxy::{self, Turn};
use crate::support::{Output, Project, SCD1, SNAPSHOT, python};

#[test]
fn it_reads_changes_sees_deletes_and_counts_what_was_missed() {
    cursor::it_reads_changes_and_sees_deletes(&Database::postgres(&[]));
    cursor::a_full_read_counts_what_was_missed(&Database::postgres(&[]));
    cursor::a_restore_takes_the_mark_back(&Database::postgres(&[]));
}

#[test]
fn it_copes_with_odd_times_columns_queries_and_rows() {
    cursor::a_time_in_the_future_does_not_move_the_mark(&Database::postgres(&[]));
    cursor::new_columns_and_settings_read_all_rows(&Database::postgres(&[]));
    cursor::a_query_gets_the_mark_or_is_wrapped(&Database::postgres(&[]));
    cursor::a_cursor_that_is_none_changes_nothing(&Database::postgres(&[]));
    cursor::a_bad_row_among_few_changes_is_held(&Database::postgres(&[]));
    cursor::an_erased_key_stays_out_until_it_is_forgotten(&Database::postgres(&[]));
}

#[test]
fn new_writes_all_tables_and_adds_later_ones() {
    cursor::new_writes_all_tables_and_adds_later_ones(&Database::postgres(&[]), "public.*");
}

#[test]
fn a_transaction_that_commits_late_is_not_missed() {
    // The type of the cursor, the value that a write gives it, and whether the reader may see when transactions began.
    let cases = [
        ("timestamptz", "now()", true),
        ("timestamptz", "now()", false),
        ("timestamp", "now() AT TIME ZONE 'America/Lima'", true),
        ("bigint", "nextval('version')", true),
    ];
    for (own_type, stamp, sees_starts) in cases {
        let database =
            Database::postgres(&[&format!("CREATE SEQUENCE version; CREATE TABLE t (id int, v text, at {own_type})")]);
        let mut sessions = database.sessions();
        sessions.run(&format!("INSERT INTO t SELECT id, 'a', {stamp} FROM generate_series(1, 3) AS id"));
        let uri = if sees_starts { database.uri.clone() } else { database.reader() };
        let table = with_cursor("", "").replace(", merge: { snapshot: true }", "");
        database.load_from(&uri, &table).ok();

        // A time is that of the transaction's start, even if it writes much later.
        let late = format!("UPDATE t SET v = 'late', at = {stamp} WHERE id = 1");
        sessions.run_in(1, "BEGIN");
        sessions.run_in(1, if own_type == "bigint" { &late } else { "SELECT 1" });
        for round in 0..2 {
            sessions.run(&format!("UPDATE t SET v = 'b{round}', at = {stamp} WHERE id = 2"));
            sessions.run("SELECT pg_sleep(1.1)");
            let run = database.load_from(&uri, &table).counts(&[("updated", 1)]);
            assert_eq!(run.stdout.contains("pg_read_all_stats"), !sees_starts);
        }
        sessions.run_in(1, if own_type == "bigint" { "SELECT 1" } else { &late });
        sessions.run_in(1, "COMMIT");
        database.load_from(&uri, &table).ok();
        assert_eq!(database.current("id, v"), ["1 | late", "2 | b1", "3 | a"], "{own_type}");

        // The mark catches up. A number's may have to wait for the transactions of other tests.
        let is_caught_up = |_| database.load_from(&uri, &table).ok().each("rows_read") == ["1"];
        assert!((0..50).any(is_caught_up), "{own_type}");
    }
}

#[test]
fn a_condition_goes_to_the_server_only_as_far_as_it_means_the_same() {
    let database = Database::postgres(&[
        "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
        "CREATE TABLE t (id int, name text COLLATE loose, code char(3), day date, ok boolean, note json)",
        "INSERT INTO t VALUES (1, 'a', 'x', '2025-01-01', true, '1'), (2, 'A', 'x', '2025-01-02', false, NULL), (3, NULL, 'xyz', NULL, NULL, 'null')",
    ]);
    for (condition, kept, fetched) in [
        ("name <> 'a'", "2", 1),
        ("NOT (name IN ('a') OR id > 2) AND id / 2 = 1", "2", 1),
        ("code <> 'x' AND day < '2025-01-02'", "1", 1),
        ("ok OR note IS NULL", "1 2", 2),
        ("id = 1 OR length(code) = 3", "1 2 3", 3),
    ] {
        let run = database.load(&format!("source: {{ system: erp, where: \"{condition}\" }}, strategy: replace")).ok();
        assert_eq!(database.project.rows("id").join(" "), kept, "{condition}");
        assert_eq!(run.json()["tables"][0]["source_files"][0]["size"], fetched, "{condition}");
    }
}

#[test]
fn rows_that_are_marked_as_deleted_are_not_fetched_again_and_again() {
    let database = Database::postgres(&[]);
    let mut sessions = four_rows(&database);
    let table = with_cursor("", "").replace("snapshot: true", "snapshot: true, delete_when: v = 'b'");
    database.load(&table).counts(&[("inserted", 3)]);
    database.load(&table).counts(&[("rows_read", 1), ("deleted", 0)]);
    sessions.run("UPDATE t SET v = CASE id WHEN 1 THEN 'b' ELSE 'back' END WHERE id <= 2");
    database.load(&table).ok();
    assert_eq!(database.current("id, v"), ["2 | back", "3 | c", "4 | d"]);
}

#[test]
fn a_key_that_the_server_spells_in_another_way_is_fetched_all_the_same() {
    let database = Database::postgres(&[
        "CREATE TABLE t (id timestamp, code uuid, at date)",
        "INSERT INTO t VALUES ('2025-01-01', gen_random_uuid(), '2025-01-01'), ('2025-01-02', gen_random_uuid(), '2025-01-02')",
    ]);
    for (key, rows_read) in [("[code]", 2), ("[id, code]", 4)] {
        database.configure(&database.uri, "", &with_cursor("", "").replace("[id]", key));
        database.project.apply(&["--init"]).ok();
        database.change(&["INSERT INTO t VALUES ('2025-01-03', gen_random_uuid(), '2020-01-01')"]);
        database.project.apply(&[]).counts(&[("inserted", 1), ("deleted", 0), ("rows_read", rows_read)]);
    }
}

/// Runs two tables one after the other, and `change` just before the second is read.
fn apply_with_change_between(database: &Database, change: &'static str) -> Output {
    let sessions = std::sync::Mutex::new(Some(database.sessions()));
    let uri = proxy::watching(&database.uri, move |sent| {
        if sent.contains("\"line\"")
            && let Some(mut sessions) = sessions.lock().unwrap().take()
        {
            sessions.run(change);
        }
        Turn::Pass
    });
    let config = format!(
        "systems: {{ erp: {{ type: database, driver: '{}', uri: '{uri}' }} }}
bronze:
  tables:
    head: {{ source: {{ system: erp }}, {SNAPSHOT} }}
    line: {{ source: {{ system: erp }}, strategy: replace, checks: {{ has_head: {{ query: orphans.sql }} }} }}",
        database.driver
    );
    database.project.write("pipeline.yaml", config);
    database
        .project
        .write("orphans.sql", "SELECT id FROM result WHERE id NOT IN (SELECT id FROM bronze.head WHERE _is_current)");
    database.project.apply(&[])
}

#[test]
fn all_tables_of_a_run_are_read_from_one_snapshot() {
    let database = Database::postgres(&["CREATE TABLE head AS SELECT 1 AS id", "CREATE TABLE line AS SELECT 1 AS id"]);
    apply_with_change_between(&database, "INSERT INTO head VALUES (2); INSERT INTO line VALUES (2)").ok();
    assert_eq!(database.project.query("SELECT id FROM line"), ["1"]);

    // In the older snapshot, a table that has been truncated and filled again would be empty.
    let run = apply_with_change_between(&database, "TRUNCATE line; INSERT INTO line VALUES (1), (2)").ok();
    assert_eq!(run.each("attempts"), ["1", "2"]);
    assert_eq!(database.project.query("SELECT id FROM line"), ["1", "2"]);
}

#[test]
fn a_read_that_takes_longer_than_the_timeout_is_given_up() {
    let database = Database::postgres(&[]);
    database.project.write("q.sql", "SELECT 1 AS id FROM pg_sleep(600)");
    let table = format!("source: {{ system: erp, query: q.sql }}, {SCD1}");
    database.load_with("timeout: 1s", &table).fails(&["longer than `timeout`, 1s"]);
}

#[test]
fn the_example_runs() {
    let mut example = std::process::Command::new("examples/postgres/run");
    example.env("PIPETREE", env!("CARGO_BIN_EXE_pipetree")).env("SHOP_DRIVER", Database::postgres(&[]).driver);
    let done = Output::from(example.output().unwrap());
    done.says(&["1 key(s) not in the source were deleted", "paid", "shipped", "dropped the slot"]);
}

#[test]
fn another_driver_has_its_entrypoint_and_gets_the_mark_as_a_parameter() {
    let project = Project::empty();
    let file = project.path("erp.duckdb").display().to_string();
    let change = |sql: &str| python("run_in_duckdb.py", &[&file, sql]).stdout;
    let libraries = change(
        "CREATE TABLE t AS SELECT id, 'a' AS v, TIMESTAMP '2025-01-01' + to_days(id::int) AS \"at\" FROM range(4) AS r(id)",
    );
    let (driver, needed) = libraries.trim().split_once('\n').unwrap();
    let apply = || {
        let mut command = project.command(&["apply", "--format", "json"]);
        Output::from(command.env("LD_PRELOAD", needed).output().unwrap())
    };
    let system = format!("type: database, driver: '{driver}', uri: '{file}'");
    project.configure(&system, &with_cursor("", ""));
    apply().fails(&["`entrypoint`"]);
    project.configure(&format!("{system}, entrypoint: duckdb_adbc_init"), &with_cursor("", ""));
    apply().counts(&[("inserted", 4)]);
    change("UPDATE t SET v = 'b', \"at\" = '2025-02-01' WHERE id = 0; DELETE FROM t WHERE id = 1");
    apply().counts(&[("rows_read", 2), ("updated", 1), ("deleted", 1)]);
    change("INSERT INTO t VALUES (9, 'old', '2000-01-01')");
    apply().counts(&[("rows_read", 4), ("inserted", 1)]).says(&["all rows were read"]);
}

#[test]
fn all_rows_are_read_once_the_name_means_another_table() {
    let database = Database::postgres(&[]);
    let mut sessions = four_rows(&database);
    let table = with_cursor("", "");
    database.load(&table).ok();
    sessions.run("CREATE SCHEMA o; CREATE TABLE o.t AS SELECT id, upper(v) AS v, at FROM t");
    database.load_with("options: { search_path: o }", &table).counts(&[("updated", 4)]);
    sessions.run("DROP TABLE o.t; ALTER TABLE t SET SCHEMA o");
    database.project.apply(&[]).counts(&[("updated", 4)]);
    assert_eq!(database.current("id, v"), ["1 | a", "2 | b", "3 | c", "4 | d"]);
}
