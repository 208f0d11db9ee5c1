//! The tests of `incremental` that hold for each kind of database.

use super::Output;
use super::database::Database;
use super::sessions::Sessions;

const KEYED: &str = "business_key: [id], strategy: scd2, merge: { snapshot: true }";

/// A snapshot table with these further keys under `incremental` and `source`.
pub fn with_cursor(incremental: &str, source: &str) -> String {
    format!("source: {{ system: erp, incremental: {{ cursor: at, {incremental} }}, {source} }}, {KEYED}")
}

/// Four rows, one for each of the first days of 2025.
pub fn four_rows(database: &Database) -> Sessions {
    let mut sessions = database.sessions();
    sessions.run("CREATE TABLE t (id bigint, v text, at timestamptz)");
    sessions.run("INSERT INTO t VALUES (1, 'a', '2025-01-01'), (2, 'b', '2025-01-02'), (3, 'c', '2025-01-03'), (4, 'd', '2025-01-04')");
    sessions
}

impl Database {
    /// Columns of the active rows of `bronze.t`.
    #[track_caller]
    pub fn current(&self, columns: &str) -> Vec<String> {
        self.project.query(&format!("SELECT {columns} FROM bronze.t WHERE _is_current"))
    }
}

fn warnings(run: &Output) -> String {
    run.each("warnings").concat()
}

pub fn it_reads_changes_and_sees_deletes(database: &Database) {
    let mut sessions = four_rows(database);
    let table = with_cursor("", "");
    database.load(&table).counts(&[("rows_read", 4), ("inserted", 4)]);
    database.load(&table).counts(&[("rows_read", 1), ("unchanged", 1), ("deleted", 0)]);

    // A row at the very mark, one without a cursor, a delete, and an old row that the table has never had.
    sessions.run("UPDATE t SET v = 'B', at = '2025-01-04' WHERE id = 2; UPDATE t SET v = 'C', at = NULL WHERE id = 3");
    sessions.run("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (5, 'it''s', '2020-01-01')");
    let dry = database.project.unchanged_by(|| database.project.apply(&["--dry-run"]));
    let counts = [("rows_read", 4), ("updated", 2), ("inserted", 1), ("snapshot_deleted", 1)];
    dry.counts(&counts);
    let run = database.load(&table).counts(&counts);
    assert!(run.each("source_files")[0].contains("t of erp: at from 2025-01-04 00:00:00"), "{}", run.stdout);
    assert_eq!(database.current("id, v"), ["2 | B", "3 | C", "4 | d", "5 | it's"]);

    // The row that has set the mark goes, and nothing is left to read.
    sessions.run("UPDATE t SET at = '2024-01-01' WHERE id IN (2, 3); DELETE FROM t WHERE id = 4");
    database.load(&table).counts(&[("rows_read", 0), ("deleted", 1)]);

    // A second row of a key is seen beside the first, and so is its end.
    sessions.run("INSERT INTO t VALUES (2, 'twin', '2025-01-09'); UPDATE t SET at = '2025-01-10' WHERE id = 5");
    database.load(&table).counts(&[("duplicates_dropped", 1)]);
    sessions.run("DELETE FROM t WHERE v = 'twin'");
    database.load(&table).ok();
    assert_eq!(database.current("id, v"), ["2 | B", "3 | C", "5 | it's"]);

    sessions.run("DELETE FROM t WHERE id > 2");
    database.project.unchanged_by(|| database.load(&table).fails(&["2 of 3 active keys are missing"]));
    sessions.run("DELETE FROM t");
    database.project.unchanged_by(|| database.load(&table).fails(&["is empty"]));
}

