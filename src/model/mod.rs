//! Plain data that several modules share. Nothing here does I/O.

pub mod audit_columns;
mod check;
mod dates;
mod descriptions;
mod erased;
mod key;
mod note;
mod record;
pub mod row_change;
mod shortcut;
mod source_time;
mod state;
mod strategy;
mod thresholds;
pub mod timestamp;

use datafusion::scalar::ScalarValue;
use serde::{Deserialize, Serialize};

use crate::types::Column;
use crate::types::parse::date::DayOrder;
use crate::types::parse::number::NumberStyle;

pub use check::{CheckOutcome, OnFailure};
pub use dates::{
    DateMemory, Following, ParentView, RowOrigins, RunsOfParents, Seen, SeenParents, UnfinishedRedo, Upstream,
    hash_of_extracts, short_hash,
};
pub use descriptions::Descriptions;
pub use erased::{ErasedKeys, ErasureRule, KeyTexts, Owner, Owners};
pub use key::Key;
pub use note::{Note, Warning};
pub use record::{Cause, Counts, Operation, Quote, SourceFile, Status, TableRun};
pub use row_change::{ChangeKind, Difference, RowChange};
pub use shortcut::Shortcut;
pub use source_time::{HistoryFormat, HistoryTool, SourceTime};
pub use state::bookmark::{Bookmark, CursorMark, LogPosition, MOVED_FROM, PendingMark, Portion, SeenTransactions};
pub use state::{
    ColumnChange, LatestColumns, RememberedFile, Renaming, SourceVersion, State, TIMESTAMPS_PROPERTY, TimelineNames,
    Transition,
};
pub use strategy::StrategyKind;
pub use thresholds::{Thresholds, thresholds};
pub use timestamp::Timestamp;

/// The one row of a plan's input `run`, as names and values.
pub type RunValues = Vec<(String, ScalarValue)>;

/// A version of a table without its rows.
#[derive(Debug, Clone, Copy)]
pub struct Definition<'a> {
    pub columns: &'a [Column],
    pub state: &'a State,
}

/// The columns of an extract, named and typed as the table takes them.
#[derive(Debug, Clone, Default)]
pub struct DeliveredColumns {
    pub columns: Vec<Column>,
    /// New columns that `schema_policy: ignore` left unread.
    pub unread: Vec<String>,
    /// Those of `columns` that are all NULL, because no row of a JSON file has their member.
    pub implied: Vec<String>,
    /// The extract is a single JSON object, which is also how a service answers when it fails.
    pub is_one_object: bool,
    /// The sequence columns whose values are positions in PostgreSQL's log, such as `0/1002B48`.
    pub log_positions: Vec<String>,
    /// Its format may leave a NULL out, so a column that no row has need not be gone.
    pub omits_nulls: bool,
    /// The columns in which some row has the text that stands for "as before".
    pub placeholders: Vec<String>,
    /// The version up to which the rows are the changes of a Delta table.
    pub source_version: Option<SourceVersion>,
    /// How far a database has been read with it.
    pub bookmark: Option<Bookmark>,
    pub portion: Portion,
    /// Delivered columns, each with the stored one of another name whose values it has. It is filled in only for advice.
    pub likely_renames: Vec<(String, String)>,
}

/// The column of the input `source` that numbers its rows, if `sequence_by` names it. It is never stored.
pub const POSITION: &str = "_position";

/// The column of the input `unreadable` that tells what is wrong with a row.
pub const REASON: &str = "reason";

/// The column of that input for a part of the key, counted from 0. It is NULL where the key could not be read.
pub fn key_part(at: usize) -> String {
    format!("key_{}", at + 1)
}

/// The same for a column of `snapshot_scope`.
pub fn scope_part(at: usize) -> String {
    format!("scope_{}", at + 1)
}

/// How a table's CSV files have written their values, for files that do not show it themselves.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Habits {
    pub numbers: Option<NumberStyle>,
    pub dates: Option<DayOrder>,
}

/// Which rows of a table go into files of their own, so that a run has fewer files to read and to rewrite.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Split {
    None,
    /// This boolean column is the table's Delta partition column.
    Partition(String),
    /// The rows that have this value in this column are kept apart. Delta knows nothing of it.
    ByValue {
        column: String,
        #[serde(with = "crate::types::sent_value")]
        value: ScalarValue,
    },
}

impl Split {
    pub fn partition_column(&self) -> Option<&str> {
        match self {
            Self::Partition(column) => Some(column),
            Self::None | Self::ByValue { .. } => None,
        }
    }
}
