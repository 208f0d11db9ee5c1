//! The settings under which a database is read. Without them, what the server is set to would decide the rows.

use std::path::Path;
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::connection::Connection;
use super::relation::Dialect;
use crate::config::Database;
use crate::syntax::{identifier, literal};
use crate::{Error, Result};

const CONNECT_TIMEOUT: &str = "connect_timeout";
const USUAL_CONNECT_SECONDS: u64 = 15;

const READ_ONLY: &str = "default_transaction_read_only";
const POSTGRES: [(&str, &str); 9] = [
    (READ_ONLY, "on"),
    ("client_encoding", "UTF8"),
    // With this, a policy that would hide rows is an error. They would be taken for deleted.
    ("row_security", "off"),
    ("TimeZone", "UTC"),
    ("DateStyle", "ISO"),
    ("IntervalStyle", "postgres"),
    ("extra_float_digits", "3"),
    ("bytea_output", "hex"),
    // The transaction that holds a run's snapshot waits for as long as its tables are read.
    ("idle_in_transaction_session_timeout", "0"),
];

const SQLITE_MODE: &str = "mode";
const SQLITE: [(&str, &str); 1] = [("busy_timeout", "30000")];

/// What would end the path of a `file:` URI.
const IN_PATH: &AsciiSet = &CONTROLS.add(b'?').add(b'#').add(b'%');

fn option<'a>(database: &'a Database, name: &str) -> Option<&'a str> {
    database.options.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

/// Our settings and then the user's, which therefore hold. Those in `others` are for something else.
fn settings<'a>(database: &'a Database, own: &[(&'a str, &'a str)], others: &[&str]) -> Vec<(&'a str, &'a str)> {
    let given = database.options.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    own.iter().copied().chain(given.filter(|(name, _)| *name != CONNECT_TIMEOUT && !others.contains(name))).collect()
}

fn is_driver_for(database: &Database, product: &str) -> bool {
    database.driver.to_lowercase().contains(product)
}

pub fn connect_timeout(database: &Database) -> Result<Duration> {
    let Some(text) = option(database, CONNECT_TIMEOUT) else { return Ok(Duration::from_secs(USUAL_CONNECT_SECONDS)) };
    let seconds = text.parse().ok().filter(|seconds| (1..=86_400).contains(seconds));
    seconds.map(Duration::from_secs).ok_or_else(|| {
        Error::config("options.connect_timeout is not a number of seconds").with_help("write one such as 30")
    })
}

/// The options that go to the driver. Those for PostgreSQL and SQLite are set in the session instead.
pub fn driver_options(database: &Database) -> Vec<(&str, &str)> {
    let has_session = is_driver_for(database, "postgres") || is_driver_for(database, "sqlite");
    if has_session { Vec::new() } else { settings(database, &[], &[]) }
}

/// SQLite's URI is a file, whose path starts at the config's folder. It is opened read-only.
pub fn uri(database: &Database, home: &Path) -> Result<String> {
    let given = &database.uri;
    if !is_driver_for(database, "sqlite") || given.starts_with(':') || given.contains("mode=") {
        return Ok(given.clone());
    }
    let mode = option(database, SQLITE_MODE).unwrap_or("ro");
    if given.starts_with("file:") {
        return Ok(format!("{given}{}mode={mode}", if given.contains('?') { '&' } else { '?' }));
    }
    let file = std::path::absolute(home.join(given)).ok().filter(|file| file.is_file()).ok_or_else(|| {
        Error::source("`uri` names no file").with_help("check it; a path starts at the config's folder")
    })?;
    Ok(format!("file://{}?mode={mode}", utf8_percent_encode(&file.to_string_lossy(), IN_PATH)))
}

/// Whether the user has allowed a query on PostgreSQL to write.
pub fn may_write(database: &Database) -> bool {
    option(database, READ_ONLY).is_some_and(|value| ["off", "false", "no", "0"].contains(&value))
}

/// All that follows is one transaction. So the settings hold behind a pooler too, and its queries see the same rows.
pub fn begin(connection: &mut Connection, database: &Database) -> Result<()> {
    match connection.dialect {
        // A query that may write has to commit, so it gets no transaction of ours.
        Dialect::Postgres if may_write(database) => set_up_postgres(connection, database),
        Dialect::Postgres => begin_reading(connection).and_then(|()| set_up_postgres(connection, database)),
        Dialect::Sqlite => begin_sqlite(connection, database).map_err(blame_options),
        Dialect::Other { .. } => Ok(()),
    }
}

fn blame_options(error: Error) -> Error {
    if error.is_outage() { error } else { error.with_help("check the system's `options`") }
}

/// Begins a transaction on PostgreSQL. It has no snapshot before its first query.
pub fn begin_reading(connection: &mut Connection) -> Result<()> {
    connection.is_in_transaction = true;
    connection.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
}

/// The settings hold for the transaction, or else for the session.
pub fn set_up_postgres(connection: &mut Connection, database: &Database) -> Result<()> {
    let is_local = connection.is_in_transaction;
    let set = |name: &str, value: &str| format!("set_config({}, {}, {is_local})", literal(name), literal(value));
    let mut calls = vec![
        format!("CASE current_setting('application_name') WHEN '' THEN {} END", set("application_name", "pipetree")),
        // Money is stored without its decimal point, so a locale with other than two places has to stay.
        format!("CASE scale(1::money::numeric) WHEN 2 THEN {} END", set("lc_monetary", "C")),
    ];
    calls.extend(settings(database, &POSTGRES, &[]).into_iter().map(|(name, value)| set(name, value)));
    connection.run(format!("SELECT {}", calls.join(", "))).map_err(blame_options)
}

fn begin_sqlite(connection: &mut Connection, database: &Database) -> Result<()> {
    for (name, value) in settings(database, &SQLITE, &[SQLITE_MODE]) {
        connection.run(format!("PRAGMA {} = {}", identifier(name), literal(value)))?;
    }
    connection.is_in_transaction = true;
    connection.run("BEGIN")
}
