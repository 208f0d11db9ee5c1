//! PostgreSQL as a source.

use std::io::{Read, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::support::database::{Database, new_takes_the_primary_key, odd_names_and_queries, three_days};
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
        ("numeric", "1.50", "string", "1.50"),
        ("money", "1.50", "string", "1.50"),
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
