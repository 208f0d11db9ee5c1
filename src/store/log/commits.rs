//! What each commit says about itself. These records are the table's own list of runs and of merged extracts.

use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::checksum;
use super::checksum::Checksum;
use super::segment::{READS_AT_ONCE, read_commit};
use crate::Result;
use crate::clock::Time;
use crate::model::{SeenParents, SourceFile, TableRun, Upstream};
use crate::store::files::vectors;
use crate::store::{FingerprintList, Table};

/// Why a commit was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// A batch was merged or added.
    #[default]
    Load,
    /// The table started anew, so the commits before it say nothing of the present rows.
    Init,
    Restore,
    /// Only files or bookkeeping changed, no row.
    Vacuum,
    /// Some keys' values were taken out. The table's loads count as before.
    Erase,
    /// The table or a column got another name, or a column was dropped. Its loads count as before.
    Alter,
    /// Neighbouring versions were joined. They do so too.
    Squash,
}

impl Action {
    pub(in crate::store) fn delta_name(self) -> &'static str {
        match self {
            Self::Load => "MERGE",
            Self::Init => "WRITE",
            Self::Restore => "RESTORE",
            Self::Vacuum => "OPTIMIZE",
            Self::Erase => "DELETE",
            Self::Alter | Self::Squash => "UPDATE",
        }
    }
}

/// The date that a commit merged: a dated extract, or one date of a table that follows its parents.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MergedExtract {
    pub date: Time,
    /// For each source file, its modification time or ETag. While that and the size stay, it is not hashed again.
    /// A query has one mark, which is the hash of its text.
    pub marks: Vec<String>,
    #[serde(default, skip_serializing_if = "SeenParents::is_empty")]
    pub parents: SeenParents,
}

/// The `pipetree` entry of `commitInfo`.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// Random, so that a writer can tell its own commit from a rival's.
    pub token: String,
    /// The token of the commit before this one.
    pub follows: Option<String>,
    /// The [digest](super::digest) of that commit.
    pub follows_digest: Option<String>,
    pub action: Action,
    pub run: Option<TableRun>,
    pub extract: Option<MergedExtract>,
    /// For a load without a date into a table that remembers its files: what [`MergedExtract::marks`] is for one with a date.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub file_marks: Vec<String>,
    /// For a table that remembers its files, if any is packed: what each file of the run has held.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpacked: Vec<Vec<SourceFile>>,
    pub fingerprints: Option<FingerprintList>,
    pub restored_version: Option<u64>,
    /// The table's loads from this date on no longer count, although no earlier version was brought back.
    pub undoes_from: Option<Time>,
    /// The first and the last snapshot that it added to a timeline: whole numbers, or microseconds since 1970.
    pub snapshots: Option<(i64, i64)>,
    #[serde(flatten)]
    pub upstream: Upstream,
    /// `recover --accept` takes the table as it is, whatever has been done to it and to the records of its runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub accepts: bool,
}

