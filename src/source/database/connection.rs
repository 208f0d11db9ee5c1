//! A connection through an ADBC driver, whose errors never show the password.

use std::path::Path;
use std::sync::{Arc, mpsc};

use adbc_core::options::{InfoCode, OptionDatabase};
use adbc_core::{CancelHandle, Connection as _, Database as _, Driver as _, Statement as _};
use adbc_driver_manager::{ManagedConnection, ManagedStatement};
use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::{Field, Schema};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;

use super::driver::load_driver;
use super::relation::{Dialect, Relation, Sql};
use super::session;
use crate::config::Database;
use crate::message::{Message, message};
use crate::source::intake::foreign::validate;
use crate::types::show_value;
use crate::{Error, Result};

/// Drivers give a wrong password the same status as a server that is down. Only the second is worth trying again.
const SIGNS_OF_AN_OUTAGE: [&str; 8] =
    ["refused", "timeout", "timed out", "closed", "starting up", "shutting down", "too many", "is locked"];

pub struct Connection {
    inner: ManagedConnection,
    pub dialect: Dialect,
    /// All its queries see the same rows.
    pub is_in_transaction: bool,
    pub discretion: Discretion,
    cancel: Arc<Cancel>,
}

/// Stops a connection's query from another thread.
#[derive(Default)]
pub struct Cancel(Mutex<CancelState>);

#[derive(Default)]
struct CancelState {
    is_cancelled: bool,
    statement: Option<Box<dyn CancelHandle>>,
}

/// A read that is given up would otherwise leave its query running on the server.
pub struct CancelOnDrop(pub Arc<Cancel>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.is_cancelled = true;
        if let Some(statement) = state.statement.take() {
            // Not every driver can do that, and a statement that has ended needs nothing.
            statement.try_cancel().ok();
        }
    }
}

/// A query's result. The driver needs its statement for as long as it is read.
pub struct Rows {
    pub batches: Box<dyn RecordBatchReader + Send>,
    _statement: ManagedStatement,
}

/// The parts of a URI that no message may show, longest first.
pub struct Discretion(Vec<String>);

impl Discretion {
    /// A driver that cannot parse a URI may quote any piece of it.
    fn of(database: &Database) -> Self {
        let uri = database.uri.as_str();
        let after_scheme = uri.split_once("://").map_or(uri, |(_, rest)| rest);
        let mut passwords =
            Vec::from_iter(after_scheme.rsplit_once('@').and_then(|(user, _)| Some(user.split_once(':')?.1)));
        for key in ["password", "pwd", "token"] {
            for (at, _) in uri.to_ascii_lowercase().match_indices(key) {
                let Some(value) = uri[at + key.len()..].trim_start().strip_prefix('=') else { continue };
                passwords.extend(value.split(['&', ';']).next().and_then(|value| value.split('=').next()));
            }
        }
        for (name, value) in &database.options {
            if ["password", "pwd", "token", "secret", "key"].iter().any(|word| name.to_lowercase().contains(word)) {
                passwords.push(value);
            }
        }
        let mut hidden = vec![uri.to_owned()];
        for password in passwords {
            hidden.extend([password.to_owned(), percent_decode_str(password).decode_utf8_lossy().into_owned()]);
            hidden.extend(
                password.split(|c: char| !c.is_alphanumeric()).filter(|piece| piece.len() > 2).map(str::to_owned),
            );
        }
        hidden.retain(|text| !text.is_empty());
        hidden.sort_by_key(|text| std::cmp::Reverse(text.len()));
        Self(hidden)
    }

    /// The first line of a driver's message.
    fn told(&self, message: &str) -> String {
        let message = self.0.iter().fold(message.to_owned(), |message, secret| message.replace(secret, "***"));
        message.lines().next().unwrap_or_default().chars().take(400).collect()
    }

