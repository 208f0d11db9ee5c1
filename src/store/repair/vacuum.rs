//! Finds and removes the files that a table no longer needs.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::TryStreamExt;
use object_store::ObjectMeta;

use crate::clock;
use crate::model::Transition;
use crate::store::files::names::{SET_ASIDE_FOLDER, is_in, meant_for_version};
use crate::store::io::durable::UNFINISHED;
use crate::store::log::segment::checkpoint_version;
use crate::store::{Change, DataFile, FingerprintList, Location, Table};
use crate::{ErrorKind, Result};

/// The files of a table that can go.
#[derive(Debug)]
pub struct Sweep {
    pub table: Table,
    /// In the order in which they can go, which costs `restore` the oldest versions first.
    files: Vec<Unused>,
}

#[derive(Debug)]
struct Unused {
    name: String,
    size: u64,
    /// Without the file, this is the oldest version that is whole. It is 0 if no version needs the file.
    whole_from: u64,
}

/// The checkpoints after which two more had been written by `cutoff`, so that no reader is still opening them.
///
/// Every commit stays in the log, so each version can be read without them.
fn stale_checkpoints(listed: &[(String, ObjectMeta)], cutoff: i64) -> Vec<&(String, ObjectMeta)> {
    let mut all: Vec<_> = listed.iter().filter(|(name, _)| checkpoint_version(name).is_some()).collect();
    all.sort_by_key(|(name, _)| name);
    let stale = all.array_windows().filter(|[_, _, (_, later)]| later.last_modified.timestamp_millis() <= cutoff);
    stale.map(|[first, ..]| *first).collect()
}

impl Sweep {
    /// The files that left the table more than `retain` ago, those that a failed run left behind as long ago, and old
    /// checkpoints.
    ///
    /// It refuses a damaged table, in which a file that looks unused may hold the only copy of some rows.
    pub async fn find(location: &Location, retain: Duration) -> Result<Self> {
        let listed: Vec<_> = location.list().try_collect().await?;
        // In this order: a run that wrote a listed file has either committed by now, or still marks the folder.
        let is_idle = location.hold_if_idle().is_some();
        let table = Table::open(location.clone()).await?;
        let names: Vec<_> = listed.iter().map(|(name, _)| name.clone()).collect();
        let commits = table.check_log(&names).await?;

        let files = table.stored.iter().flat_map(|stored| &stored.files);
        let mut live: HashSet<&str> = files.flat_map(DataFile::paths).map(String::as_str).collect();
        let fingerprints = table.fingerprint_list().await?;
        live.extend(fingerprints.iter().flat_map(FingerprintList::names));
        let mut removed = HashMap::new();
        for commit in &commits {
            removed.extend(commit.removed.iter().map(|(path, when)| (path.as_str(), (commit.version, *when))));
        }
        let cutoff =
            clock::now().timestamp_millis().saturating_sub(i64::try_from(retain.as_millis()).unwrap_or(i64::MAX));

        let mut files = Vec::new();
        let log_starts_at = table.state().and_then(|state| state.lasting.log_starts_at);
        for (name, meta) in stale_checkpoints(&listed, cutoff) {
            if checkpoint_version(name) != log_starts_at {
                files.push(Unused { name: name.clone(), size: meta.size, whole_from: 0 });
            }
        }
        let unfinished_redo = table.state().and_then(|state| state.dates.unfinished_redo);
        for (name, meta) in listed {
            if live.contains(name.as_str()) || is_in(SET_ASIDE_FOLDER, &name) {
                continue;
            }
            let meant_for = meant_for_version(&name);
            let is_orphan = meant_for.is_some_and(|version| version < table.next_version())
                || (is_idle && (meant_for.is_some() || name.ends_with(UNFINISHED)));
            let (whole_from, unused_since) = match removed.get(name.as_str()) {
                Some(&removal) => removal,
                None if is_orphan => (0, meta.last_modified.timestamp_millis()),
                None => continue,
            };
            let is_needed_by_redo = unfinished_redo.is_some_and(|redo| whole_from > redo.former_version);
            if unused_since <= cutoff && !is_needed_by_redo {
                files.push(Unused { name, size: meta.size, whole_from });
            }
        }
        files.sort_by_key(|file| file.whole_from);
        let sweep = Self { table, files };
        sweep.check_successors().await?;
        Ok(sweep)
    }

    /// Checks the live files that took over the rows of the files that are to go. Older ones were checked last time.
    async fn check_successors(&self) -> Result<()> {
        let first_replaced = self.files.iter().map(|file| file.whole_from).find(|&version| version > 0);
        let (Some(stored), Some(first_replaced)) = (&self.table.stored, first_replaced) else { return Ok(()) };
        let mut successors = stored.files.clone();
        successors.retain(|file| file.paths().any(|path| meant_for_version(path) >= Some(first_replaced)));
        self.table.check_files(&successors).await
    }

    pub fn names(&self) -> Vec<String> {
        self.files.iter().map(|file| file.name.clone()).collect()
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    /// Removes the files.
    ///
    /// A commit first says which versions are lost. A `restore` that would bring such a file back either sees that
    /// commit or races with it, and then one of the two starts again.
    pub async fn remove(&mut self) -> Result<()> {
        let oldest_version = self.table.state().map_or(0, |state| state.lasting.oldest_version);
        let names = self.names();
        let (unneeded, needed_by_restore) =
            names.split_at(self.files.partition_point(|file| file.whole_from <= oldest_version));
        remove_files(&self.table.location, unneeded).await?;
        if needed_by_restore.is_empty() {
            return Ok(());
        }
        match self.commit_oldest_version().await {
            Ok(()) => remove_files(&self.table.location, needed_by_restore).await,
            // A full disk has no room for that commit. While no run can write here, the files may go first.
            Err(error) if error.kind() == ErrorKind::Io => {
                let Some(_hold) = self.table.location.hold_if_idle() else { return Err(error) };
                if self.table.has_moved_on().await? {
                    return Err(error);
                }
                remove_files(&self.table.location, needed_by_restore).await?;
                self.commit_oldest_version().await
            }
            Err(error) => Err(error),
        }
    }

    async fn commit_oldest_version(&mut self) -> Result<()> {
        let oldest = Transition::OldestVersion(self.files.last().map_or(0, |file| file.whole_from));
        let change = Change::remembering(self.table.loaded()?, [oldest]);
        self.table.commit(change).await.map(drop)
    }
}

pub async fn remove_files(location: &Location, names: &[String]) -> Result<()> {
    location.remove(names).await?;
    // Early releases wrote a cluster's files into folders of their own. Removing one fails unless it is empty.
    let folders = names.iter().flat_map(|name| name.rmatch_indices('/').map(|(end, _)| &name[..end]));
    for folder in folders.filter(|folder| meant_for_version(folder).is_some()) {
        if let Some(path) = location.child(folder).on_disk() {
            std::fs::remove_dir(path).ok();
        }
    }
    Ok(())
}
