//! What the readers have seen of an extract's columns, on whichever thread or machine.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::Expect;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Seen {
    /// The names in `exclude_columns` that a file has had.
    pub(super) excluded: HashSet<String>,
    /// Those that a file with a new column has lacked, whatever the other files have.
    pub(super) lacked: HashSet<String>,
    /// The delivered columns that were not read for having the name of an audit column.
    pub(super) dropped: BTreeSet<String>,
    /// The columns of partition folders that were left out, as the table does not have them.
    pub(super) unread_folders: BTreeSet<String>,
    /// It is filled in for a report, as `derive` has its own.
    with_placeholder: BTreeSet<String>,
}

impl Expect {
    /// For the client, once an executor has read its part.
    pub(in crate::source) fn seen(&self) -> Seen {
        Seen { with_placeholder: self.with_placeholder.lock().clone(), ..self.seen.lock().clone() }
    }

    pub(in crate::source) fn add_seen(&self, more: Seen) {
        let Seen { excluded, lacked, dropped, unread_folders, with_placeholder } = more;
        self.with_placeholder.lock().extend(with_placeholder);
        let mut seen = self.seen.lock();
        seen.excluded.extend(excluded);
        seen.lacked.extend(lacked);
        seen.dropped.extend(dropped);
        seen.unread_folders.extend(unread_folders);
    }
}

/// A value that threads share, as serde writes it.
pub(super) mod shared {
    use std::sync::Arc;

    use parking_lot::Mutex;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize, S: Serializer>(value: &Mutex<T>, serializer: S) -> Result<S::Ok, S::Error> {
        value.lock().serialize(serializer)
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(value: D) -> Result<Arc<Mutex<T>>, D::Error> {
        Ok(Arc::new(Mutex::new(T::deserialize(value)?)))
    }
}
