//! Follows rows whose key changes.
//!
//! The table keeps each key's events apart, and the log speaks of rows. That differs in two cases.

use std::collections::{HashMap, HashSet};

use super::messages::Cell;

/// The values of a row's key, or of all its columns.
pub type Values = Vec<Option<Vec<u8>>>;

pub fn owned<'a>(cells: impl IntoIterator<Item = &'a Cell<'a>>) -> Values {
    cells.into_iter().map(|cell| if let Cell::Text(text) = cell { Some(text.to_vec()) } else { None }).collect()
}

/// An update that changes the key leaves its unchanged long values out too, and the new key has no event to take them from.
#[derive(Default)]
pub struct LongValues {
    /// The keys that lose their row in such an update.
    pub watched: HashSet<Values>,
    known: HashMap<Values, Known>,
}

/// What the pending changes have shown of one row.
pub struct Known {
    /// The latest value of each column that any of them has had, by its place.
    pub values: HashMap<usize, Option<Vec<u8>>>,
    /// The key under which the table has the row's other values.
    pub stored_as: Values,
}

impl LongValues {
    /// What is known of the row that has had this key so far.
    pub fn take(&mut self, key: &Values) -> Known {
        self.known.remove(key).unwrap_or_else(|| Known { values: HashMap::new(), stored_as: key.clone() })
    }

    /// The row that is `known` has this key now, and these cells.
    pub fn put(&mut self, key: Values, mut known: Known, cells: &[Cell<'_>]) {
        if !self.watched.contains(&key) {
            return;
        }
        for (place, (cell, value)) in cells.iter().zip(owned(cells)).enumerate() {
            if *cell != Cell::Unchanged {
                known.values.insert(place, value);
            }
        }
        self.known.insert(key, known);
    }
}

/// Without a unique index, one row can get a key before another has given it up, as when two swap theirs.
#[derive(Default)]
pub struct KeyHolders {
    /// For each key that a row has got in this transaction, those rows' hashes.
    rows: HashMap<Values, Vec<blake3::Hash>>,
}

fn hash_of(cells: &[Cell<'_>]) -> blake3::Hash {
    blake3::hash(format!("{cells:?}").as_bytes())
}

impl KeyHolders {
    pub fn begin_transaction(&mut self) {
        self.rows.clear();
    }

    pub fn give(&mut self, key: Values, row: &[Cell<'_>]) {
        self.rows.entry(key).or_default().push(hash_of(row));
    }

    /// Takes a key from a row, and tells whether another row still has it.
    pub fn take(&mut self, key: &Values, row: &[Cell<'_>]) -> bool {
        let Some(holders) = self.rows.get_mut(key) else { return false };
        let own = hash_of(row);
        if let Some(at) = holders.iter().position(|holder| *holder == own) {
            holders.swap_remove(at);
        }
        !holders.is_empty()
    }
}
