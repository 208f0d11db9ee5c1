//! `replication`: what PostgreSQL's log gives.

use crate::support::database::Database;
use crate::support::sessions::Sessions;
use crate::support::{Output, Project, SNAPSHOT};

pub const LOGGED: &str =
    "source: { system: erp, replication: { publication: history } }, business_key: [id], strategy: scd2";

/// Text that PostgreSQL cannot pack into its row. Each seed gives another.
pub fn long(seed: impl std::fmt::Display) -> String {
    format!("(SELECT string_agg(md5('{seed}' || n), '') FROM generate_series(1, 200) AS n)")
}

/// A published table with the keys 1 and 2.
pub fn two_rows() -> (Database, Sessions) {
    let database = Database::postgres(&[]);
    let mut sessions = database.sessions();
    sessions.run("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b'); CREATE PUBLICATION history FOR TABLE t");
    (database, sessions)
}

/// Each key's versions in their order, as `1 | a b gone`. `value` is SQL.
#[track_caller]
pub fn lives_in(project: &Project, table: &str, value: &str) -> Vec<String> {
    project.query(&format!(
        "SELECT id, string_agg(concat({value}, CASE WHEN _is_deleted THEN ' gone' END), ' ' ORDER BY _valid_from) AS life
         FROM {table} WHERE _valid_to IS DISTINCT FROM _valid_from GROUP BY id"
    ))
}

#[track_caller]
pub fn lives(database: &Database) -> Vec<String> {
    lives_in(&database.project, "bronze.t", "v")
}

pub fn slots(sessions: &mut Sessions) -> Vec<String> {
    sessions.rows("SELECT slot_name::text, confirmed_flush_lsn::text FROM pg_replication_slots WHERE database = current_database()")
}

#[test]
fn history_has_each_committed_change() {
    let (database, mut sessions) = two_rows();
    database.configure(&database.uri, "", LOGGED);
    database.project.run(&["plan"]).ok();
    database.project.apply(&["--dry-run"]).counts(&[("inserted", 2)]);
    assert_eq!(slots(&mut sessions), [""; 0]);
    database.load(LOGGED).counts(&[("inserted", 2)]);

    sessions.run("UPDATE t SET v = 'A' WHERE id = 1");
    sessions.run("BEGIN; UPDATE t SET v = 'never' WHERE id = 1; ROLLBACK");
    sessions.run("BEGIN; UPDATE t SET v = 'passing' WHERE id = 1; UPDATE t SET v = 'a' WHERE id = 1; COMMIT");
    sessions.run("UPDATE t SET id = 3 WHERE id = 2");
    let before = slots(&mut sessions);
    database.project.unchanged_by(|| database.project.apply(&["--dry-run"]).counts(&[("rows_read", 5)]));
    assert_eq!(slots(&mut sessions), before);
    database.load(LOGGED).counts(&[("updated", 2), ("inserted", 1), ("deleted", 1)]);
    assert_ne!(slots(&mut sessions), before);
    assert_eq!(lives(&database), ["1 | a A a", "2 | b gone", "3 | b"]);

    database.load(LOGGED).counts(&[("rows_read", 0)]);
    sessions.run("BEGIN; TRUNCATE t; INSERT INTO t VALUES (3, 'c'); COMMIT");
    database.load(LOGGED).ok();
    assert_eq!(lives(&database), ["1 | a A a gone", "2 | b gone", "3 | b c"]);
    database.project.run(&["verify"]).ok();
    database.project.run(&["log"]).says(&["its slot held back", "the log from"]);
    database.project.run(&["report", "--out", "page.html"]).ok();
    assert!(database.project.read("page.html").contains("slot last held back"));
}

