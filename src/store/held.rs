//! Holds several commits back, so that none of them lands unless all can.
//!
//! While commits are held, the table in memory moves on as if they had landed, and their data files are written. No reader
//! sees any of that. The commits then land one after another. A crash in between leaves a whole table at one of them.

use std::fs::File;
use std::sync::Arc;

use super::files::names::meant_for_version;
use super::{Change, Committed, DataFile, Provenance, Stored, Table};
use crate::{ErrorKind, Result};

#[derive(Debug, Clone)]
pub(super) struct HeldCommits {
    /// The last version that has landed.
    landed: Option<Arc<Stored>>,
    pub changes: Vec<Change>,
    /// It keeps `vacuum` from taking the new files for those of a run that has crashed.
    _in_use: Option<Arc<File>>,
}

impl Table {
    /// From here on [`commit`](Self::commit) writes nothing, until the commits are landed or dropped.
    pub fn hold_commits(&mut self) {
        let in_use = self.location.mark_in_use().map(Arc::new);
        self.held = Some(HeldCommits { landed: self.stored.clone(), changes: Vec::new(), _in_use: in_use });
    }

    pub fn holds_commits(&self) -> bool {
        self.held.is_some()
    }

    /// The first version that is not in the log.
    pub(super) fn first_free_version(&self) -> u64 {
        let held = self.held.as_ref().map_or(0, |held| held.changes.len());
        self.next_version() - held as u64
    }

    /// Whether the table in memory is at a version that has not landed.
    pub fn is_ahead(&self) -> bool {
        self.next_version() > self.first_free_version()
    }

    pub(super) fn held_provenance(&self, version: u64) -> Option<&Provenance> {
        let at = usize::try_from(version.checked_sub(self.first_free_version())?).ok()?;
        Some(&self.held.as_ref()?.changes.get(at)?.provenance)
    }

    /// Lands the held commits in order, and gives the last. After an error the table is at the last that has landed, and the rest is dropped.
    pub async fn land_held_commits(&mut self) -> Result<Option<Committed>> {
        let Some(held) = self.held.take() else { return Ok(None) };
        self.stored.clone_from(&held.landed);
        let mut last = None;
        for change in &held.changes {
            match self.commit(change.clone()).await {
                Ok(committed) => last = Some(committed),
                Err(error) => {
                    if error.kind() != ErrorKind::CommitUnknown {
                        self.remove_unused_files(&held.changes).await;
                    }
                    return Err(error);
                }
            }
        }
        Ok(last)
    }

    /// Gives up the held commits, and removes their files.
    pub async fn drop_held_commits(&mut self) {
        let Some(held) = self.held.take() else { return };
        self.stored.clone_from(&held.landed);
        self.remove_unused_files(&held.changes).await;
    }

    /// Removes the files that were written for versions which the table has not reached. What this misses, `vacuum` finds.
    async fn remove_unused_files(&self, changes: &[Change]) {
        let added = changes.iter().flat_map(|change| &change.add).flat_map(DataFile::paths).cloned();
        let unused: Vec<_> = added.filter(|path| meant_for_version(path) >= Some(self.next_version())).collect();
        self.location.remove(&unused).await.ok();
    }
}
