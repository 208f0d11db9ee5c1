//! `incremental`, by the example of SQLite.

use crate::support::cursor::{self, four_rows, with_cursor};
use crate::support::database::Database;
use crate::support::{Project, SCD1, SNAPSHOT};

#[test]
fn a_cursor_reads_changes_and_sees_deletes() {
    cursor::it_reads_changes_and_sees_deletes(&Database::sqlite(&[]));
}

#[test]
fn a_full_read_counts_what_the_cursor_has_missed() {
    cursor::a_full_read_counts_what_was_missed(&Database::sqlite(&[]));
}

#[test]
fn a_restore_takes_the_mark_back() {
    cursor::a_restore_takes_the_mark_back(&Database::sqlite(&[]));
}

#[test]
#[ignore = "slow"]
fn a_cursor_copes_with_odd_times_columns_queries_and_rows() {
    cursor::a_time_in_the_future_does_not_move_the_mark(&Database::sqlite(&[]));
    cursor::new_columns_and_settings_read_all_rows(&Database::sqlite(&[]));
    cursor::a_query_gets_the_mark_or_is_wrapped(&Database::sqlite(&[]));
    cursor::a_cursor_that_is_none_changes_nothing(&Database::sqlite(&[]));
    cursor::a_bad_row_among_few_changes_is_held(&Database::sqlite(&[]));
    cursor::an_erased_key_stays_out_until_it_is_forgotten(&Database::sqlite(&[]));
}

#[test]
fn new_writes_all_tables_and_adds_later_ones() {
    cursor::new_writes_all_tables_and_adds_later_ones(&Database::sqlite(&[]), "*");
}

#[test]
fn sqlites_times_are_ordered_as_times_and_its_numbers_may_be_times() {
    let database = Database::sqlite(&[]);
    let mut sessions = four_rows(&database);
    database.load(&with_cursor("", "")).ok();
    sessions.run("UPDATE t SET v = 'A', at = '2025-01-03T23:00:00-05:00' WHERE id = 1; UPDATE t SET v = 'B', at = 'soon' WHERE id = 2");
    database.load(&with_cursor("", "")).counts(&[("rows_read", 3), ("updated", 2)]);

    sessions.run("UPDATE t SET at = CASE id WHEN 1 THEN 99999999999 ELSE 1735689600 + id * 3600 END");
    database.configure(&database.uri, "timestamp_format: epoch_seconds", &with_cursor("lookback: 1h", ""));
    database.project.apply(&["--init"]).ok();
    database.project.apply(&[]).counts(&[("rows_read", 3)]);
}

#[test]
fn duckdb_agrees_with_the_plan_of_a_cursor() {
    let database = Database::sqlite(&[]);
    let mut sessions = four_rows(&database);
    database.load(&with_cursor("", "")).ok();
    sessions.run("UPDATE t SET v = 'A', at = '2025-01-05' WHERE id = 1; DELETE FROM t WHERE id = 2");
    assert_eq!(
        database.replayed("id, v, _is_current"),
        ["1 | A | true", "1 | a | false", "2 | b | false", "3 | c | true", "4 | d | true"]
    );
    let plan = database.project.run(&["plan"]).ok().stdout;
    crate::support::golden("scd2_cursor", &plan);
}

#[test]
fn settings_that_cannot_go_with_a_cursor_or_the_log_are_refused() {
    let cursor = "system: erp, incremental: { cursor: at }";
    let log = "system: erp, replication: { publication: p }";
    for (source, table, said) in [
        (cursor.to_owned(), "strategy: append", "only scd1 and scd2"),
        (format!("{cursor}, where: at > now()"), SCD1, "reads the clock"),
        (format!("{cursor}, derive: {{ id: lower(nr) }}"), SCD1, "the key `id` is derived"),
        (cursor.replace("at", "at, keys_every: 1d"), SCD1, "add `snapshot: true`"),
        (format!("{cursor}, replication: {{ publication: p }}"), SCD1, "not both"),
        (log.to_owned(), SNAPSHOT, "the log tells each change's time"),
        (log.replace("p }", "p, slot: A-b }"), SCD1, "small letters"),
        (cursor.to_owned(), &format!("{SCD1}, freshness: {{ slot_size: 1GB }}"), "has a slot"),
    ] {
        let project = Project::with_system(
            "type: database, driver: sqlite, uri: erp.db",
            &format!("source: {{ {source} }}, {table}"),
        );
        project.run(&["validate"]).fails(&[said]);
    }
    Project::new(&format!("source: {{ {cursor} }}, {SCD1}")).run(&["validate"]).fails(&["of type database"]);
    Database::sqlite(&["CREATE TABLE t (id int)"])
        .load(&format!("source: {{ {log} }}, {SCD1}"))
        .fails(&["another database", "`incremental`"]);
}

#[test]
fn freshness_judges_by_the_newest_value_that_is_not_ahead() {
    let database = Database::sqlite(&[]);
    let mut sessions = four_rows(&database);
    sessions.run("UPDATE t SET at = '9999-12-31' WHERE id = 1");
    let table = |column: &str| format!("{SCD1}, freshness: {{ column: {column}, warn_after: 1h, error_after: 2d }}");
    database.load(&table("at")).fails(&["StaleSource", "the newest at is 2025-01-04 00:00:00 UTC"]);
    assert_eq!(database.project.rows("id").len(), 4);
    sessions.run("UPDATE t SET at = datetime('now', '-90 minutes') WHERE id = 2");
    assert_eq!(database.load(&table("at")).ok().each("warnings"), [r#"["stale"]"#]);
    assert_eq!(
        database.load_with("time_zone: America/Noronha", &table("at")).fails(&["2025-01-04"]).each("warnings"),
        [r#"["stale"]"#]
    );
    sessions.run("UPDATE t SET at = datetime('now') WHERE id = 2");
    assert_eq!(database.load(&table("at")).ok().each("warnings"), ["[]"]);
    database.load(&table("att")).fails(&["no column `att`"]);
    database.load(&table("v")).fails(&["has no date or time"]);
}

#[test]
fn new_adds_files_to_a_config_and_keeps_its_text() {
    let config = "# Ours.\r\nbronze:\r\n    tables:\r\n        t: { source: { system: erp }, strategy: replace }\r\n\r\n# Theirs.\r\nsystems:\r\n    erp: { type: csv, path: in.csv }";
    let project = Project::with_config(config);
    project.write("in.csv", "id,v\n1,a\n2,a\n");
    project.write("t.csv", "id,w\n1,b\n2,b\n");
    project.run(&["new", "--add", "in.csv", "t.csv"]).says(&["bronze.t_2: 2 row(s)"]);
    let text = project.read("pipeline.yaml");
    assert!(config.split("\r\n").all(|line| text.contains(&format!("{line}\r\n"))), "{text}");
    assert_eq!(project.apply(&[]).ok().each("table_fqn"), ["bronze.t", "bronze.t_2"]);

    let in_braces = "systems: { erp: { type: csv, path: in.csv } }\nbronze: { tables: { t: { source: { system: erp }, strategy: replace } } }\n";
    project.write("pipeline.yaml", in_braces);
    project.run(&["new", "--add", "t.csv"]).fails(&["not laid out", "without { }"]);
    assert_eq!(project.read("pipeline.yaml"), in_braces);
}
