//! Removes from a table's folder every trace of the rows that a commit has taken out.
//!
//! Those rows are in replaced files, in orphans and in what `recover` has set aside. Their values may be bounds in the
//! statistics of commits and checkpoints, and may be quoted in the notes of runs. The commits themselves stay.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use futures::{StreamExt, TryStreamExt};
use serde_json::Value;

use super::damage;
use super::vacuum::remove_files;
use crate::model::{TableRun, Transition};
use crate::store::files::names::{REMEMBERED_FOLDER, SET_ASIDE_FOLDER, STAGING_FOLDER, is_in, meant_for_version};
use crate::store::io::durable::UNFINISHED;
use crate::store::log::checksum;
use crate::store::log::commits::parse_commit;
use crate::store::log::segment::{LOG_FOLDER, READS_AT_ONCE, checkpoint_version, commit_file, split_log_name};
use crate::store::table::{Files, load};
use crate::store::{Change, DataFile, Location, Table};
use crate::{Error, ErrorKind, Result};

/// What is in these is cleared in other ways.
const OWN_FOLDERS: [&str; 3] = [LOG_FOLDER, "_meta", REMEMBERED_FOLDER];

/// What a table's folder held before the commit that takes the rows out.
///
/// A run that wrote one of these files has committed before that commit, or is bound to lose the race with it.
pub struct Purge {
    names: Vec<String>,
    /// The data files that commits name. Another tool may have written some.
    logged: HashSet<String>,
}

impl Purge {
    /// Opens the table. It refuses a damaged one, in which a file that looks unused may hold the only copy of some rows.
    pub async fn begin(location: &Location) -> Result<(Self, Table)> {
        let names = location.names().await?;
        let table = Table::open(location.clone()).await?;
        let mut logged = HashSet::new();
        for commit in table.check_log(&names).await? {
            logged.extend(commit.added.into_iter().chain(commit.removed.into_iter().map(|(path, _)| path)));
        }
        if let Some(stored) = &table.stored {
            table.check_files(&stored.files).await?;
        }
        Ok((Self { names, logged }, table))
    }

    /// `table` is at the commit that has [given up](crate::model::Transition::Erased) the earlier versions, and has no
    /// deletion vector. It gives the files that pipetree did not write, which stay.
    pub async fn finish(self, table: &mut Table) -> Result<Vec<String>> {
        let stored = table.loaded()?.clone();
        let location = table.location.clone();
        let version = stored.version;
        table.start_log_at_checkpoint().await?;

        let live: HashSet<&str> = stored.files.iter().flat_map(DataFile::paths).map(String::as_str).collect();
        let mut unused = Vec::new();
        let mut foreign = Vec::new();
        for name in self.names.into_iter().filter(|name| !live.contains(name.as_str())) {
            let is_ours = self.logged.contains(&name)
                || meant_for_version(&name).is_some()
                || name.ends_with(UNFINISHED)
                || is_in(SET_ASIDE_FOLDER, &name)
                || is_in(STAGING_FOLDER, &name);
            if is_ours {
                unused.push(name);
            } else if !(name.is_empty() || name == LOG_FOLDER || OWN_FOLDERS.iter().any(|own| is_in(own, &name))) {
                foreign.push(name);
            }
        }
        for name in location.names().await?.into_iter().filter(|name| !live.contains(name.as_str())) {
            // All files of the log but the commits are summaries of those, such as checkpoints.
            let is_old_summary = split_log_name(&name).is_some_and(|(own, rest)| own < version && rest != ".json");
            if is_old_summary || meant_for_version(&name).is_some_and(|own| own <= version) {
                unused.push(name);
            }
        }
        unused.sort();
        unused.dedup();
        remove_files(&location, &unused).await?;

        let lost_up_to = stored.state.lasting.log_starts_at;
        Rewriting { location: &location, live: &live, lost_up_to, clears_notes: true }.commits(0..version).await?;
        Ok(foreign)
    }
}

