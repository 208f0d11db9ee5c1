//! What a table with dates has to do: the dates that are waiting, those that are left out, and the loads to undo first.
//!
//! [`extracts`](super::extracts) finds that for dated extracts, and [`follow`](super::follow) for a table that follows its parents.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::left_out::LeftOut;
use super::redo::Redo;
use super::requests::DateRequests;
use crate::clock::{Time, show_time};
use crate::engine::Resources;
use crate::model::{DateMemory, Note, hash_of_extracts};
use crate::source::{Delivery, FileDelivery};
use crate::store::{LedgerEntry, Table};
use crate::text::some_of;
use crate::{Error, Result};

#[derive(Default)]
pub struct Backlog {
    /// Oldest first.
    pub waiting: VecDeque<Arc<dyn Delivery>>,
    /// The loads to undo before the first of those, or a redo that is half done.
    pub redo: Option<Redo>,
    pub memory: DateMemory,
    pub left_out: Vec<LeftOut>,
    pub notes: Vec<Note>,
    /// What to say if nothing is waiting.
    pub idle_note: String,
    /// What to say once `--init` has committed.
    pub init_note: Option<String>,
}

pub fn show_dates(dates: impl IntoIterator<Item = Time>) -> String {
    some_of(&dates.into_iter().map(show_time).collect::<Vec<_>>())
}

impl Backlog {
    /// A backlog with nothing waiting yet. Starting over at a skipped date is the way to take that date in after all.
    pub fn new(table: &Table, requests: &DateRequests, what: &str) -> Self {
        let memory = requests.early_skips.clone();
        let mut backlog = Self { idle_note: format!("no new {what}"), memory, ..Self::default() };
        if let Some(state) = table.state() {
            if let Some(date) = state.last_extract {
                backlog.idle_note += &format!("; the last is of {}", show_time(date));
            }
            backlog.memory = DateMemory { following: None, unfinished_redo: None, ..state.dates.clone() };
        }
        if let Some(date) = requests.redo_from {
            backlog.stop_skipping(date);
        }
        if requests.init && !backlog.memory.skipped.is_empty() {
            let dates = show_dates(backlog.memory.skipped.iter().copied());
            backlog
                .notes
                .push(format!("init: it still skips {dates}; --redo-from with such a date takes it in").into());
        }
        backlog
    }

    pub fn stop_skipping(&mut self, date: Time) {
        self.memory.skipped.retain(|skipped| *skipped != date);
        self.memory.skipped_because_of.remove(&date);
        self.memory.skipped_files.remove(&date);
    }

    /// Notes each `--skip-extract` that has skipped nothing.
    pub fn note_idle_skips(&mut self, requests: &DateRequests) {
        for &date in requests.skip.iter().filter(|date| !self.memory.skipped.contains(date)) {
            self.notes.push(format!("--skip-extract {}: no extract with that date is waiting", show_time(date)).into());
        }
    }

    pub fn skip(&mut self, delivery: &dyn Delivery) {
        let label = delivery.label();
        self.notes.push(format!("{} is skipped for good", label.shown).into());
        let new_date = label.date.filter(|date| !self.memory.skipped.contains(date));
        self.memory.skipped.extend(new_date);
        if let Some(date) = label.date
            && !label.parents.is_empty()
        {
            self.memory.skipped_because_of.insert(date, hash_of_extracts(&[], &label.parents));
        }
    }

    /// Skips these files, and not those of their date that have been loaded or are still to come.
    pub fn skip_files(&mut self, files: &FileDelivery) {
        self.skip(files);
        if let Some((date, names)) = files.label().date.zip(files.lasting_names()) {
            self.memory.skipped_files.entry(date).or_default().extend(names);
        }
    }

    /// What is left of a delivery without all that the table skips.
    pub fn unskipped(&self, delivery: &Arc<dyn Delivery>) -> Option<Arc<dyn Delivery>> {
        let Some(date) = delivery.label().date.filter(|date| self.memory.skipped.contains(date)) else {
            return Some(delivery.clone());
        };
        Some(Arc::new(delivery.as_files()?.without(self.memory.skipped_files.get(&date)?)?))
    }

    pub fn dates(&self) -> impl Iterator<Item = Time> {
        self.waiting.iter().filter_map(|delivery| delivery.label().date)
    }

    /// `--init` takes effect only with a load, so without one the table would keep its old rows.
    pub fn check_init_has_a_date(&self, table: &Table) -> Result<()> {
        let Some(&last) = self.memory.skipped.iter().max() else { return Ok(()) };
        if table.stored.is_none() || !self.waiting.is_empty() {
            return Ok(());
        }
        let skipped = show_dates(self.memory.skipped.iter().copied());
        let help =
            format!("deliver another extract; or first take that one in, with `--redo-from {}`", show_time(last));
        Err(Error::source(format!("--init has nothing to load, as the table skips {skipped}")).with_help(help))
    }

    /// Says which dates of the table `--init` cannot bring back. `why` ends the sentence.
    pub async fn note_dropped_dates(&mut self, table: &Table, why: &str) -> Result<()> {
        // `--init` is also the way past a damaged table, so it must not depend on the old commits.
        let ledger = match table.ledger().await {
            Err(error) if error.is_damage() => return Ok(()),
            ledger => ledger?,
        };
        let waiting: BTreeSet<_> = self.dates().collect();
        let had: BTreeSet<_> = ledger.loads().iter().filter_map(LedgerEntry::date).collect();
        let dropped: Vec<_> = had.difference(&waiting).copied().collect();
        if let (Some(&first), Some(&last)) = (dropped.first(), dropped.last()) {
            let span = match dropped.len() {
                ..=8 => show_dates(dropped),
                count => format!("{count} dates from {} to {}", show_time(first), show_time(last)),
            };
            self.init_note = Some(format!("init: the history of {span} is dropped, {why}"));
        }
        Ok(())
    }
}

pub async fn has_changed_since(delivery: &dyn Delivery, load: &LedgerEntry, resources: &Resources) -> Result<bool> {
    let marks = load.extract.as_ref().map_or(&[][..], |extract| &extract.marks);
    if let Some(extract) = &load.extract
        && hash_of_extracts(&[], &extract.parents) != hash_of_extracts(&[], &delivery.label().parents)
    {
        return Ok(true);
    }
    let Some(stored) = delivery.as_stored() else { return Ok(false) };
    stored.has_changed(&load.source_files, marks, resources).await
}
