//! The one error type. It says where, what, and what to do next.

mod sql;
mod store;

use std::fmt;
use std::sync::Arc;

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use serde::{Deserialize, Serialize};

pub(crate) use store::is_busy;

use crate::message::{Message, message};
use crate::text::cause_of;

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong. Its [name](ErrorKind::name) is the run log's `error_type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, Serialize, Deserialize)]
#[strum(suffix = "Error")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The config or an argument is wrong.
    Config,
    /// An extract is missing, malformed or cut off.
    Source,
    /// The extract's columns do not fit the table's.
    Schema,
    /// The rows break a rule of the table.
    Data,
    /// Too many keys are missing from a snapshot, or it is empty.
    SnapshotGuard,
    /// Too many keys changed.
    ChangeGuard,
    /// A query cannot be planned or run.
    Sql,
    /// A stored table is absent, foreign or damaged, or the store refuses access.
    Table,
    /// Reading or writing failed in a way that may pass.
    Io,
    /// Another run committed to the table first.
    Conflict,
    /// The store failed in a way that hides whether the commit landed. The table is whole either way.
    CommitUnknown,
    /// The cluster cannot be reached or lost the work.
    Cluster,
    /// The run was told to stop.
    Interrupted,
    /// pipetree has a bug.
    Internal,
    /// Rows fail one of the table's `checks`, or too many are quarantined.
    Check,
    /// The source's newest extract is older than `freshness.error_after`. What there was has been merged.
    StaleSource,
    /// A dated file has come late or has changed, and is not in the table. The newer dates have been merged.
    LeftOut,
    /// A database has not got the rows of a table that is published to it. The table's own commit stands.
    Publish,
}

impl ErrorKind {
    /// The name in messages and in the run log.
    pub fn name(self) -> &'static str {
        if self == Self::Interrupted { "Interrupted" } else { self.into() }
    }

    /// Whether trying again can help.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::Io | Self::Conflict)
    }
}

