//! How far a table has read its database. That is part of its [`State`](super::State), and so goes back with a restore.

use serde::{Deserialize, Serialize};

use crate::clock::Time;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bookmark {
    Cursor(CursorMark),
    Log(LogPosition),
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CursorMark {
    /// A hash of the source's columns and the table's settings. With others, any row may differ although its cursor has stayed.
    pub shape: String,
    /// The table has each row whose cursor is below this, and no such row is still to be committed. A time is in microseconds.
    pub value: Option<i64>,
    pub pending: Option<PendingMark>,
    /// The run time of the last load that has listed the keys, or has read all rows.
    pub keys_at: Time,
    /// That of the last load that has read all rows.
    pub reconciled_at: Time,
}

/// A higher value, which holds once the transactions have ended that were open when it was seen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingMark {
    pub value: i64,
    /// Their virtual ids, which a transaction has even before it writes.
    pub transactions: Vec<String>,
    /// Those that had written have an id below this.
    pub next_xid: u64,
}

/// A place in PostgreSQL's log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogPosition {
    pub slot: String,
    /// The server's system identifier. The positions of another mean nothing here.
    pub server: String,
    /// The source table's oid.
    pub table: u32,
    /// A hash of all that can change the rows without an event, as of the last copy. It is empty while a copy is due.
    pub shape: String,
    /// The numbers of the published columns, as of then. A column keeps its number when it is renamed.
    pub columns: Vec<i16>,
    /// A hash of all that decides whether the table's changes get into the slot, as of then.
    pub membership: String,
    /// It begins the `_log_position` of each event since the last copy, and is higher after each.
    pub copy: i64,
    /// The table has each transaction that was committed before this position.
    pub from: u64,
    /// It also has those of each of these.
    pub beyond: Vec<SeenTransactions>,
}

/// The transactions that a snapshot shows, as far as they were committed before a position.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeenTransactions {
    pub snapshot: String,
    pub until: u64,
}

/// What an extract has of its source.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Portion {
    #[default]
    Whole,
    /// The rows from a cursor's mark on. A snapshot comes with the active keys that the source has not listed as unchanged.
    SinceMark,
    /// All rows, which come with the keys of those from the mark on.
    Reconciling,
    /// Events of a database's log, of which some have a new key and lack a long value.
    WithMovedValues,
    /// All rows, with which a table begins to read a database's log.
    FirstCopy,
    /// All rows, for a table that has the events of that log.
    Copy { taken_at: Time, position: String },
}

/// The `_op` of a row that is no event. It names the stored key that has the values which the event at its position lacks.
pub const MOVED_FROM: &str = "k";
