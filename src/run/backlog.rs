//! Dated extracts: which are waiting, which are left out, and where `--redo-from` starts.

use std::collections::{BTreeMap, VecDeque};

use crate::clock::{Time, show_time};
use crate::engine::Resources;
use crate::source::Found;
use crate::store::{Change, Commit, Table};
use crate::text::some_of;
use crate::{Error, Result};

/// How a table's extracts relate to what it has merged.
#[derive(Default)]
pub struct Backlog {
    /// Oldest first.
    pub waiting: VecDeque<Found>,
    pub notes: Vec<String>,
    /// All dates that the table passes over, those of this run included.
    pub skipped: Vec<Time>,
}

pub struct Survey<'a> {
    pub table: &'a Table,
    pub resources: &'a Resources,
    /// The table starts anew, from this date on.
    pub anew_from: Option<Time>,
    pub skip: &'a [Time],
    /// Starting over at a skipped date is the way to take it in after all.
    pub unskip: Option<Time>,
}

impl Survey<'_> {
    pub async fn of(&self, extracts: Vec<Found>) -> Result<Backlog> {
        let state = self.table.state().cloned().unwrap_or_default();
        let commits = if self.anew_from.is_some() { Vec::new() } else { self.table.commits().await? };
        let merged: BTreeMap<_, _> =
            Commit::lineage(&commits).into_iter().filter_map(|c| Some((c.extract()?.date, c))).collect();
        // A timeline takes in an older date by itself.
        let last = state.last_extract.filter(|_| self.anew_from.is_none() && state.timeline.is_none());
        let mut backlog = Backlog { skipped: state.skipped_extracts.clone(), ..Backlog::default() };
        backlog.notes.extend(extracts.iter().filter_map(|found| found.passed_over.clone()));
        backlog.skipped.retain(|date| Some(*date) != self.unskip);
        for date in self
            .skip
            .iter()
            .filter(|date| !extracts.iter().any(|found| found.date == Some(**date)) || merged.contains_key(date))
        {
            backlog.notes.push(format!("--skip-extract {}: no extract with that date is waiting", show_time(*date)));
        }
        for (date, found) in extracts.into_iter().filter_map(|found| Some((found.date?, found))) {
            let redo = || format!("it is left out; to merge it, run with --redo-from {}", show_time(date));
            match merged.get(&date) {
                _ if backlog.skipped.contains(&date) => {}
                Some(commit) if self.has_changed(&found, commit).await? => {
                    backlog.notes.push(format!("{} has changed since it was merged, and {}", found.shown(), redo()));
                }
                Some(_) => {}
                None if self.skip.contains(&date) => {
                    backlog.notes.push(format!("{} is skipped for good", found.shown()));
                    backlog.skipped.push(date);
                }
                None if Some(date) <= last || Some(date) < self.anew_from => {
                    backlog.notes.push(format!(
                        "{} is older than the table's last extract, and {}",
                        found.shown(),
                        redo()
                    ));
                }
                None => backlog.waiting.push_back(found),
            }
        }
        Ok(backlog)
    }

    /// A file is hashed again only if its size is the same and its modification time is not.
    async fn has_changed(&self, found: &Found, commit: &Commit) -> Result<bool> {
        let (Some(run), Some(extract)) = (commit.run(), commit.extract()) else { return Ok(false) };
        if found.files.len() != run.source_files.len() {
            return Ok(true);
        }
        for ((now, then), mark) in found.files.iter().zip(&run.source_files).zip(&extract.marks) {
            let is_same = match now.mark == *mark {
                true => now.is_table() || now.size == then.size,
                false => now.size == then.size && now.blake3(self.resources).await?.as_ref() == Some(&then.blake3),
            };
            if !is_same {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// How `--redo-from` gets the table back to before a date.
pub enum Rewind {
    /// It has merged nothing since.
    Nothing,
    Restore(Box<Change>),
    /// There is no earlier state: the first load itself is redone.
    StartAnew(Time),
}

pub async fn rewind(table: &Table, extracts: &[Found], from: Time, skip: &[Time]) -> Result<Rewind> {
    let commits = table.commits().await?;
    let lineage = Commit::lineage(&commits);
    let date = |commit: &Commit| commit.extract().map(|extract| extract.date);
    let Some(first) = lineage.iter().position(|commit| date(commit) >= Some(from)) else { return Ok(Rewind::Nothing) };
    let undone = &lineage[first..];
    // What is undone can come back only from its files.
    let is_there = |commit: &Commit| {
        date(commit).is_some_and(|date| skip.contains(&date) || extracts.iter().any(|found| found.date == Some(date)))
    };
    let name = |commit: &&Commit| date(commit).map_or_else(|| format!("version {}", commit.version), show_time);
    let lost: Vec<_> = undone.iter().filter(|commit| !is_there(commit)).map(name).collect();
    if !lost.is_empty() {
        return Err(Error::source(format!(
            "--redo-from would undo extracts whose files are no longer there: {}",
            some_of(&lost)
        ))
        .with_help("put the files back, or give up each of them with --skip-extract"));
    }
    if first == 0 {
        return Ok(Rewind::StartAnew(undone.iter().filter_map(|commit| date(commit)).fold(from, Time::min)));
    }
    if let Some(change) = table.restoring(undone[0].version - 1).await? {
        return Ok(Rewind::Restore(Box::new(change)));
    }
    let oldest_version = table.loaded()?.state.oldest_version.max(undone[0].version);
    let left = match undone.iter().find(|commit| commit.version > oldest_version).and_then(|commit| date(commit)) {
        Some(date) => format!("the oldest date left to redo from is {}", show_time(date)),
        None => format!(
            "no merged date is left to redo from, up to the last, {}",
            undone.last().map(name).unwrap_or_default()
        ),
    };
    Err(Error::table(format!("vacuum has removed the table's state from before {}; {left}", show_time(from)))
        .with_help("if all extracts are still there, --init rebuilds the table from the first"))
}
