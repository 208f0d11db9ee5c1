//! Lets a table go on after its log has been damaged, or after its folder has been put back from a backup.
//!
//! It goes on from the last version that is whole. Nothing is destroyed: what came after that version is moved to a
//! folder that nothing reads.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use super::damage::{agree, cut_commit, cut_restore, first_stray_commit};
use crate::clock;
use crate::model::Transition;
use crate::store::files::names::{SET_ASIDE_FOLDER, finished_data_file};
use crate::store::log::head::Head;
use crate::store::log::segment::{
    LAST_CHECKPOINT, Listing, READS_AT_ONCE, checkpoint_version, read_commit, split_log_name,
};
use crate::store::table::{Files, load};
use crate::store::{Change, Commit, Location, Stored, Table};
use crate::text::some_of;
use crate::{Error, ErrorKind, Result};

/// What it takes to make a table whole again.
#[derive(Debug)]
pub struct Recovery {
    table: Table,
    /// The commit that ends the recovery.
    change: Change,
    /// The highest version that the table is known to have had.
    reached: u64,
    /// Damaged commits that a checkpoint makes up for.
    covered: Vec<u64>,
    /// The files to set aside.
    files: Vec<String>,
    folder: String,
}

impl Recovery {
    /// `None` if the log needs nothing. `reached` is a version that the caller knows the table to have had.
    pub async fn plan(location: &Location, reached: Option<u64>) -> Result<Option<Self>> {
        let head = Head::read(location).await?;
        let names = location.names().await?;
        let mut listing = Listing::of(location, None).await?;
        let Some(latest) = listing.latest else {
            let mut table = Table::open(location.clone()).await?;
            if let Some(version) = reached
                && !table.has_head()
            {
                table.check_has_reached(version).await?;
            }
            return Ok(None);
        };
        let (damaged, stray) = damaged_commits(location, latest, &names).await?;
        // A checkpoint of the other history is whole, and makes up for nothing.
        listing.checkpoints.retain(|&version| stray.is_none_or(|stray| version < stray));
        let checkpoint = sound_checkpoint(location, &listing, &damaged, head.as_ref()).await?;
        let (covered, uncovered): (Vec<u64>, Vec<u64>) =
            damaged.iter().partition(|&&version| Some(version) <= checkpoint);
        let version = match uncovered.first() {
            None => latest,
            Some(first) => first.checked_sub(1).ok_or_else(|| nothing_is_whole(location))?,
        };
        let stored = load(location, checkpoint, version, Files::Listed).await?;

        let mut files: Vec<_> = names.into_iter().filter(|name| is_after(name, version, checkpoint)).collect();
        // The newest commit goes first, so that a recovery that is cut short leaves no gap in the log.
        files.sort_by(|a, b| (split_log_name(b), b).cmp(&(split_log_name(a), a)));
        if files.iter().any(|name| checkpoint_version(name).is_some()) && location.exists(LAST_CHECKPOINT).await? {
            files.insert(0, LAST_CHECKPOINT.to_owned());
        }
        let head = head.filter(|head| head.table_id == stored.id);
        let reached = head.as_ref().map_or(reached, |head| head.version).unwrap_or(0).max(latest);
        let covered: Vec<_> =
            covered.into_iter().filter(|&old| Some(old) > stored.state.lasting.log_starts_at).collect();
        // Files for the next version, or written ahead, are those of a run that crashed or of one that is under way.
        let is_next = |name: &String| {
            finished_data_file(name).is_some_and(|attempt| attempt.version == version + 1 || attempt.is_ahead)
        };
        if reached == version && covered.is_empty() && files.iter().all(is_next) {
            return Ok(None);
        }

        let change = closing_commit(&stored, head.as_ref(), if covered.is_empty() { None } else { checkpoint });
        let table = Table::at_version(location.clone(), Arc::new(stored));
        if !table.has_files(&table.loaded()?.files).await? {
            let fault = format!(
                "the last whole version of {location} is {version}, and `vacuum` has removed files of that version"
            );
            let help = "put the log back from a backup; to give up the table's history and load it anew, move its folder away and run with --init";
            return Err(Error::table(fault).with_help(help));
        }
        let folder = format!("{SET_ASIDE_FOLDER}/{}", clock::execution_id(clock::now()));
        Ok(Some(Self { table, change, reached, covered, files, folder }))
    }