/// A failure, with a message, lines of evidence and advice.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: Message,
    details: Vec<Message>,
    help: Option<Box<Message>>,
    /// These two are of no use to another process.
    #[serde(skip)]
    setting: Option<&'static str>,
    #[serde(skip)]
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    is_damage: bool,
    is_outage: bool,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self {
            kind,
            message: message.into(),
            details: Vec::new(),
            help: None,
            setting: None,
            is_damage: false,
            is_outage: false,
            cause: None,
        }
    }

    pub(crate) fn config(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub(crate) fn source(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Source, message)
    }

    pub(crate) fn schema(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Schema, message)
    }

    pub(crate) fn data(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn sql(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Sql, message)
    }

    pub(crate) fn table(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Table, message)
    }

    /// A stored file is missing, or is not as it was written. The store itself works.
    pub(crate) fn damage(message: impl Into<Message>) -> Self {
        Self { is_damage: true, ..Self::table(message) }
    }

    pub(crate) fn is_damage(&self) -> bool {
        self.is_damage
    }

    /// A server is down, or has dropped the connection. It takes seconds for that to pass.
    pub(crate) fn outage(message: impl Into<Message>) -> Self {
        Self { is_outage: true, ..Self::new(ErrorKind::Io, message) }
    }

    pub(crate) fn is_outage(&self) -> bool {
        self.is_outage
    }

    /// Something that no input should be able to bring about.
    pub(crate) fn internal(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Internal, message).with_help("this is a bug in pipetree; please report it")
    }

    pub(crate) fn of_panic(panic: &(dyn std::any::Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        Self::internal(message![
            "pipetree stopped unexpectedly: ",
            Message::value(text.unwrap_or("no reason is known"))
        ])
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "the run was stopped before this table was committed")
            .with_help("run it again; it goes on where it stopped")
    }

    /// An operating system error met while `doing` something.
    pub(crate) fn io(doing: impl fmt::Display, cause: &std::io::Error) -> Self {
        let copy = cause.raw_os_error().map_or_else(|| cause.kind().into(), std::io::Error::from_raw_os_error);
        Self::new(ErrorKind::Io, format!("cannot {doing}: {cause}")).caused_by(copy)
    }

    /// Keeps a library's error as the [`source`](std::error::Error::source) of this one.
    pub(crate) fn caused_by(mut self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.cause = Some(Arc::new(cause));
        self
    }

    pub(crate) fn with_detail(mut self, line: impl Into<Message>) -> Self {
        self.details.push(line.into());
        self
    }

    pub(crate) fn with_details(mut self, lines: impl IntoIterator<Item: Into<Message>>) -> Self {
        self.details.extend(lines.into_iter().map(Into::into));
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<Message>) -> Self {
        self.help = Some(Box::new(help.into()));
        self
    }

    /// Gives advice, unless there is some already.
    pub(crate) fn or_help(mut self, help: impl Into<Message>) -> Self {
        self.help.get_or_insert_with(|| Box::new(help.into()));
        self
    }

    /// Names the setting that the user has to choose.
    pub(crate) fn needing(mut self, setting: &'static str) -> Self {
        self.setting = Some(setting);
        self
    }

    pub(crate) fn setting(&self) -> Option<&'static str> {
        self.setting
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// Puts the place in front of the message.
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        self.message = message![format!("{place}: "), self.message];
        self
    }

    /// The same error with the wording alone. A library's error may quote values too, so that is dropped.
    pub fn without_values(&self) -> Self {
        Self {
            message: self.message.without_values(),
            details: self.details.iter().map(Message::without_values).collect(),
            help: self.help.as_ref().map(|help| Box::new(help.without_values())),
            cause: None,
            ..self.clone()
        }
    }

    /// Its message, with the values that it quotes.
    pub(crate) fn first_line(&self) -> Message {
        self.message.clone()
    }

    /// All its lines. Control characters are escaped, so that text from a file cannot steer the terminal.
    pub(crate) fn whole(&self) -> Message {
        let mut whole = self.message.printable();
        for line in &self.details {
            whole = message![whole, "\n  ", line.printable()];
        }
        match &self.help {
            Some(help) => message![whole, "\n  help: ", help.printable()],
            None => whole,
        }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Where and what, in one sentence.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Lines of evidence, such as the first missing keys or each error of a config.
    pub fn details(&self) -> &[Message] {
        &self.details
    }

    /// What to do next.
    pub fn help(&self) -> Option<&str> {
        self.help.as_ref().map(|help| &help[..])
    }

    /// The members have the names that they have in the run log. A run that never began has no id and no tables.
    pub(crate) fn as_json(&self, is_run: bool) -> serde_json::Value {
        let mut json =
            if is_run { serde_json::json!({"execution_id": null, "tables": []}) } else { serde_json::json!({}) };
        json["error_type"] = self.kind.name().into();
        json["error_message"] = self.to_string().into();
        json
    }

    /// Finds one of our own errors among the causes of a library's.
    pub(crate) fn within(outer: &(dyn std::error::Error + 'static)) -> Option<Self> {
        std::iter::successors(Some(outer), |cause| cause.source()).find_map(|cause| {
            let own = cause.downcast_ref::<Self>().cloned();
            own.or_else(|| cause.downcast_ref::<object_store::Error>().map(store::explain))
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.whole())
    }
}

/// The source is the error of the operating system or of a library, if there is one. A store's own error is never
/// kept, as it may quote a credential.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        if let Some(own) = Self::within(&error) {
            return own;
        }
        let root = error.find_root();
        let text = root.message().split_whitespace().collect::<Vec<_>>().join(" ");
        let own = match root {
            DataFusionError::IoError(cause) => Self::io("use a file", cause),
            DataFusionError::ResourcesExhausted(_) => Self::sql(text).with_help("raise --memory-limit"),
            DataFusionError::ParquetError(cause) => {
                Self::table(format!("a Parquet file cannot be read: {}", cause_of(cause.as_ref())))
                    .with_help("`pipetree verify` names a damaged file of a table")
            }
            _ if let Some(known) = sql::known_refusal(&text) => known,
            // Planning sees no row. What goes wrong after that may quote one.
            DataFusionError::Plan(_)
            | DataFusionError::SQL(..)
            | DataFusionError::SchemaError(..)
            | DataFusionError::NotImplemented(_) => Self::sql(sql::without_internals(&text)),
            DataFusionError::Internal(_) => Self::sql(Message::value(sql::without_internals(&text))),
            _ => Self::sql(Message::value(text)),
        };
        own.caused_by(error)
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::within(&error).unwrap_or_else(|| Self::data(Message::value(error.to_string())).caused_by(error))
    }
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        store::explain(&error)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        if error.is_cancelled() {
            return Self::interrupted();
        }
        Self::of_panic(error.into_panic().as_ref())
    }
}