#[test]
fn an_event_has_the_values_that_a_copy_has() {
    let columns = [
        ("smallint", "-1"),
        ("bigint", "9007199254740993"),
        ("real", "0.1"),
        ("real", "-Infinity"),
        ("double precision", "NaN"),
        ("double precision", "0.30000000000000004"),
        ("double precision", "1e-300"),
        ("numeric(30,10)", "-12345678901234567890.0123456789"),
        ("numeric", "1.50"),
        ("money", "-1234.50"),
        ("boolean", "t"),
        ("text", ""),
        ("text", "a\"\\\nä"),
        ("char(3)", "ä"),
        ("\"char\"", "x"),
        ("name", "n"),
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("json", r#"{"b": 1}"#),
        ("jsonb", r#"{"b":1,"a":2}"#),
        ("mood", "calm"),
        ("positive", "5"),
        ("bytea", r"\x00ff"),
        ("date", "0001-01-01"),
        ("timestamp", "9999-12-31 18:05:00.000001"),
        ("timestamptz", "1883-01-31 18:00+02"),
        ("time", "08:30"),
        ("timetz", "08:30+02"),
        ("interval", "1 day"),
        ("inet", "10.0.0.1"),
        ("inet", "::1"),
        ("cidr", "10.0.0.0/8"),
        ("bit(3)", "101"),
        ("tstzrange", "[2025-01-31 18:00Z,)"),
        ("point", "(0.1,2)"),
        ("pair", "(1,\"a b\")"),
        ("oid", "7"),
        ("xml", "<a/>"),
        ("integer[]", "[0:2]={1,NULL,2}"),
        ("text[]", r#"{"a,b","",NULL,"NULL","\\"}"#),
        ("mood[]", "{calm}"),
        ("boolean[]", "{t,f}"),
        ("real[]", "{}"),
        ("numeric[]", "{1.50,NaN}"),
        ("money[]", "{1.5}"),
        ("inet[]", "{10.0.0.1}"),
        ("bytea[]", r#"{"\\x00"}"#),
        ("char(2)[]", "{a}"),
        ("timestamptz[]", r#"{"2025-01-31 18:00+02"}"#),
        ("box[]", "{(1,1),(0,0);(2,2),(0,0)}"),
        ("jsonb[]", r#"{"{\"a\": 1}"}"#),
    ];
    let each = |part: &dyn Fn(usize) -> String| (0..columns.len()).map(part).collect::<Vec<_>>().join(", ");
    let pinned_to_text = format!("{LOGGED}, columns: {{ {} }}", each(&|at| format!("c{at}: string")));
    for table in [LOGGED, &pinned_to_text] {
        let database = Database::postgres(&[]);
        let mut sessions = database.sessions();
        sessions.run("CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TYPE pair AS (a int, b text)");
        sessions
            .run(&format!("CREATE TABLE t (id int PRIMARY KEY, {})", each(&|at| format!("c{at} {}", columns[at].0))));
        sessions.run("ALTER TABLE t REPLICA IDENTITY FULL; CREATE PUBLICATION history FOR TABLE t");
        let insert = |id: u8| {
            format!(
                "INSERT INTO t VALUES ({id}, {}); INSERT INTO t VALUES ({})",
                each(&|at| format!("'{}'", columns[at].1)),
                id + 1
            )
        };
        sessions.run(&insert(1));
        database.load(table).ok();
        sessions.run(&insert(3));
        database.load(table).counts(&[("inserted", 2)]);
        let values =
            |id: u8| database.project.query(&format!("SELECT {} FROM t WHERE id = {id}", each(&|at| format!("c{at}"))));
        assert_eq!((values(3), values(4)), (values(1), values(2)));
        database.project.apply(&["--full"]).counts(&[("rows_read", 0)]);
    }
}

#[test]
fn a_value_that_no_table_has_is_named_and_a_pin_keeps_it() {
    let database = Database::postgres(&[
        "CREATE TABLE t (id int PRIMARY KEY, until timestamp, n numeric)",
        "CREATE PUBLICATION history FOR TABLE t",
    ]);
    database.load(LOGGED).ok();
    database.change(&["INSERT INTO t VALUES (1, 'infinity', 1.5), (2, NULL, 0.125)"]);
    database.project.unchanged_by(|| {
        database.load(LOGGED).fails(&["column until: `infinity`", "until: string", "release-slot erp"])
    });
    database.load(&format!("{LOGGED}, columns: {{ until: string }}")).ok();
    assert_eq!(database.current("id, until, CAST(n AS VARCHAR) AS n"), ["1 | infinity | 1.500", "2 | NULL | 0.125"]);
}

#[test]
fn long_values_stay_also_when_their_row_gets_another_key() {
    let as_scd1 = LOGGED.replace("scd2", "scd1");
    let derived = LOGGED.replace("} },", "}, derive: { id: id + 0, v: upper(v) } },");
    for (table, active) in [(LOGGED, "_is_current"), (&as_scd1, "NOT _is_deleted"), (&derived, "_is_current")] {
        let database = Database::postgres(&[]);
        let mut sessions = database.sessions();
        sessions.run("CREATE TABLE t (id int PRIMARY KEY, n int, v text, raw bytea, numbers float8[]); CREATE PUBLICATION history FOR TABLE t");
        let numbers = "(SELECT array_agg(sqrt(n)) FROM generate_series(1, 900) AS n)";
        sessions.run(&format!(
            "INSERT INTO t SELECT id, 0, id || {0}, {0}::bytea, {numbers} FROM generate_series(1, 4) AS id",
            long(1)
        ));
        database.load(table).ok();

        sessions.run("UPDATE t SET n = 1 WHERE id = 1");
        sessions.run(
            "UPDATE t SET id = 12 WHERE id = 2; UPDATE t SET id = 22 WHERE id = 12; UPDATE t SET n = 2 WHERE id = 22",
        );
        sessions.run(&format!("UPDATE t SET v = {} WHERE id = 3", long(2)));
        sessions.run("UPDATE t SET id = 2 WHERE id = 3");
        sessions.run("UPDATE t SET id = 3 WHERE id = 4");
        assert_eq!(database.replayed(&format!("count(*) FILTER ({active} AND length(v) >= 6400) AS n")), ["4"]);
        database.load(table).ok();
        let columns = "id, n, md5(lower(v)) AS v, md5(raw) AS raw, CAST(cardinality(numbers) AS int) AS numbers";
        assert_eq!(
            database.project.query(&format!("SELECT {columns} FROM t WHERE {active}")),
            sessions.rows(&format!("SELECT {columns} FROM t"))
        );
    }
}

#[test]
fn rows_that_change_without_an_event_are_copied() {
    let (database, mut sessions) = two_rows();
    database.load(LOGGED).ok();
    sessions.run("UPDATE t SET v = 'A' WHERE id = 1");
    sessions.run("ALTER TABLE t ADD COLUMN w int DEFAULT 7");
    sessions.run("INSERT INTO t VALUES (3, 'c', 8)");
    database.load(LOGGED).says(&["added: w", "columns, files or settings have changed"]);
    assert_eq!(lives_in(&database.project, "t", "concat(v, w)"), ["1 | a A A7", "2 | b b7", "3 | c8"]);

    // A column that is gone by the time of the run is in the events from before.
    sessions.run("UPDATE t SET w = 9 WHERE id = 3");
    sessions.run("ALTER TABLE t DROP COLUMN w; ALTER TABLE t ALTER v TYPE text USING v || '!'");
    database.load(LOGGED).ok();
    assert_eq!(lives_in(&database.project, "t", "concat(v, w)"), ["1 | a A A7 A!", "2 | b b7 b!", "3 | c8 c9 c!"]);

    sessions.run("ALTER PUBLICATION history DROP TABLE t");
    sessions.run("DELETE FROM t WHERE id = 2");
    sessions.run("ALTER PUBLICATION history ADD TABLE t");
    assert_eq!(database.replayed("count(*) FILTER (_is_current) AS n"), ["3"]);
    let warnings = database.load(LOGGED).counts(&[("deleted", 1)]).each("warnings");
    assert_eq!(warnings, [r#"["drift"]"#, r#"["drift","history"]"#]);
    sessions.run("DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'z'); ALTER PUBLICATION history ADD TABLE t");
    database.load(LOGGED).says(&["has been replaced"]);
    sessions.run("INSERT INTO t VALUES (4, 'y')");
    assert_eq!(database.load(LOGGED).ok().each("inserted"), ["1"]);
    assert_eq!(database.current("id, v"), ["1 | z", "4 | y"]);
}

#[test]
fn a_partitioned_table_has_the_changes_of_its_partitions() {
    let database = Database::postgres(&[]);
    let mut sessions = database.sessions();
    sessions.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id); CREATE PUBLICATION history FOR TABLE t",
    );
    sessions.run(
        "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE high (v text, id int NOT NULL)",
    );
    sessions.run("ALTER TABLE t ATTACH PARTITION high DEFAULT; INSERT INTO t VALUES (1, 'a'), (2, 'b')");
    sessions.run(&advice(database.load(LOGGED).fails(&["each by itself"])));
    database.load(LOGGED).ok();
    sessions.run("UPDATE t SET id = 11 WHERE id = 1");
    database.load(LOGGED).ok();
    sessions.run("TRUNCATE low");
    database.load(LOGGED).ok();
    assert_eq!(lives(&database), ["1 | a gone", "11 | a", "2 | b gone"]);
}

/// The statement that an error says to run.
pub fn advice(failed: Output) -> String {
    let (_, rest) = failed.stderr.split_once(" run: ").unwrap_or_else(|| panic!("{}", failed.stderr));
    rest.split([';', '\n']).next().unwrap().to_owned()
}

#[test]
fn a_row_that_leaves_where_is_deleted_and_one_that_enters_is_whole() {
    let (database, mut sessions) = two_rows();
    sessions.run(&format!("ALTER TABLE t ADD COLUMN body text; UPDATE t SET body = {}", long(1)));
    let table = LOGGED.replace("} },", "}, where: \"v <> 'b'\" },");
    sessions.run(&advice(database.load(&table).fails(&["for source.where"])));
    database.load(&table).counts(&[("inserted", 1)]);
    sessions.run("UPDATE t SET v = 'c' WHERE id = 1");
    sessions.run("UPDATE t SET v = CASE id WHEN 1 THEN 'b' ELSE 'd' END");
    database.load(&table).ok();
    assert_eq!(lives_in(&database.project, "t", "concat(v, length(body))"), ["1 | a6400 c6400 gone", "2 | d6400"]);
    database.load(&table.replace("<> 'b'", "<> 'd'")).ok();
    assert_eq!(database.current("id, v"), ["1 | b"]);
}

#[test]
fn a_publications_own_filter_and_columns_hold_for_the_copy_too() {
    let (database, mut sessions) = two_rows();
    sessions.run("ALTER PUBLICATION history SET TABLE t (id) WHERE (id > 1)");
    database.load(LOGGED).fails(&["leaves the column v out"]);
    let table = LOGGED.replace("} },", "}, exclude_columns: [v] },");
    database.load(&table).counts(&[("inserted", 1)]);
    sessions.run("UPDATE t SET id = 5 WHERE id = 1; UPDATE t SET id = 0 WHERE id = 2");
    database.load(&table).ok();
    assert_eq!(database.current("id"), ["5"]);
}

#[test]
fn without_a_unique_index_keys_may_be_swapped_and_not_shared() {
    let (database, mut sessions) = two_rows();
    sessions.run("ALTER TABLE t DROP CONSTRAINT t_pkey");
    sessions.run(&advice(database.load(LOGGED).fails(&["has no replica identity"])));
    database.load(LOGGED).ok();
    sessions.run("UPDATE t SET id = 3 - id");
    database.load(LOGGED).says(&["no unique index"]);
    assert_eq!(lives(&database), ["1 | a b", "2 | b a"]);
    sessions.run("INSERT INTO t VALUES (1, 'twin')");
    database.load(LOGGED).fails(&["have the business_key id = 1"]);
    sessions.run("DELETE FROM t WHERE v = 'twin'");
    database.load(LOGGED).ok();
    assert_eq!(database.current("id, v"), ["1 | b", "2 | a"]);
}

#[test]
fn a_snapshot_table_goes_on_with_the_log_and_keeps_its_history() {
    let (database, mut sessions) = two_rows();
    sessions.run(&format!(
        "ALTER TABLE t ADD COLUMN body text; UPDATE t SET body = {}; INSERT INTO t VALUES (3, 'c')",
        long(1)
    ));
    database.load(SNAPSHOT).ok();
    sessions.run("UPDATE t SET v = 'B' WHERE id = 2; DELETE FROM t WHERE id = 3");
    database.load(LOGGED).fails(&["--rekey"]);
    assert_eq!(slots(&mut sessions), [""; 0]);
    database.project.apply(&["--rekey"]).ok();
    sessions.run("UPDATE t SET v = 'A' WHERE id = 1");
    database.load(LOGGED).ok();
    assert_eq!(
        lives_in(&database.project, "t", "concat(v, length(body))"),
        ["1 | a6400 A6400", "2 | b6400 B6400", "3 | c gone"]
    );
    database.project.run(&["verify"]).ok();
}

#[test]
fn a_table_leaves_the_log_and_comes_back_with_its_history_in_order() {
    let (database, mut sessions) = two_rows();
    let rekey = |table: &str| {
        database.configure(&database.uri, "", table);
        database.project.apply(&["--rekey"]).ok();
    };
    sessions.run("INSERT INTO t VALUES (3, 'c'), (4, 'd')");
    database.load(LOGGED).ok();
    sessions.run("UPDATE t SET v = 'A' WHERE id = 1; DELETE FROM t WHERE id = 3");
    database.load(LOGGED).ok();
    rekey(SNAPSHOT);
    sessions.run("UPDATE t SET v = 'x' WHERE id <= 2; INSERT INTO t VALUES (3, 'C')");
    database.load(SNAPSHOT).ok();
    sessions.run("DELETE FROM t WHERE id = 2");
    database.load(SNAPSHOT).ok();
    rekey(LOGGED);
    assert_eq!(lives(&database), ["1 | a A x", "2 | b x gone", "3 | c gone C", "4 | d"]);
    sessions.run("UPDATE t SET v = 'y'; INSERT INTO t VALUES (2, 'y')");
    database.load(LOGGED).ok();
    assert_eq!(lives(&database), ["1 | a A x y", "2 | b x gone y", "3 | c gone C y", "4 | d y"]);
    database.project.run(&["verify"]).ok();
}

#[test]
fn a_setting_that_is_refused_and_taken_back_leaves_no_row_behind() {
    let (database, mut sessions) = two_rows();
    let checked = format!("{LOGGED}, checks: {{ no_b: {{ expect: \"v <> 'B'\" }} }}");
    database.load(&checked).ok();
    sessions.run("UPDATE t SET v = 'x' WHERE id = 1");
    database.load(&checked.replace("system: erp,", "system: erp, derive: { v: upper(v) },")).fails(&["no_b"]);
    database.load(&checked).ok();
    assert_eq!(database.current("id, v"), ["1 | x", "2 | b"]);
}

#[test]
fn changes_keep_their_values_whatever_their_columns_were_called() {
    let (database, mut sessions) = two_rows();
    sessions.run("ALTER TABLE t ADD u int");
    database.load(LOGGED).ok();
    sessions.run("ALTER TABLE t RENAME v TO w; ALTER TABLE t RENAME id TO v; UPDATE t SET w = 'A' WHERE v = 1");
    sessions.run("ALTER TABLE t RENAME v TO id; ALTER TABLE t RENAME w TO v");
    database.load(LOGGED).ok();
    assert_eq!(lives(&database), ["1 | a A", "2 | b"]);

    // A column that has come and gone has its values too.
    sessions.run("ALTER TABLE t ADD w text; UPDATE t SET w = '!' WHERE id = 1; ALTER TABLE t DROP w");
    database.load(LOGGED).ok();
    assert_eq!(lives_in(&database.project, "t", "concat(v, w)"), ["1 | a A A!", "2 | b"]);

    // The key gets another name, with and without a column that goes at the same time.
    let renamed = format!("{LOGGED}, rename: {{ pk: id }}");
    sessions.run("UPDATE t SET v = 'x' WHERE id = 2; ALTER TABLE t RENAME id TO pk");
    sessions.run("UPDATE t SET v = 'y' WHERE pk = 2");
    database.project.unchanged_by(|| database.load(LOGGED).fails(&["id"]));
    database.load(&renamed).ok();
    sessions.run("UPDATE t SET v = 'z' WHERE pk = 2");
    sessions.run("ALTER TABLE t RENAME pk TO k; ALTER TABLE t DROP u; DELETE FROM t WHERE k = 2");
    database.project.unchanged_by(|| database.load(&renamed).fails(&["have no column `pk`", "`rename`"]));
    database.load(&renamed.replace("pk: id", "pk: id, k: id")).ok();
    assert_eq!(lives(&database)[1], "2 | b x y z gone");
}

#[test]
fn a_change_from_before_a_narrower_type_keeps_its_value() {
    let (database, mut sessions) = two_rows();
    sessions.run("ALTER TABLE t ADD at timestamp, ADD n numeric(9, 3)");
    database.load(LOGGED).ok();
    sessions.run("UPDATE t SET at = '2022-01-01 12:34', n = 1.234 WHERE id = 1");
    sessions.run("ALTER TABLE t ALTER at TYPE date, ALTER n TYPE numeric(9, 1)");
    database.load(LOGGED).ok();
    let lives = lives_in(&database.project, "t", "concat(v, to_char(at, '%H%M/'), n)");
    assert_eq!(lives, ["1 | a a1234/1.234 a0000/1.200", "2 | b"]);
}

#[test]
fn a_key_that_is_made_of_a_unique_column_need_not_be_unique() {
    for table in [
        LOGGED.replace("system: erp,", "system: erp, derive: { k: \"ltrim(code, '0')\" },").replace("[id]", "[k]"),
        LOGGED.replace("[id]", "[code], columns: { code: int }"),
    ] {
        let database = Database::postgres(&[
            "CREATE TABLE t (code text PRIMARY KEY); INSERT INTO t VALUES ('1'), ('01'); CREATE PUBLICATION history FOR TABLE t",
        ]);
        database.load(&table).fails(&["several rows"]);
        database.change(&["DELETE FROM t WHERE code = '01'"]);
        database.load(&table).ok();
        database.change(&["INSERT INTO t VALUES ('01')", "DELETE FROM t WHERE code = '01'"]);
        database.load(&table).ok();
        assert_eq!(database.current("code"), ["1"]);
    }
}

#[test]
fn what_happens_to_a_partition_or_a_table_while_it_is_away_is_copied() {
    let database = Database::postgres(&[
        "CREATE SCHEMA away; CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
        "CREATE TABLE part PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 'a')",
        "CREATE PUBLICATION history FOR TABLE t WITH (publish_via_partition_root = true)",
    ]);
    database.load(LOGGED).ok();
    database.change(&[
        "ALTER TABLE t DETACH PARTITION part",
        "UPDATE part SET v = 'A'",
        "ALTER TABLE t ATTACH PARTITION part DEFAULT",
    ]);
    database.load(LOGGED).ok();
    assert_eq!(lives(&database), ["1 | a A"]);

    database.change(&["DROP TABLE t; CREATE TABLE t AS SELECT 1 AS id, 'A' AS v; ALTER TABLE t ADD PRIMARY KEY (id)"]);
    database.change(&["ALTER PUBLICATION history ADD TABLES IN SCHEMA public"]);
    database.load(LOGGED).ok();
    database.change(&[
        "ALTER TABLE t SET SCHEMA away",
        "UPDATE away.t SET v = 'b'",
        "ALTER TABLE away.t SET SCHEMA public",
    ]);
    database.load(LOGGED).says(&["may lack states"]);
    assert_eq!(lives(&database), ["1 | a A b"]);
}

#[test]
fn debeziums_placeholder_is_a_value_like_any_other() {
    let (database, mut sessions) = two_rows();
    database.load(LOGGED).ok();
    sessions.run("UPDATE t SET v = '__debezium_unavailable_value' WHERE id = 1");
    database.load(LOGGED).ok();
    assert_eq!(lives(&database), ["1 | a __debezium_unavailable_value", "2 | b"]);
}

#[test]
fn a_publication_that_was_dropped_for_a_while_has_a_way_on() {
    let (database, mut sessions) = two_rows();
    database.load(LOGGED).ok();
    for statement in
        ["DROP PUBLICATION history", "UPDATE t SET v = 'A' WHERE id = 1", "CREATE PUBLICATION history FOR TABLE t"]
    {
        sessions.run(statement);
    }
    let said = database.load(LOGGED).fails(&["the publication was dropped"]).stderr;
    sessions.run(said.split("help: run ").nth(1).unwrap().split(';').next().unwrap());
    database.project.apply(&["--full"]).ok();
    assert_eq!(lives(&database), ["1 | a A", "2 | b"]);
}

#[test]
fn an_erased_key_and_an_excluded_column_stay_out() {
    let (database, mut sessions) = two_rows();
    sessions.run("ALTER TABLE t ADD COLUMN iban text DEFAULT 'DE-4711'; UPDATE t SET v = 'secret' WHERE id = 1");
    let table = LOGGED.replace("} },", "}, exclude_columns: [iban] },") + ", deletion_vectors: true";
    database.load(&table).ok();
    database.project.run(&["erase", "t", "--key", "id=1"]).ok();
    sessions.run("UPDATE t SET v = v || '!'");
    database.project.apply(&["--full"]).ok();
    database.project.run(&["vacuum", "--retain", "0s"]).ok();
    assert_eq!(lives(&database), ["2 | b b!"]);
    sessions.run("ALTER TABLE t RENAME iban TO account; UPDATE t SET v = 'c' WHERE id = 2");
    database.load(&table).fails(&["exclude_columns", "account"]);
    database.project.has_no_trace_of("secret");
    database.project.has_no_trace_of("DE-4711");
}

#[test]
fn a_renamed_label_of_an_enum_reaches_the_rows_that_have_it() {
    let by_cursor = "source: { system: erp, incremental: { cursor: n } }, business_key: [id], strategy: scd2";
    let columns = [
        ("mood", "'sad'", "v"),
        ("feeling", "'sad'", "v"),
        ("mood[]", "'{sad}'", "v[1]"),
        ("pair", "ROW('sad')", "btrim(v, '()')"),
    ];
    for (own_type, value, label) in columns {
        for table in [LOGGED, by_cursor] {
            let database = Database::postgres(&[]);
            let mut sessions = database.sessions();
            sessions.run(&format!(
                "CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN feeling AS mood; CREATE TYPE pair AS (m mood);
                CREATE TABLE t (id int PRIMARY KEY, v {own_type}, n timestamptz); CREATE PUBLICATION history FOR TABLE t;
                INSERT INTO t VALUES (1, {value}, '2020-01-01'), (2, {value}, '2020-01-02')"
            ));
            database.load(table).counts(&[("inserted", 2)]);
            assert!(!database.load(table).ok().stdout.contains("all rows"));
            sessions.run("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'");
            database.load(table).ok();
            assert_eq!(lives_in(&database.project, "bronze.t", label), ["1 | sad blue", "2 | sad blue"], "{own_type}");
        }
    }
}