    /// What it does, one sentence each.
    pub fn describe(&self) -> Vec<String> {
        let Some(stored) = &self.table.stored else { return Vec::new() };
        let run = stored.state.lasting.last_start.map(|start| format!(", as after run {}", clock::execution_id(start)));
        let mut lines = vec![format!(
            "it goes on from version {} with {} row(s){}",
            stored.version,
            stored.rows(),
            run.unwrap_or_default()
        )];
        if self.reached > stored.version {
            let first = stored.version + 1;
            lines.push(format!(
                "the changes of version(s) {first} to {} are given up; deliver their extracts again",
                self.reached
            ));
        }
        if !self.covered.is_empty() {
            let versions: Vec<_> = self.covered.iter().map(ToString::to_string).collect();
            lines.push(format!(
                "a checkpoint makes up for the commit(s) of version {}: no row is lost, and `restore` reaches back only to version {}",
                some_of(&versions),
                self.change.state.lasting.oldest_version
            ));
        }
        if !self.files.is_empty() {
            lines.push(format!("{} file(s) go to {}/{}", self.files.len(), self.table.location, self.folder));
        }
        lines
    }

    /// Gives the version of its commit. If it is cut short, the table is still refused, and running it again finishes it.
    pub async fn carry_out(mut self) -> Result<u64> {
        for name in &self.files {
            self.table.location.rename(name, &format!("{}/{name}", self.folder)).await?;
        }
        let committed = self.table.commit(self.change).await?;
        committed.head_fault.map_or(Ok(committed.version), Err)
    }
}

fn nothing_is_whole(location: &Location) -> Error {
    Error::table(format!("the first commit of {location} is damaged, so there is no whole version to go on from"))
        .with_help("put it back from a backup; to give up the table's history and load it anew, move its folder away and run with --init")
}

/// Whether a file belongs to a later version than this one, or is a checkpoint after the sound one.
fn is_after(name: &str, version: u64, checkpoint: Option<u64>) -> bool {
    let own = split_log_name(name).map(|(own, _)| own).or(finished_data_file(name).map(|origin| origin.version));
    own > Some(version) || checkpoint_version(name) > checkpoint
}

/// Turns an error about damage into `None`. One about the store stays an error, as it says nothing about the file.
fn if_sound<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is_damage() => Ok(None),
        Err(error) if error.kind() == ErrorKind::Conflict => Err(error.with_help("stop other runs, and run it again")),
        Err(error) => Err(error),
    }
}

/// The versions whose commits are missing or damaged, in ascending order, and the first that is of another history.
async fn damaged_commits(location: &Location, latest: u64, names: &[String]) -> Result<(Vec<u64>, Option<u64>)> {
    let read = |version| async move { if_sound(read_commit(location, version).await.map(|(commit, _)| commit)) };
    let all: Vec<Option<Commit>> =
        futures::stream::iter(0..=latest).map(read).buffered(READS_AT_ONCE).try_collect().await?;
    let mut damaged: Vec<_> = (0..).zip(&all).filter(|(_, commit)| commit.is_none()).map(|(at, _)| at).collect();
    let whole: Vec<_> = all.into_iter().flatten().collect();
    let stray = first_stray_commit(&whole);
    damaged.extend(stray);
    damaged.extend(cut_commit(&whole, names));
    damaged.extend(if_sound(cut_restore(location, &whole).await)?.flatten());
    damaged.sort_unstable();
    Ok((damaged, stray))
}

/// The newest checkpoint that can be read, has the hash in the head, and agrees with the commits if those are whole.
async fn sound_checkpoint(
    location: &Location,
    listing: &Listing,
    damaged: &[u64],
    head: Option<&Head>,
) -> Result<Option<u64>> {
    for &version in listing.checkpoints.iter().rev() {
        let Some(stored) = if_sound(load(location, Some(version), version, Files::Listed).await)? else { continue };
        if head.is_some_and(|head| head.disowns_checkpoint_of(&stored)) {
            continue;
        }
        let can_be_replayed = damaged.first().is_none_or(|&first| first > version);
        if !can_be_replayed || agree(&stored, &load(location, None, version, Files::Listed).await?) {
            return Ok(Some(version));
        }
    }
    Ok(None)
}

/// A commit that changes no row. `new_start` is the checkpoint that takes the place of the commits up to it.
fn closing_commit(stored: &Stored, head: Option<&Head>, new_start: Option<u64>) -> Change {
    let reached =
        head.map(|&Head { last_start, last_surrogate, .. }| Transition::Reached { last_start, last_surrogate });
    let cut =
        new_start.map(|checkpoint| [Transition::LogStartsAt(checkpoint), Transition::OldestVersion(checkpoint + 1)]);
    Change::remembering(stored, reached.into_iter().chain(cut.into_iter().flatten()))
}