impl Table {
    /// Whether a commit has bounds of a file that is gone, in a column for which `is_wanted` holds with that commit's version.
    pub async fn has_bounds_of_gone_files(&self, is_wanted: impl Fn(u64, &str) -> bool) -> Result<bool> {
        let location = &self.location;
        let there: HashSet<_> = location.names().await?.into_iter().collect();
        let read = |version| async move { Ok::<_, Error>((version, location.read(&commit_file(version)).await?)) };
        let mut commits = futures::stream::iter(0..self.next_version()).map(read).buffer_unordered(READS_AT_ONCE);
        while let Some((version, bytes)) = commits.try_next().await? {
            for line in bytes.unwrap_or_default().split(|byte| *byte == b'\n') {
                let action: Value = serde_json::from_slice(line).unwrap_or_default();
                let file = &action["add"];
                let statistics: Value =
                    serde_json::from_str(file["stats"].as_str().unwrap_or("{}")).unwrap_or_default();
                let mut columns = statistics["minValues"].as_object().into_iter().flat_map(|bounds| bounds.keys());
                let is_gone = file["path"].as_str().is_some_and(|path| !there.contains(path));
                if is_gone && columns.any(|column| is_wanted(version, column)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Removes what the log still tells of the files that are gone, as after `vacuum`. Each version that is whole stays.
    ///
    /// No search finds the rows of those files, but their values may be bounds. With `clears_notes`, quoted values go too.
    pub async fn purge_log(&mut self, clears_notes: bool) -> Result<()> {
        self.remove_fingerprints().await?;
        let location = self.location.clone();
        let names = location.names().await?;
        let there: HashSet<&str> = names.iter().map(String::as_str).collect();
        let mut outdated = BTreeSet::new();
        for version in names.iter().filter_map(|name| checkpoint_version(name)) {
            let files = match load(&location, Some(version), version, Files::Listed).await {
                Ok(then) => Some(then.files),
                // Nothing tells what a damaged checkpoint has.
                Err(error) if error.is_damage() => None,
                Err(error) => return Err(error),
            };
            if files.is_none_or(|files| files.iter().any(|file| !there.contains(file.path.as_str()))) {
                outdated.insert(version);
            }
        }

        // If the table cannot be opened without one of those, a new checkpoint takes over, and the versions before it are lost.
        let stored = self.loaded()?.clone();
        let lost_up_to = stored.state.lasting.log_starts_at;
        let needed = [stored.checkpoint.as_ref().map(|checkpoint| checkpoint.version), lost_up_to];
        if needed.iter().flatten().any(|version| outdated.contains(version)) {
            self.commit(Change::remembering(&stored, [Transition::OldestVersion(self.next_version())])).await?;
            self.start_log_at_checkpoint().await?;
        }
        let is_outdated = |name: &&String| {
            split_log_name(name).is_some_and(|(version, rest)| outdated.contains(&version) && rest != ".json")
        };
        location.remove(&Vec::from_iter(names.iter().filter(is_outdated).cloned())).await?;
        Rewriting { location: &location, live: &there, lost_up_to, clears_notes }.commits(0..stored.version + 1).await
    }

    /// The last commit has a checkpoint. One that stands for lost commits has old statistics too, so that takes over from it.
    async fn start_log_at_checkpoint(&mut self) -> Result<()> {
        let stored = self.loaded()?.clone();
        if stored.checkpoint.as_ref().is_none_or(|checkpoint| checkpoint.version != stored.version) {
            return Err(Error::new(ErrorKind::Io, format!("a checkpoint of {} could not be written", self.location)));
        }
        if stored.state.lasting.log_starts_at.is_some() {
            self.commit(Change::remembering(&stored, [Transition::LogStartsAt(stored.version)])).await?;
        }
        Ok(())
    }
}

/// Takes values out of a table's commits.
struct Rewriting<'a> {
    location: &'a Location,
    /// The files that keep their bounds.
    live: &'a HashSet<&'a str>,
    lost_up_to: Option<u64>,
    clears_notes: bool,
}

impl Rewriting<'_> {
    async fn commits(&self, versions: Range<u64>) -> Result<()> {
        futures::stream::iter(versions).map(|old| self.commit(old)).buffer_unordered(READS_AT_ONCE).try_collect().await
    }

    /// Replaces a commit in one step, if it has values. A damaged one that `recover` has given up is removed.
    async fn commit(&self, version: u64) -> Result<()> {
        let table = self.location;
        let name = commit_file(version);
        let Some(bytes) = table.read(&name).await? else { return Ok(()) };
        match parse_commit(version, &bytes) {
            Ok(_) => {}
            Err(_) if Some(version) <= self.lost_up_to => return table.remove(&[name]).await,
            Err(fault) => return Err(damage::in_log(table, &name, fault)),
        }

        let mut text = String::new();
        let mut has_changed = false;
        for line in String::from_utf8_lossy(&bytes).lines() {
            let action: Value = serde_json::from_str(line).unwrap_or_default();
            let cleaned = self.without_values(action.clone());
            has_changed |= cleaned != action;
            text += &if cleaned == action { format!("{line}\n") } else { format!("{cleaned}\n") };
        }
        if has_changed { table.write(&name, checksum::seal(text).into()).await } else { Ok(()) }
    }

    /// One line of a commit without the bounds of a file that is gone, and without the values that its notes quote.
    fn without_values(&self, mut action: Value) -> Value {
        for kind in ["add", "remove"] {
            let Some(file) = action.get_mut(kind) else { continue };
            let is_live = file["path"].as_str().is_some_and(|path| self.live.contains(path));
            let statistics = file["stats"].as_str().and_then(|text| serde_json::from_str(text).ok());
            if let Some(Value::Object(mut statistics)) = statistics
                && !is_live
            {
                statistics.retain(|name, _| name != "minValues" && name != "maxValues");
                file["stats"] = Value::Object(statistics).to_string().into();
            }
        }
        if self.clears_notes
            && let Some(run) = action.pointer_mut("/commitInfo/pipetree/run")
            && let Ok(record) = serde_json::from_value::<TableRun>(run.clone())
        {
            // Only these members are written anew, so that one which a later release has added stays.
            let cleared = serde_json::json!(record.without_values());
            for name in ["notes", "quoted"] {
                if let Some(member) = run.get_mut(name) {
                    *member = cleared[name].clone();
                }
            }
        }
        action
    }
}
