//! PostgreSQL as a source.

use std::io::{Read, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::support::database::{
    Database, another_database_needs_rekey, new_takes_the_primary_key, odd_names_and_queries, three_days,
};
use crate::support::{SCD1, SNAPSHOT};

#[test]
fn it_gives_new_its_primary_key() {
    new_takes_the_primary_key(&Database::postgres(&[]));
}

#[test]
fn it_has_three_days_of_changes_odd_names_and_queries() {
    three_days(&Database::postgres(&[]));
    odd_names_and_queries(&Database::postgres(&[]));
}

#[test]
fn types_stay_exact_from_a_table_and_from_a_query() {
    let id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    let columns = [
        ("smallint", "-1", "smallint", "-1"),
        ("integer", "2", "int", "2"),
        ("bigint", "9007199254740993", "bigint", "9007199254740993"),
        ("real", "0.1", "float", "0.1"),
        ("double precision", "NaN", "double", "NaN"),
        ("numeric(30,10)", "12345678901234567890.0123456789", "decimal(30,10)", "12345678901234567890.0123456789"),
        ("numeric", "1.50", "decimal(38,2)", "1.50"),
        ("money", "1.50", "decimal(38,2)", "1.50"),
        ("boolean", "t", "boolean", "true"),
        ("text", "", "string", ""),
        ("char(3)", "ä", "string", "ä  "),
        ("uuid", id, "string", id),
        ("json", r#"{"b": 1}"#, "string", r#"{"b": 1}"#),
        ("jsonb", r#"{"b":1,"a":2}"#, "string", r#"{"a": 2, "b": 1}"#),
        ("mood", "calm", "string", "calm"),
        ("bytea", r"\x6162", "binary", "ab"),
        ("date", "9999-12-31", "date", "9999-12-31"),
        ("timestamp", "2025-01-31 18:05:00.000001", "timestamp", "2025-01-31T18:05:00.000001"),
        ("timestamptz", "2025-01-31 18:00+02", "timestamptz", "2025-01-31T16:00:00Z"),
        ("time", "08:30", "string", "08:30:00"),
        ("interval", "1 day", "string", "1 day"),
        ("inet", "10.0.0.0/8", "string", "10.0.0.0/8"),
        ("integer[]", "{1,2}", "list<int>", "[1, 2]"),
        ("mood[]", "{calm}", "list<string>", "[calm]"),
    ];
    let each = |part: &dyn Fn(usize) -> String| (0..columns.len()).map(part).collect::<Vec<_>>().join(", ");
    let database = Database::postgres(&[
        "CREATE TYPE mood AS ENUM ('calm')",
        "CREATE SCHEMA sales",
        &format!("CREATE TABLE sales.t ({})", each(&|at| format!("c{at} {}", columns[at].0))),
        &format!("INSERT INTO sales.t VALUES ({})", each(&|at| format!("'{}'", columns[at].1))),
        "INSERT INTO sales.t DEFAULT VALUES",
    ]);
    database.project.write("q.sql", "SELECT * FROM sales.t;");
    for source in ["object: sales.t", "query: q.sql"] {
        database.load(&format!("source: {{ system: erp, {source} }}, strategy: replace")).ok();
        assert_eq!(database.project.types(), each(&|at| format!("c{at} ({})", columns[at].2)));
        assert_eq!(
            database.project.rows(&each(&|at| format!("CAST(c{at} AS VARCHAR) AS t{at}"))),
            [columns.map(|column| column.3).join(" | "), columns.map(|_| "NULL").join(" | ")]
        );
    }
}

#[test]
fn values_that_no_table_has_are_named_and_a_pin_keeps_them() {
    let database = Database::postgres(&[
        "CREATE TABLE t (id int, until timestamp, day date, n numeric(5,2), loose numeric)",
        "INSERT INTO t VALUES (1, 'infinity', '-infinity', 'NaN', 1.5)",
    ]);
    database.load(SCD1).fails(&["column until: the value is infinite", "column day", "column n: `nan`"]);
    database.load(&format!("{SCD1}, columns: {{ until: string, day: string, n: string, loose: 'decimal(9,2)' }}")).ok();
    assert_eq!(database.project.rows("until, day, n, loose"), ["infinity | -infinity | nan | 1.5"]);
}

#[test]
fn it_never_shows_or_stores_a_password() {
    let database = Database::postgres(&["CREATE TABLE t AS SELECT 1 AS id"]);
    let password = url::Url::parse(&database.uri).unwrap().password().unwrap().to_owned();
    let mut said = vec![database.load(SCD1).ok(), database.project.run(&["plan", "-vvv"]).ok()];
    let wrong = database.load_from(&database.uri.replace(&password, "hunter2"), SCD1);
    assert_eq!(wrong.each("attempts"), ["1"]);
    said.push(wrong.fails(&["erp: cannot connect", "password authentication failed"]));
    said.push(database.load_from(&database.uri.replace(&password, "hunter2%zz"), SCD1).fails(&["percent-encoded"]));
    said.push(database.project.run(&["log", "--format", "json"]).ok());
    let stored =
        database.project.files("warehouse").into_iter().map(|file| std::fs::read(database.project.path(file)).unwrap());
    for text in stored.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).chain([format!("{said:?}")]) {
        assert!(!text.contains(&password) && !text.contains("hunter2"), "{text}");
    }
}

/// A way to the server that ends a connection after 2 MB of answers, for as long as `cuts` are left.
fn cutting_proxy(uri: &str, cuts: Arc<AtomicUsize>) -> String {
    let (mut uri, proxy) = (url::Url::parse(uri).unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = uri.port().unwrap();
    uri.set_port(Some(proxy.local_addr().unwrap().port())).unwrap();
    std::thread::spawn(move || {
        for client in proxy.incoming() {
            let (client, server) =
                (Arc::new(client.unwrap()), Arc::new(TcpStream::connect(("127.0.0.1", port)).unwrap()));
            let (cuts, from_client, to_server) = (cuts.clone(), client.clone(), server.clone());
            std::thread::spawn(move || copy(&mut &*from_client, &mut &*to_server));
            std::thread::spawn(move || {
                let has_more = copy(&mut (&*server).take(2_000_000), &mut &*client)? == 2_000_000;
                if has_more && cuts.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() {
                    copy(&mut &*server, &mut &*client)?;
                }
                client.shutdown(Shutdown::Both).and(server.shutdown(Shutdown::Both))
            });
        }
    });
    uri.into()
}

#[test]
fn a_connection_that_is_cut_in_mid_read_is_never_a_short_extract() {
    let database = Database::postgres(&[
        "CREATE TABLE t AS SELECT id, repeat('x', 100) AS v FROM generate_series(1, 20000) AS id",
    ]);
    database.load(SNAPSHOT).ok();
    let cuts = Arc::new(AtomicUsize::new(1));
    let uri = cutting_proxy(&database.uri, cuts.clone());
    database.load_from(&uri, SNAPSHOT).counts(&[("attempts", 2), ("unchanged", 20_000), ("deleted", 0)]);
    cuts.store(usize::MAX, SeqCst);
    database.project.unchanged_by(|| database.load_from(&uri, SNAPSHOT).fails(&["the rows stopped coming"]));

    database.project.write("q.sql", "SELECT id, (1 / (15000 - id))::text AS v FROM t");
    let broken = database.load(&format!("source: {{ system: erp, query: q.sql }}, {SNAPSHOT}"));
    let broken = broken.fails(&["SourceError", "division by zero"]);
    assert_eq!(broken.each("attempts"), ["1"]);
}

/// Sets something for every later session of the database.
fn set_for_all(database: &Database, setting: &str) {
    let name = database.uri.rsplit('/').next().unwrap();
    database.change(&[&format!("ALTER DATABASE {name} SET {setting}")]);
}

#[test]
fn the_servers_styles_make_no_versions() {
    let database = Database::postgres(&[
        "CREATE TABLE t (id int, span tstzrange, wait interval, spot point, price money, name text)",
        "INSERT INTO t VALUES (1, '[2025-01-31 18:00Z,)', '1 day 2 hours', '(0.1234567890123456,2)', 1.5, 'Müller')",
    ]);
    database.load(SNAPSHOT).ok();
    for setting in [
        "TimeZone = 'Asia/Tokyo'",
        "DateStyle = German",
        "IntervalStyle = iso_8601",
        "extra_float_digits = -5",
        "client_encoding = LATIN1",
    ] {
        set_for_all(&database, setting);
    }
    database.load(SNAPSHOT).counts(&[("unchanged", 1), ("updated", 0)]);
    assert_eq!(database.project.rows("wait, name"), ["1 day 02:00:00 | Müller"]);

    database.load_with("options: { IntervalStyle: iso_8601 }", SNAPSHOT).counts(&[("updated", 1)]);
    assert_eq!(database.project.query("SELECT wait FROM t WHERE _is_current"), ["P1DT2H"]);
}

#[test]
fn text_that_is_not_utf8_is_never_committed() {
    let database = Database::postgres(&["CREATE TABLE t AS SELECT 1 AS id, 'Müller' AS name"]);
    database.load_with("options: { client_encoding: LATIN1 }", SCD1).fails(&["name", "UTF-8"]);
    database.load(SCD1).ok();
    assert_eq!(database.project.rows("name"), ["Müller"]);
}

#[test]
fn a_query_cannot_write_and_the_session_has_a_name() {
    let database = Database::postgres(&["CREATE TABLE t AS SELECT 1 AS id"]);
    let from_query = "source: { system: erp, query: q.sql }, strategy: replace";
    for sql in ["DELETE FROM t RETURNING id", "COMMIT; DELETE FROM t RETURNING id"] {
        database.project.write("q.sql", sql);
        database.load(from_query).fails(&[]);
        database.project.apply(&["--dry-run"]).fails(&[]);
    }
    database.project.write("q.sql", "SELECT id, current_setting('application_name') AS name FROM t");
    database.load(from_query).ok();
    assert_eq!(database.project.rows("id, name"), ["1 | pipetree"]);
}

#[test]
fn rows_that_a_policy_hides_are_not_deleted() {
    let role = format!("r{}", uuid::Uuid::new_v4().simple());
    let database = Database::postgres(&[
        "CREATE TABLE t AS SELECT generate_series(1, 3) AS id",
        &format!("CREATE ROLE {role} LOGIN PASSWORD 'reads'"),
        &format!("GRANT SELECT ON t TO {role}"),
    ]);
    let mut uri = url::Url::parse(&database.uri).unwrap();
    uri.set_username(&role).and(uri.set_password(Some("reads"))).unwrap();
    database.load_from(uri.as_str(), SNAPSHOT).ok();
    database.change(&["ALTER TABLE t ENABLE ROW LEVEL SECURITY", "CREATE POLICY p ON t USING (id < 3)"]);
    database
        .project
        .unchanged_by(|| database.load_from(uri.as_str(), SNAPSHOT).fails(&["row-level security", "BYPASSRLS"]));
    database.change(&[&format!("ALTER ROLE {role} BYPASSRLS")]);
    database.load_from(uri.as_str(), SNAPSHOT).counts(&[("unchanged", 3), ("deleted", 0)]);
}

#[test]
fn a_numeric_without_a_scale_is_a_number() {
    let database =
        Database::postgres(&["CREATE TABLE t (id int, n numeric)", "INSERT INTO t VALUES (1, 9.5), (2, 100)"]);
    database.load(SCD1).ok();
    assert_eq!(database.project.rows("max(n) = 100 AS is_right"), ["true"]);
    database.change(&["INSERT INTO t VALUES (3, 0.125)"]);
    database.load(SCD1).counts(&[("inserted", 1), ("unchanged", 2)]);
    assert_eq!(database.project.rows("CAST(n AS VARCHAR) AS n"), ["0.125", "100.000", "9.500"]);
}

#[test]
fn an_array_that_a_list_cannot_hold_is_refused_until_it_is_pinned() {
    for (array, said) in [("'{2025-01-31,infinity}'::date[]", "infinite"), ("'{{1,2},{3,4}}'::int[]", "dimension")] {
        let database = Database::postgres(&[&format!("CREATE TABLE t AS SELECT 1 AS id, {array} AS v")]);
        database.load(SCD1).fails(&[said]);
        database.load(&format!("{SCD1}, columns: {{ v: string }}")).ok();
        assert_eq!(database.project.rows("v"), [array.split('\'').nth(1).unwrap()]);
    }
}

#[test]
fn another_database_is_refused_until_rekey() {
    another_database_needs_rekey(&Database::postgres(&[]), &Database::postgres(&[]));
}

#[test]
fn a_server_that_never_answers_is_given_up() {
    let (database, silent) = (Database::postgres(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
    let uri = format!("postgresql://{}/d", silent.local_addr().unwrap());
    let system =
        format!("type: database, driver: '{}', uri: '{uri}', options: {{ connect_timeout: '1' }}", database.driver);
    database.project.configure(&system, SCD1);
    assert_eq!(database.project.apply(&[]).fails(&["connect"]).each("attempts"), ["3"]);
}

#[test]
fn a_stopped_run_cancels_its_query() {
    let database = Database::postgres(&[]);
    // This fails until the server has, or no longer has, the sleeping query.
    let wait_until = |is_running: bool| {
        database.change(&[&format!(
            "DO $$ BEGIN FOR attempt IN 1..600 LOOP
                 PERFORM pg_stat_clear_snapshot();
                 IF EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'
                     AND application_name = 'pipetree') = {is_running} THEN RETURN; END IF;
                 PERFORM pg_sleep(0.1);
             END LOOP; RAISE 'it has not come to that'; END $$"
        )]);
    };
    database.project.write("q.sql", "SELECT 1 AS id FROM pg_sleep(600)");
    database.configure(&database.uri, "", "source: { system: erp, query: q.sql }, strategy: replace");
    let mut run = database.project.command(&["apply"]).spawn().unwrap();
    wait_until(true);
    assert!(std::process::Command::new("kill").args(["-INT", &run.id().to_string()]).status().unwrap().success());
    wait_until(false);
    assert!(!run.wait().unwrap().success());
}
