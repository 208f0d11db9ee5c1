//! Finds and removes the files that a table no longer needs.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::TryStreamExt;
use object_store::ObjectMeta;

use super::durable::UNFINISHED;
use super::writer::meant_for_version;
use super::{Action, Change, Provenance, Table};
use crate::{Result, clock};

/// Files that can go.
#[derive(Debug, Default)]
pub struct Sweep {
    pub files: Vec<String>,
    pub bytes: u64,
    /// Without the files, this is the oldest version that is whole.
    oldest_version: u64,
}

/// The checkpoints after which two more had been written by `cutoff`, so that no reader is still opening them.
///
/// Every commit stays in the log, so each version can be read without them.
fn stale_checkpoints(listed: &[(String, ObjectMeta)], cutoff: i64) -> Vec<&(String, ObjectMeta)> {
    let is_checkpoint = |name: &str| name.starts_with("_delta_log/") && name.ends_with(".checkpoint.parquet");
    let mut all: Vec<_> = listed.iter().filter(|(name, _)| is_checkpoint(name)).collect();
    all.sort_by_key(|(name, _)| name);
    let stale = all.array_windows().filter(|[_, _, (_, later)]| later.last_modified.timestamp_millis() <= cutoff);
    stale.map(|[first, ..]| *first).collect()
}

impl Table {
    /// The files that left the table more than `retain` ago, those that a failed run left behind as long ago, and old
    /// checkpoints.
    pub async fn sweep(&self, retain: Duration) -> Result<Sweep> {
        let listed: Vec<_> = self.location.list().try_collect().await?;
        // In this order: a run that wrote a listed file has either committed by now, or still marks the folder.
        let is_idle = self.location.is_idle();
        let table = Self::open(self.location.clone()).await?;
        let live: HashSet<&str> =
            table.stored.iter().flat_map(|stored| &stored.files).map(|file| file.path.as_str()).collect();
        let commits = table.commits().await?;
        let removals =
            commits.iter().flat_map(|c| c.removed.iter().map(|(path, when)| (path.as_str(), (c.version, *when))));
        let removed: HashMap<_, _> = removals.collect();
        let cutoff =
            clock::now().timestamp_millis().saturating_sub(i64::try_from(retain.as_millis()).unwrap_or(i64::MAX));

        let mut sweep = Sweep::default();
        for (name, meta) in stale_checkpoints(&listed, cutoff) {
            sweep.bytes += meta.size;
            sweep.files.push(name.clone());
        }
        for (name, meta) in listed.into_iter().filter(|(name, _)| !live.contains(name.as_str())) {
            let meant_for = meant_for_version(name.replace("/.", "/").trim_start_matches('.'));
            let is_orphan = meant_for.is_some_and(|version| version < table.next_version())
                || (is_idle && (meant_for.is_some() || name.ends_with(UNFINISHED)));
            let (whole_from, unused_since) = match removed.get(name.as_str()) {
                Some(&removal) => removal,
                None if is_orphan => (0, meta.last_modified.timestamp_millis()),
                None => continue,
            };
            if unused_since <= cutoff {
                sweep.oldest_version = sweep.oldest_version.max(whole_from);
                sweep.bytes += meta.size;
                sweep.files.push(name);
            }
        }
        Ok(sweep)
    }

    /// Removes what [`Table::sweep`] found since this table was opened.
    ///
    /// A commit first says which versions are lost. A `restore` that would bring such a file back either sees that
    /// commit or races with it, and then one of the two starts again.
    pub async fn remove_swept(&mut self, sweep: &Sweep) -> Result<()> {
        if let Some(stored) = self.stored.as_ref().filter(|stored| sweep.oldest_version > stored.state.oldest_version) {
            let mut change = Change::of(stored, Provenance::new(Action::Vacuum, None));
            change.state.oldest_version = sweep.oldest_version;
            self.commit(change).await?;
        }
        self.location.remove(&sweep.files).await?;
        // A cluster writes each task's files into a folder of their own. Removing one fails unless it is empty.
        let folders = sweep.files.iter().flat_map(|name| name.rmatch_indices('/').map(|(end, _)| &name[..end]));
        for folder in folders.filter(|folder| meant_for_version(folder).is_some()) {
            self.location.child(folder).on_disk().into_iter().for_each(|path| drop(std::fs::remove_dir(path)));
        }
        Ok(())
    }
}