impl Provenance {
    pub fn new(action: Action) -> Self {
        Self { token: uuid::Uuid::new_v4().to_string(), action, ..Self::default() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Commit {
    pub version: u64,
    /// `None` if another tool made it.
    pub provenance: Option<Provenance>,
    /// The files that it took out of the table or gave a new vector, and those of their vectors, each with when, in milliseconds since 1970.
    pub(in crate::store) removed: Vec<(String, i64)>,
    pub(in crate::store) added: Vec<String>,
    has_checksum: bool,
    /// The hash of the schema, if it has the table's metadata.
    pub schema_hash: Option<blake3::Hash>,
    /// Another tool has made it, and has changed rows.
    pub is_edit: bool,
    /// `recover` has given it up, so what it did is not known.
    pub(in crate::store) is_lost: bool,
}

impl Commit {
    pub fn run(&self) -> Option<&TableRun> {
        self.provenance.as_ref()?.run.as_ref()
    }

    /// The id of its run, unless that is an erasure or an `alter`, which is no step of the table's history.
    pub fn load_or_restore(&self) -> Option<i64> {
        if matches!(self.action(), Some(Action::Erase | Action::Alter | Action::Squash)) {
            None
        } else {
            Some(self.run()?.execution_id)
        }
    }

    pub(in crate::store) fn token(&self) -> Option<&str> {
        self.provenance.as_ref().map(|provenance| provenance.token.as_str())
    }

    pub fn action(&self) -> Option<Action> {
        self.provenance.as_ref().map(|provenance| provenance.action)
    }

    pub fn accepts(&self) -> bool {
        self.provenance.as_ref().is_some_and(|provenance| provenance.accepts)
    }

    pub fn restored_version(&self) -> Option<u64> {
        self.provenance.as_ref()?.restored_version
    }

    pub(in crate::store) fn has_checksum(&self) -> bool {
        self.has_checksum
    }

    /// Whether a release from before there were checksums wrote it.
    pub(in crate::store) fn is_ours_without_checksum(&self) -> bool {
        self.provenance.is_some() && !self.has_checksum
    }
}

/// How a message says that a commit has lost its end.
pub const CUT_OFF: &str = "is cut off";

/// One line of a commit, as far as it is read here.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    commit_info: Option<Info>,
    meta_data: Option<Metadata>,
    add: Option<deltalake_core::kernel::Add>,
    remove: Option<deltalake_core::kernel::Remove>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    schema_string: String,
}

#[derive(Deserialize)]
struct Info {
    pipetree: Option<Provenance>,
}

/// The error says what is wrong with the file, as the end of a sentence about it.
pub fn parse_commit(version: u64, bytes: &[u8]) -> Result<Commit, &'static str> {
    let checksum = checksum::check(bytes);
    if checksum == Checksum::Differs {
        return Err("is cut off or changed: it does not match its checksum");
    }
    if bytes.trim_ascii().is_empty() {
        return Err("is empty");
    }
    let mut commit = Commit { version, has_checksum: checksum == Checksum::Matches, ..Commit::default() };
    let mut changes_rows = false;
    let mut added_rows = 0;
    for line in bytes.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
        let line: Line =
            serde_json::from_slice(line).map_err(|_| "is cut off or changed: a line is no Delta action")?;
        commit.provenance = commit.provenance.or(line.commit_info.and_then(|info| info.pipetree));
        if let Some(metadata) = line.meta_data {
            commit.schema_hash = Some(blake3::hash(metadata.schema_string.as_bytes()));
        }
        if let Some(file) = line.remove {
            changes_rows |= file.data_change;
            let vector = file.deletion_vector.as_ref().and_then(vectors::path_of);
            for path in std::iter::once(file.path).chain(vector) {
                commit.removed.push((path, file.deletion_timestamp.unwrap_or(0)));
            }
        }
        if let Some(file) = line.add {
            changes_rows |= file.data_change;
            if !commit.has_checksum {
                added_rows += file.stats.as_deref().map_or(0, rows_in_statistics);
            }
            commit.added.push(file.path);
        }
    }
    commit.is_edit = changes_rows && commit.provenance.is_none();
    if commit.is_ours_without_checksum() && !has_all_lines(&commit, added_rows) {
        return Err(CUT_OFF);
    }
    Ok(commit)
}

fn rows_in_statistics(statistics: &str) -> i64 {
    let statistics: serde_json::Value = serde_json::from_str(statistics).unwrap_or_default();
    statistics["numRecords"].as_i64().unwrap_or(0)
}

/// Whether a commit of ours has the lines that its own first line calls for.
///
/// They come in this order: provenance, protocol, metadata, removed files, added files.
fn has_all_lines(commit: &Commit, added_rows: i64) -> bool {
    let has_metadata = commit.schema_hash.is_some();
    let Some(run) = commit.run() else {
        // It either appends or compacts, and then it adds a file, or it only changes a property.
        let only_sets_properties = commit.action() == Some(Action::Vacuum) && commit.removed.is_empty();
        return if only_sets_properties { has_metadata } else { !commit.added.is_empty() };
    };
    // Adding a snapshot can end a stretch without touching a file. Any other delete has to rewrite one.
    let adds_snapshots = commit.provenance.as_ref().is_some_and(|provenance| provenance.snapshots.is_some());
    let lacks_removals = run.counts.deleted > 0 && commit.removed.is_empty() && !adds_snapshots;
    // Each run stores its start in the metadata.
    has_metadata && added_rows >= run.counts.rows_written && !lacks_removals
}

impl Table {
    /// Every commit, oldest first, so that a version is its index.
    pub async fn commits(&self) -> Result<Vec<Commit>> {
        self.commits_at((0..self.next_version()).collect()).await
    }

    /// A commit that `recover` has given up reads as one that says nothing.
    pub async fn commits_at(&self, versions: Vec<u64>) -> Result<Vec<Commit>> {
        let log_starts_at = self.state().and_then(|state| state.lasting.log_starts_at);
        let read = |version| async move {
            if let Some(provenance) = self.held_provenance(version) {
                return Ok(Commit { version, provenance: Some(provenance.clone()), ..Commit::default() });
            }
            match read_commit(&self.location, version).await {
                Err(error) if error.is_damage() && Some(version) <= log_starts_at => {
                    Ok(Commit { version, is_lost: true, ..Commit::default() })
                }
                outcome => outcome.map(|(commit, _)| commit),
            }
        };
        futures::stream::iter(versions).map(read).buffered(READS_AT_ONCE).try_collect().await
    }
}
