//! A data file of a table, and the actions that name it in the log.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use deltalake_core::kernel::{Add, Remove};
use serde::{Deserialize, Serialize};

use super::vectors::Vector;
use crate::model::thresholds;

const SMALL_BYTES: u64 = 16 << 20;

/// The tags of an `add` action that hold the hash of the file, and of the file that has its vector.
const HASH_TAG: &str = "pipetree.blake3";
const VECTOR_HASH_TAG: &str = "pipetree.vectorBlake3";

/// A Parquet file of a table, with the rows of it that have left.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataFile {
    /// Relative to the table's folder.
    pub path: String,
    pub size: u64,
    /// Marked rows count too.
    pub rows: usize,
    /// Its value of the partition column, if the table has one.
    pub partition: Option<bool>,
    /// Milliseconds since 1970.
    pub modified: i64,
    pub(in crate::store) stats: Option<Arc<str>>,
    /// The BLAKE3 hash of its bytes, in hex. Early releases and other tools record none.
    pub(in crate::store) blake3: Option<String>,
    pub(in crate::store) vector: Option<Vector>,
    pub(in crate::store) checked: Checked,
}

/// Whether a file's hash has been checked since its table was opened. All copies of a [`DataFile`] share it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Checked(Arc<AtomicBool>);

/// It says nothing of which file it is.
impl PartialEq for Checked {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Checked {}

impl DataFile {
    /// `None` if it has a vector of a kind that pipetree does not write.
    pub(in crate::store) fn of(action: Add, rows: usize) -> Option<Self> {
        let mut tags = action.tags.unwrap_or_default();
        let vector = match action.deletion_vector {
            Some(descriptor) => Some(Vector::of(descriptor, tags.remove(VECTOR_HASH_TAG).flatten())?),
            None => None,
        };
        Some(Self {
            path: action.path,
            size: action.size.unsigned_abs(),
            rows,
            partition: action.partition_values.values().next().map(|value| value.as_deref() == Some("true")),
            modified: action.modification_time,
            stats: action.stats.map(Arc::from),
            blake3: tags.remove(HASH_TAG).flatten(),
            vector,
            checked: Checked::default(),
        })
    }

    /// Whether it has a hash, and its bytes have not been held against that yet.
    pub fn awaits_check(&self) -> bool {
        self.has_hash() && !self.checked.0.load(Relaxed)
    }

    pub fn mark_checked(&self) {
        self.checked.0.store(true, Relaxed);
    }

    /// The same file with its marked rows too.
    pub fn without_vector(&self) -> Self {
        Self { vector: None, ..self.clone() }
    }

    /// Whether the folder of its vector has a name that some readers refuse, as those of storage format 2 have.
    pub fn has_misnamed_vector(&self) -> bool {
        let folder = self.vector.as_ref().and_then(|vector| vector.path.split_once('/'));
        folder.is_some_and(|(folder, _)| !folder.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    }

    /// `None` if its statistics do not tell.
    pub(in crate::store) fn nulls_in(&self, column: &str) -> Option<u64> {
        serde_json::from_str::<serde_json::Value>(self.stats.as_deref()?).ok()?["nullCount"][column].as_u64()
    }

    pub fn has_hash(&self) -> bool {
        self.blake3.is_some()
    }

    pub fn was_written_with(&self, hash: &blake3::Hash) -> bool {
        self.blake3.as_deref() == Some(hash.to_hex().as_str())
    }

    /// A file that was written for an earlier version has none of the rows that this one added.
    pub fn may_have_rows_of(&self, version: u64) -> bool {
        super::names::meant_for_version(&self.path).is_none_or(|own| own >= version)
    }

    /// How many of its rows have left the table.
    pub fn marked_rows(&self) -> usize {
        self.vector.as_ref().map_or(0, Vector::marked_rows)
    }

    pub fn live_rows(&self) -> usize {
        self.rows.saturating_sub(self.marked_rows())
    }

    /// Whether it is worth joining with others.
    pub fn is_small(&self) -> bool {
        self.live_rows() < thresholds().file_rows / 2 && self.size < SMALL_BYTES
    }

    /// Two versions of a table have the same rows of a file only if they have it with the same vector.
    pub fn identity(&self) -> (&str, Option<&str>) {
        (&self.path, self.vector.as_ref().map(|vector| vector.path.as_str()))
    }

    /// The files that it takes to read its rows.
    pub(in crate::store) fn paths(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.path).chain(self.vector.as_ref().map(|vector| &vector.path))
    }

    fn partition_values(&self, column: Option<&String>) -> HashMap<String, Option<String>> {
        let pair = column.zip(self.partition).map(|(column, value)| (column.clone(), Some(value.to_string())));
        pair.into_iter().collect()
    }

    pub(in crate::store) fn add_action(&self, partition_column: Option<&String>, data_change: bool) -> Add {
        let vector_hash = self.vector.as_ref().and_then(|vector| vector.blake3.clone());
        let mut tags = HashMap::new();
        for (tag, hash) in [(HASH_TAG, self.blake3.clone()), (VECTOR_HASH_TAG, vector_hash)] {
            if hash.is_some() {
                tags.insert(tag.to_owned(), hash);
            }
        }
        Add {
            path: self.path.clone(),
            partition_values: self.partition_values(partition_column),
            size: self.size.cast_signed(),
            modification_time: self.modified,
            data_change,
            stats: Some(self.statistics_for_log()),
            tags: (!tags.is_empty()).then_some(tags),
            deletion_vector: self.vector.as_ref().map(|vector| vector.descriptor.clone()),
            ..Add::default()
        }
    }

    /// The bounds of a file with a vector may be those of marked rows, and readers must be told so.
    fn statistics_for_log(&self) -> String {
        let stats = self.stats.as_deref().unwrap_or_default();
        let mut members: serde_json::Map<_, _> = serde_json::from_str(stats).unwrap_or_default();
        if members.contains_key("numRecords") && self.vector.is_none() {
            return stats.to_owned();
        }
        members.insert("numRecords".into(), self.rows.into());
        if self.vector.is_some() {
            members.insert("tightBounds".into(), false.into());
        }
        serde_json::Value::Object(members).to_string()
    }

    pub(in crate::store) fn remove_action(
        &self,
        partition_column: Option<&String>,
        data_change: bool,
        now: i64,
    ) -> Remove {
        Remove {
            path: self.path.clone(),
            data_change,
            deletion_timestamp: Some(now),
            extended_file_metadata: Some(true),
            partition_values: Some(self.partition_values(partition_column)),
            size: Some(self.size.cast_signed()),
            deletion_vector: self.vector.as_ref().map(|vector| vector.descriptor.clone()),
            ..Remove::default()
        }
    }
}
