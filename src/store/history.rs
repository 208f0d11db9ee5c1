//! What each commit says about itself. These records are the table's own list of runs and of merged extracts.

use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::Table;
use super::table::commit_file;
use crate::clock::Time;
use crate::record::TableRun;
use crate::{Error, Result};

/// Why a commit was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// A batch was merged or added.
    Load,
    /// The table started anew, so the commits before it say nothing of the present rows.
    Init,
    Restore,
    /// Only files or bookkeeping changed, no row.
    Vacuum,
}

impl Action {
    pub(super) fn delta_name(self) -> &'static str {
        match self {
            Self::Load => "MERGE",
            Self::Init => "WRITE",
            Self::Restore => "RESTORE",
            Self::Vacuum => "OPTIMIZE",
        }
    }
}

/// A dated extract that a commit merged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MergedExtract {
    pub date: Time,
    /// For each source file, its modification time or ETag. While that and the size stay, it is not hashed again.
    pub marks: Vec<String>,
}

/// The `pipetree` entry of `commitInfo`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Provenance {
    /// Random, so that a writer can tell its own commit from a rival's.
    pub token: String,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<TableRun>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extract: Option<MergedExtract>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored_version: Option<u64>,
    /// The first and the last snapshot that it added to a timeline: whole numbers, or microseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshots: Option<(i64, i64)>,
}

impl Provenance {
    pub fn new(action: Action, run: Option<TableRun>) -> Self {
        Self {
            token: uuid::Uuid::new_v4().to_string(),
            action,
            run,
            extract: None,
            restored_version: None,
            snapshots: None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub version: u64,
    /// `None` if another tool made it.
    pub provenance: Option<Provenance>,
    /// The files that it took out of the table, each with when, in milliseconds since 1970.
    pub(super) removed: Vec<(String, i64)>,
}

impl Commit {
    pub fn run(&self) -> Option<&TableRun> {
        self.provenance.as_ref()?.run.as_ref()
    }

    pub fn action(&self) -> Option<Action> {
        self.provenance.as_ref().map(|provenance| provenance.action)
    }

    /// Whether a timeline's snapshot is among those that it added.
    pub fn brought(&self, snapshot: i64) -> bool {
        self.provenance
            .as_ref()
            .and_then(|provenance| provenance.snapshots)
            .is_some_and(|(first, last)| (first..=last).contains(&snapshot))
    }

    pub fn extract(&self) -> Option<&MergedExtract> {
        self.provenance.as_ref()?.extract.as_ref()
    }
}

pub(super) fn parse_commit(version: u64, bytes: &[u8]) -> Commit {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Line {
        commit_info: Option<Info>,
        remove: Option<deltalake_core::kernel::Remove>,
    }
    #[derive(Deserialize)]
    struct Info {
        pipetree: Option<Provenance>,
    }
    let mut commit = Commit { version, provenance: None, removed: Vec::new() };
    for line in bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok()) {
        commit.provenance = commit.provenance.or(line.commit_info.and_then(|info| info.pipetree));
        commit.removed.extend(line.remove.map(|file| (file.path, file.deletion_timestamp.unwrap_or(0))));
    }
    commit
}

impl Table {
    /// Every commit, oldest first, so that a version is its index.
    pub async fn commits(&self) -> Result<Vec<Commit>> {
        self.commits_at((0..self.next_version()).collect()).await
    }

    pub async fn commits_at(&self, versions: Vec<u64>) -> Result<Vec<Commit>> {
        let read = |version| async move {
            let gone = || {
                Error::table(format!("{}/{} is missing", self.location, commit_file(version)))
                    .with_help("put it back from a backup; the log is the record of every run and must not be trimmed")
            };
            Ok(parse_commit(version, &self.location.read(&commit_file(version)).await?.ok_or_else(gone)?))
        };
        futures::stream::iter(versions).map(read).buffered(16).try_collect().await
    }
}

impl Commit {
    /// Of all commits, the loads that made the table what it is now, oldest first. Those that were undone are left out.
    pub fn lineage(commits: &[Self]) -> Vec<&Self> {
        let mut loads = Vec::new();
        let mut at = commits.len().checked_sub(1);
        while let Some((index, commit)) = at.and_then(|index| Some((index, commits.get(index)?))) {
            let restored =
                commit.provenance.as_ref().and_then(|provenance| usize::try_from(provenance.restored_version?).ok());
            loads.extend(matches!(commit.action(), Some(Action::Load | Action::Init)).then_some(commit));
            at = match commit.action() {
                Some(Action::Init) => None,
                Some(Action::Restore) => restored.filter(|&version| version < index),
                _ => index.checked_sub(1),
            };
        }
        loads.reverse();
        loads
    }
}