    /// The error for a result that has ended early. Only the driver's words tell whether the query itself is at fault.
    pub fn broken_off(&self, cause: &impl ToString) -> Error {
        let cause = cause.to_string();
        // PostgreSQL says FATAL when it ends a session, and ERROR of a statement that has failed or was cancelled.
        if cause.contains(": ERROR: ") && !cause.contains("canceling statement") {
            return self.refused(&cause);
        }
        Error::outage(format!("the rows stopped coming: {}", self.told(&cause)))
            .with_help("check the server and the network, and run it again")
    }

    fn refused(&self, cause: &str) -> Error {
        let told = self.told(cause);
        let help = if told.contains("row-level security") {
            "a policy would hide rows, which would then count as deleted; read as a user with BYPASSRLS, \
             or accept the policy with `options: { row_security: \"on\" }` on the system"
        } else if ["read-only transaction", "readonly database"].iter().any(|sign| told.contains(sign)) {
            "pipetree only reads; make `query` a SELECT that changes nothing"
        } else if told.contains("for encoding") {
            "the database has text that is not in its own encoding; convert it in a `query`, \
             as with convert_from(textsend(name), 'LATIN1') or convert_from(name::bytea, 'LATIN1'), or exclude the column"
        } else {
            "check `object`, whose letter case counts, or `query`; and that the user may read it"
        };
        // The database may quote a value that its query has failed on.
        Error::source(message!["the database refuses the query: ", Message::value(told)]).with_help(help)
    }

    fn of_query(&self, cause: &adbc_core::error::Error) -> Error {
        use adbc_core::error::Status::{Cancelled, IO, Timeout};
        let is_lost = (matches!(cause.status, IO | Timeout | Cancelled) && is_outage(&cause.message))
            || cause.message.contains("database is locked");
        if is_lost { self.broken_off(&cause.message) } else { self.refused(&cause.message) }
    }
}

fn is_outage(message: &str) -> bool {
    SIGNS_OF_AN_OUTAGE.iter().any(|sign| message.to_lowercase().contains(sign))
}

/// The name of the database's product in lower case, among other text. It is empty if the driver does not tell.
fn vendor(connection: &ManagedConnection) -> String {
    let first = connection.get_info(Some([InfoCode::VendorName].into())).ok().and_then(|mut info| info.next()?.ok());
    let name = first.filter(|info| info.num_rows() > 0).and_then(|info| show_value(info.columns().last()?, 0));
    name.unwrap_or_default().to_lowercase()
}

impl Connection {
    /// No transaction has begun on it, and no setting of ours holds yet.
    pub fn open(database: &Database, home: &Path, cancel: Arc<Cancel>) -> Result<Self> {
        let mut driver = load_driver(&database.driver, database.entrypoint.as_deref(), home)?;
        let discretion = Discretion::of(database);
        let mut options = vec![(OptionDatabase::Uri, session::uri(database, home)?.into())];
        options.extend(session::driver_options(database).into_iter().map(|(name, value)| (name.into(), value.into())));

        // A driver waits for a silent server for ever, so it gets a thread that can be left behind.
        let (limit, (sender, receiver)) = (session::connect_timeout(database)?, mpsc::channel());
        let connect =
            move || sender.send(driver.new_database_with_opts(options).and_then(|own| own.new_connection())).ok();
        std::thread::Builder::new().spawn(connect).map_err(|cause| Error::io("start a thread", &cause))?;
        let inner = match receiver.recv_timeout(limit) {
            Ok(Ok(inner)) => inner,
            Ok(Err(cause)) => {
                let message = format!("cannot connect: {}", discretion.told(&cause.message));
                let error = if is_outage(&cause.message) { Error::outage(message) } else { Error::source(message) };
                return Err(error.with_help(
                    "check that the server runs, and the host, user and password in `uri`; in a URL, signs in a password are percent-encoded",
                ));
            }
            Err(_) => {
                let fault = format!("cannot connect: there is no answer within {} seconds", limit.as_secs());
                let help =
                    "check the server and the network; `options: { connect_timeout: 60 }` on the system waits longer";
                return Err(Error::outage(fault).with_help(help));
            }
        };
        Ok(Self { dialect: Dialect::of(&vendor(&inner)), inner, is_in_transaction: false, discretion, cancel })
    }

