//! What a table that is loaded date by date remembers, besides its last date.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::SourceFile;
use crate::clock::Time;

/// Stands for a table as it was after some date. It changes whenever a run that counts for that date is added or undone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    /// The highest id among those runs, or 0 if there is none.
    pub last_run: i64,
    /// How many they are.
    pub runs: usize,
    /// A hash of the extracts of that very date, however far upstream. A redo with the same files keeps it.
    /// `None` if the table has no run for that date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extracts: Option<u64>,
}

/// What one run of a date-following table saw of each parent that has dates.
pub type SeenParents = BTreeMap<String, Seen>;

/// For some parents, a run each.
pub type RunsOfParents = BTreeMap<String, i64>;

/// The tables with a source whose rows a load passes on, however far upstream, each with a hash of its last delivery.
pub type RowOrigins = BTreeMap<String, u64>;

/// What a load of a query records of the deliveries that its rows are made of. Any other load has the default.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Upstream {
    /// The run after which it saw each parent whose dates it does not follow.
    pub saw: Option<RunsOfParents>,
    /// A hash of those deliveries, however far upstream, if an `append` query may need it. A retry has the same.
    pub deliveries: Option<u64>,
    /// A table whose rows it has although an earlier load may have had them.
    pub repeats: Option<String>,
    /// Its columns that are made of the run time. Only they tell those rows from the earlier ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dated_by: Vec<String>,
    /// The run time has picked those rows, so that they may be other ones.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_picked: bool,
    #[serde(skip_serializing_if = "RowOrigins::is_empty")]
    pub origins: RowOrigins,
}

/// How one load of a query sees its parents, besides seeing those that it follows as they were after its date.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ParentView {
    /// These are seen as they were after a run, and not as they are now.
    pub after_run: RunsOfParents,
    /// What these had after a run is not among their `new_rows`.
    pub new_since: RunsOfParents,
}

impl ParentView {
    pub fn is_usual(&self) -> bool {
        self.after_run.is_empty() && self.new_since.is_empty()
    }
}

/// A hash of what is delivered for one date: the hashes of its own files, and the extracts that its parents had for it.
pub fn hash_of_extracts(files: &[SourceFile], parents: &SeenParents) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for file in files {
        hasher.update(file.blake3.as_bytes());
    }
    for extracts in parents.values().filter_map(|seen| seen.extracts) {
        hasher.update(&extracts.to_le_bytes());
    }
    short_hash(&hasher)
}

pub fn short_hash(hasher: &blake3::Hasher) -> u64 {
    let mut first_bytes = [0; 8];
    hasher.finalize_xof().fill(&mut first_bytes);
    u64::from_le_bytes(first_bytes)
}

/// How a table follows the dates of its parents.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Following {
    /// The dates before this are no longer followed, or never were. What the table has for them stays as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// It has been running for the newest date alone, and so may lack others.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub newest_only: bool,
    /// For each parent, its [`initialized_at`](super::State::initialized_at) when this table last ran.
    pub parents: BTreeMap<String, Option<Time>>,
}

/// A redo of which some commits have landed, and not the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnfinishedRedo {
    /// The table's version before the redo, which has the surrogate keys to keep.
    pub former_version: u64,
    /// The last date that the redo has undone.
    pub through: Time,
}

/// What a table remembers of its dates. It is part of its [`State`](super::State).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DateMemory {
    /// All dates that the table passes over.
    #[serde(rename = "skippedExtracts")]
    pub skipped: Vec<Time>,
    /// For each date that a date-following table has skipped, the [hash](hash_of_extracts) of its parents' extracts.
    pub skipped_because_of: BTreeMap<Time, u64>,
    /// For a skipped date of a table that remembers files, those that it passes over. It still takes any other of that date.
    pub skipped_files: BTreeMap<Time, Vec<String>>,
    pub following: Option<Following>,
    pub unfinished_redo: Option<UnfinishedRedo>,
}

impl DateMemory {
    pub fn skips_other_than(&self, other: &Self) -> bool {
        self.skipped != other.skipped || self.skipped_files != other.skipped_files
    }
}
