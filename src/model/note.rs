//! What a run says of a table, besides its counts.
//!
//! A note tells of something that is right. A warning is a note that a person should look at, and it notifies. Whatever
//! would make the table wrong is neither: it is an error.

use serde::{Deserialize, Serialize};

use crate::message::Message;

/// Something that lets a table load and still deserves a look. The run's notes say more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Warning {
    /// A check with `on_failure: warn` has failed.
    Check,
    /// Rows were quarantined.
    Quarantine,
    /// The source is older than `freshness` allows.
    Stale,
    /// Far more keys were missing than the table usually loses.
    MissingShare,
    /// Rows of one key tied and differed. Those that lost are in the quarantine.
    Conflict,
    /// A column may not have the type that was meant, or the file is written in another way than earlier ones.
    Reading,
    /// Files or folders beside the extract may hold rows, and were not read.
    Unread,
    /// `exclude_columns` may not do what was meant.
    Exclusion,
    /// The table's history may be coarser or shorter than its source's.
    History,
    /// An erasure is not finished.
    Erasure,
    /// The delivered columns are not those of the table.
    Drift,
    /// Reading all rows has shown changes that the cursor had not seen.
    MissedChanges,
    /// A replication slot holds back more of the database's log than `freshness` allows.
    Slot,
}

#[derive(Debug, Clone)]
pub struct Note {
    pub warning: Option<Warning>,
    pub message: Message,
}

impl Note {
    pub fn warning(warning: Warning, message: impl Into<Message>) -> Self {
        Self { warning: Some(warning), message: message.into() }
    }
}

impl<T: Into<Message>> From<T> for Note {
    fn from(message: T) -> Self {
        Self { warning: None, message: message.into() }
    }
}