    fn statement(&mut self, sql: Sql) -> Result<ManagedStatement> {
        let failed = |cause| self.discretion.of_query(&cause);
        let mut statement = self.inner.new_statement().map_err(failed)?;
        statement.set_sql_query(&sql.text).map_err(failed)?;
        if !sql.parameters.is_empty() {
            let mut values = Vec::new();
            for (number, value) in sql.parameters.iter().enumerate() {
                values.push((number.to_string(), value.to_array()?));
            }
            statement.bind(RecordBatch::try_from_iter(values)?).map_err(failed)?;
        }
        let mut state = self.cancel.0.lock();
        if state.is_cancelled {
            return Err(Error::interrupted());
        }
        state.statement = Some(statement.get_cancel_handle());
        Ok(statement)
    }

    /// Runs a statement whose rows do not matter.
    pub fn run(&mut self, sql: impl Into<Sql>) -> Result<()> {
        self.statement(sql.into())?.execute_update().map(drop).map_err(|cause| self.discretion.of_query(&cause))
    }

    /// A query's columns, without running it. Not every driver can do that.
    pub fn describe(&mut self, sql: impl Into<Sql>) -> Result<Schema> {
        self.statement(sql.into())?.execute_schema().map_err(|cause| self.discretion.of_query(&cause))
    }

    pub fn execute(&mut self, sql: impl Into<Sql>) -> Result<Rows> {
        let mut statement = self.statement(sql.into())?;
        let batches = statement.execute().map_err(|cause| self.discretion.of_query(&cause))?;
        Ok(Rows { batches, _statement: statement })
    }

    /// All of a small result.
    pub fn fetch(&mut self, sql: impl Into<Sql>) -> Result<Vec<RecordBatch>> {
        let mut rows = self.execute(sql)?;
        let mut batches = Vec::new();
        for batch in rows.batches.by_ref() {
            let batch = batch.map_err(|cause| self.discretion.broken_off(&cause))?;
            for (values, field) in batch.columns().iter().zip(batch.schema_ref().fields()) {
                validate(values, field.name(), 0, "give the table and its columns names in UTF-8")?;
            }
            batches.push(batch);
        }
        Ok(batches)
    }

    /// The same as rows of texts. NULL is the empty text.
    pub fn texts(&mut self, sql: impl Into<Sql>) -> Result<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        for batch in self.fetch(sql)? {
            for row in 0..batch.num_rows() {
                rows.push(batch.columns().iter().map(|values| show_value(values, row).unwrap_or_default()).collect());
            }
        }
        Ok(rows)
    }

    /// The same for a query of ours that has at most one row.
    pub fn row_if_any<const N: usize>(&mut self, sql: impl Into<Sql>) -> Result<Option<[String; N]>> {
        let row = self.texts(sql)?.pop().map(<[String; N]>::try_from).transpose();
        row.map_err(|_| Error::internal("a query has other columns than expected"))
    }

    /// The same for one that always has a row.
    pub fn row<const N: usize>(&mut self, sql: impl Into<Sql>) -> Result<[String; N]> {
        self.row_if_any(sql)?.ok_or_else(|| self.discretion.broken_off(&"an answer has no row"))
    }

    /// The columns of a table or a query. SQLite tells only their names.
    pub fn columns(&mut self, relation: &Relation) -> Result<Vec<Field>> {
        let schema = match self.dialect {
            Dialect::Postgres => Arc::new(self.describe(relation.whole())?),
            _ => self.execute(relation.without_rows().whole())?.batches.schema(),
        };
        Ok(schema.fields().iter().map(|field| Field::clone(field)).collect())
    }
}