pub fn a_full_read_counts_what_was_missed(database: &Database) {
    let mut sessions = four_rows(database);
    database.configure(&database.uri, "", &with_cursor("lookback: 1d, reconcile_every: 7d, keys_every: 2d", ""));
    let on = |day: u32| database.project.apply(&["--as-of", &format!("2025-02-{day:02}")]);
    on(1).ok();
    sessions.run("UPDATE t SET v = 'silent' WHERE id IN (1, 3); DELETE FROM t WHERE id = 2");
    on(2).counts(&[("rows_read", 2), ("updated", 1), ("deleted", 0)]);
    on(3).counts(&[("rows_read", 2), ("updated", 0), ("deleted", 1)]);
    sessions.run("UPDATE t SET v = 'seen', at = '2025-01-05' WHERE id = 4");
    let reconciled = on(8).counts(&[("rows_read", 3), ("updated", 2)]).says(&["had missed 1 change(s)"]);
    assert_eq!(warnings(&reconciled), r#"["missed_changes"]"#);
    assert_eq!(database.current("id, v"), ["1 | silent", "3 | silent", "4 | seen"]);
    on(9).counts(&[("rows_read", 1)]);
    assert_eq!(warnings(&database.project.apply(&["--full"]).counts(&[("rows_read", 3)])), "[]");
}

pub fn a_restore_takes_the_mark_back(database: &Database) {
    let mut sessions = four_rows(database);
    let table = with_cursor("", "");
    database.load(&table).ok();
    sessions.run(
        "UPDATE t SET v = 'A', at = '2025-01-05' WHERE id = 1; UPDATE t SET v = 'B', at = '2025-01-06' WHERE id = 2",
    );
    database.load(&table).counts(&[("updated", 2)]);
    database.project.run(&["restore", "--select", "t", "--to-run", "r1"]).ok();
    database.load(&table).counts(&[("rows_read", 3), ("updated", 2)]);
    assert_eq!(database.current("id, v"), ["1 | A", "2 | B", "3 | c", "4 | d"]);
}

pub fn a_time_in_the_future_does_not_move_the_mark(database: &Database) {
    let mut sessions = four_rows(database);
    sessions.run("UPDATE t SET at = '2999-01-01' WHERE id = 1");
    database.load(&with_cursor("", "")).ok();
    sessions.run("UPDATE t SET v = 'B', at = '2025-01-05' WHERE id = 2");
    database.load(&with_cursor("", "")).counts(&[("rows_read", 3), ("updated", 1)]);
}

pub fn new_columns_and_settings_read_all_rows(database: &Database) {
    let mut sessions = four_rows(database);
    database.load(&with_cursor("", "where: \"v <> 'a'\"")).counts(&[("inserted", 3)]);
    sessions.run("UPDATE t SET v = 'a', at = '2025-01-05' WHERE id = 2");
    database.load(&with_cursor("", "where: \"v <> 'a'\"")).counts(&[("deleted", 1), ("rows_read", 1)]);
    database.load(&with_cursor("", "")).counts(&[("inserted", 2)]).says(&["settings have changed"]);
    sessions.run("ALTER TABLE t ADD COLUMN w bigint DEFAULT 7");
    database.load(&with_cursor("", "")).counts(&[("updated", 4)]);
    database.load(&with_cursor("", "")).counts(&[("rows_read", 1)]);
    assert_eq!(database.current("id, w"), ["1 | 7", "2 | 7", "3 | 7", "4 | 7"]);
}

pub fn a_query_gets_the_mark_or_is_wrapped(database: &Database) {
    let mut sessions = four_rows(database);
    let table = with_cursor("", "query: q.sql").replace("scd2", "scd1") + ", rename: { nr: id }";
    let queries = [
        "SELECT id AS nr, v, at FROM t -- :cursor",
        "SELECT id AS nr, v, at FROM t WHERE at >= :cursor AND ':cursor' <> v;",
    ];
    for (round, sql) in queries.into_iter().enumerate() {
        database.project.write("q.sql", sql);
        database.load(&table).counts(&[("rows_read", 4)]);
        sessions.run(&format!("UPDATE t SET v = 'new{round}', at = '2025-02-0{}' WHERE id = 4", round + 1));
        sessions.run(&format!("UPDATE t SET id = id + 10 WHERE id = {}", round + 1));
        database.load(&table).counts(&[("rows_read", 2), ("updated", 1), ("inserted", 1), ("deleted", 1)]);
        assert_eq!(
            database.project.query("SELECT id, v FROM t WHERE NOT _is_deleted"),
            sessions.rows("SELECT id, v FROM t")
        );
    }
}

pub fn a_cursor_that_is_none_changes_nothing(database: &Database) {
    four_rows(database);
    database.load(&with_cursor("", "")).ok();
    for (table, said) in [
        (with_cursor("", "").replace("cursor: at", "cursor: att"), "no column `att`, which `cursor` names"),
        (with_cursor("", "").replace("cursor: at", "cursor: v"), "the cursor v is text, and not a time or a number"),
        (with_cursor("lookback: 5", ""), "is a time, and `lookback` a number"),
        (with_cursor("lookback: 1h", "").replace("cursor: at", "cursor: id"), "is a number, and `lookback` a time"),
    ] {
        database.project.unchanged_by(|| database.load(&table).fails(&[said, "help: "]));
    }
}

pub fn a_bad_row_among_few_changes_is_held(database: &Database) {
    let mut sessions = four_rows(database);
    let checks = "checks: { known: { expect: \"v <> 'bad'\", on_failure: quarantine } }, max_quarantined_ratio: 0.3";
    let table = format!("{}, {checks}", with_cursor("", ""));
    database.load(&table).ok();
    sessions.run("UPDATE t SET v = 'bad', at = '2025-01-05' WHERE id = 4");
    database.load(&table).counts(&[("rows_read", 1), ("quarantined", 1), ("deleted", 0)]);
    assert_eq!(database.current("id, v"), ["1 | a", "2 | b", "3 | c", "4 | d"]);
}

pub fn an_erased_key_stays_out_until_it_is_forgotten(database: &Database) {
    four_rows(database).run("UPDATE t SET v = 'secret' WHERE id = 1");
    let table = with_cursor("", "") + ", deletion_vectors: true";
    database.load(&table).ok();
    database.project.run(&["erase", "t", "--key", "id=1"]).ok();
    database.load(&table).counts(&[("inserted", 0), ("deleted", 0)]);
    database.project.has_no_trace_of("secret");
    database.project.run(&["vacuum", "--retain", "0s"]).ok();
    database.project.run(&["erase", "t", "--key", "id=1", "--forget"]).ok();
    database.load(&table).counts(&[("inserted", 1)]);
}

pub fn new_writes_all_tables_and_adds_later_ones(database: &Database, pattern: &str) {
    let mut sessions = database.sessions();
    sessions.run("CREATE TABLE a (id int PRIMARY KEY, updated_at timestamptz); INSERT INTO a VALUES (1, '2025-01-01'), (2, '2025-01-02')");
    sessions.run(r#"CREATE TABLE "b.c" (x int, y int, PRIMARY KEY (y, x)); INSERT INTO "b.c" VALUES (1, 1)"#);
    let project = &database.project;
    let run = |arguments: &[&str]| Output::from(project.command(arguments).env("ERP", &database.uri).output().unwrap());
    let new = |more: &[&str]| run(&[&["new", pattern, "--driver", &database.driver, "--secret", "erp"], more].concat());
    new(&[]).says(&["bronze.a: 2 row(s)", "with the key id", "with the key y, x"]);
    let first = project.read("pipeline.yaml");

    sessions.run("CREATE TABLE d (id int PRIMARY KEY); INSERT INTO d VALUES (1)");
    new(&[]).fails(&["--add"]);
    assert!(!new(&["--add"]).says(&["bronze.d: 1 row(s)"]).stdout.contains("bronze.a"));
    new(&["--add"]).says(&["reads all of these already"]);
    let extended = project.read("pipeline.yaml");
    assert!(extended.starts_with(&first) && extended.matches("type: database").count() == 1, "{extended}");

    // The proposed line takes the place of the next one.
    let proposal = regex::Regex::new(r"# (source: .*incremental: \{ cursor: updated_at.*\n).*\n").unwrap();
    project.write("pipeline.yaml", proposal.replace(&extended, "$1").as_bytes());
    assert_eq!(run(&["apply", "--format", "json"]).ok().each("rows_read"), ["2", "1", "1"]);
    assert_eq!(run(&["apply", "--format", "json"]).ok().each("rows_read"), ["1", "1", "1"]);
}
