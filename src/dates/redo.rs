//! A redo: the table goes back to before a date, and its dates from there on are loaded again.
//!
//! This file finds which loads are undone, and how the table gets back to before them.

use std::sync::Arc;

use super::Rewind;
use super::backlog::has_changed_since;
use crate::clock::{Time, show_time};
use crate::compile::{Basis, LoadFlags};
use crate::config::TableConfig;
use crate::engine::Resources;
use crate::model::UnfinishedRedo;
use crate::project::Past;
use crate::source::Delivery;
use crate::store::{Action, Provenance, Stored, Table};
use crate::text::shell_word;
use crate::{Error, Result};

/// How a redo divides a table's loads, by their positions in its lineage.
pub struct Cut {
    /// No undone load has an earlier date.
    pub from: Time,
    pub kept: Vec<usize>,
    /// There is at least one.
    pub undone: Vec<usize>,
}

impl Cut {
    /// `None` if the table has merged no date from this one on.
    pub fn at(past: &Past, from: Time) -> Option<Self> {
        let loads = past.ledger.loads();
        let first = loads.iter().position(|load| load.date() >= Some(from))?;
        let (mut kept, mut undone): (Vec<_>, Vec<_>) = ((0..first).collect(), (first..loads.len()).collect());

        // A timeline may have taken in older dates since. They can stay if their snapshots are all older too.
        let is_older = |at: &usize| loads[*at].date().is_some_and(|date| date < from);
        let (older, newer): (Vec<usize>, Vec<usize>) = undone.iter().copied().partition(is_older);
        if are_apart(past, &[kept.as_slice(), &older].concat(), &newer) {
            kept.extend(older);
            undone = newer;
        }
        let from = undone.iter().filter_map(|&at| loads[at].date()).fold(from, Time::min);
        Some(Self { from, kept, undone })
    }

    /// Whether the table can be taken back, as far as the log tells.
    pub fn is_possible(&self, past: &Past) -> bool {
        !past.compiler.traits().builds_on_stored_rows || past.can_give(&self.kept)
    }
}

/// Whether every snapshot of the `earlier` loads comes before every snapshot of the `later` ones.
fn are_apart(past: &Past, earlier: &[usize], later: &[usize]) -> bool {
    let snapshots = |at: &usize| past.ledger.loads()[*at].snapshots;
    let last = earlier.iter().filter_map(snapshots).map(|(_, last)| last).max();
    later.iter().filter_map(snapshots).all(|(first, _)| Some(first) > last)
}

pub struct Redo {
    past: Past,
    /// `None` if an earlier run has taken the table back, and was cut short after that.
    cut: Option<Cut>,
    /// What the table remembers of this redo until its last commit.
    pub unfinished: UnfinishedRedo,
}

/// How a table gets back to before a date.
pub enum WayBack {
    /// It is there already.
    Needless,
    /// By a commit of its own.
    Commit(Rewind),
    /// The first load that follows does it. With `init` there was no earlier state, so the table starts anew.
    ByFirstLoad { from: Time, init: bool },
}

impl Redo {
    /// `None` if there is nothing to undo, and no redo to finish.
    pub fn of(past: Past, cut: Option<Cut>) -> Option<Self> {
        let earlier = past.present.state.dates.unfinished_redo;
        let undone = cut.iter().flat_map(|cut| &cut.undone).filter_map(|&at| past.ledger.loads()[at].date());
        let through = undone.chain(earlier.map(|redo| redo.through)).max()?;
        let former_version = earlier.map_or(past.present.version, |redo| redo.former_version);
        Some(Self { past, cut, unfinished: UnfinishedRedo { former_version, through } })
    }

    /// The first date that is undone, unless the table has been taken back already.
    pub fn from(&self) -> Option<Time> {
        self.cut.as_ref().map(|cut| cut.from)
    }

    /// The table before the redo, if it has surrogate keys to keep.
    pub async fn former(&self) -> Result<Option<Arc<Stored>>> {
        if self.past.present.state.surrogate_key.is_none() {
            return Ok(None);
        }
        self.past.versions.whole(self.unfinished.former_version).await
    }

    /// The limit that `--max-missing-ratio` once set for this same delivery, to let it past the `usual` one.
    pub async fn lifted_limit(
        &self,
        delivery: &dyn Delivery,
        usual: f64,
        resources: &Resources,
    ) -> Result<Option<f64>> {
        let mut earlier = self.past.ledger.entries().iter().filter(|entry| entry.date() == delivery.label().date);
        let Some(load) = earlier.rfind(|load| load.missing_ratio > Some(usual)) else { return Ok(None) };
        Ok(if has_changed_since(delivery, load, resources).await? { None } else { load.missing_limit })
    }

    /// `flags` are those of the loads to come.
    pub async fn way_back(&self, config: &TableConfig, flags: LoadFlags, has_loads_to_come: bool) -> Result<WayBack> {
        let table = self.past.table();
        let Some(cut) = &self.cut else { return Ok(WayBack::Needless) };
        let by_first_load = |init| {
            Basis::new(&config.rules, table.definition(), flags)?;
            Ok(WayBack::ByFirstLoad { from: cut.from, init })
        };
        // A load that replaces all rows needs none of the earlier ones.
        let needs_no_rows = has_loads_to_come && !self.past.compiler.traits().builds_on_stored_rows;
        if needs_no_rows && config.follows_dates {
            return by_first_load(false);
        }
        if cut.kept.is_empty() && has_loads_to_come {
            return by_first_load(true);
        }
        if cut.kept.is_empty() {
            let from = show_time(cut.from);
            let fault = format!("a redo from {from} would undo every load, and no date is left to load");
            return Err(Error::source(fault).with_help("deliver an extract first, or skip fewer dates"));
        }

        if !needs_no_rows {
            check_keeps_edits(&self.past, cut, config)?;
        }
        let mut rewind = match self.past.version_with(&cut.kept) {
            Some(version) => Rewind::to_version(table, version, &config.name, true).await?,
            None => None,
        };
        if rewind.is_none() && are_apart(&self.past, &cut.kept, &cut.undone) {
            let provenance = Provenance { undoes_from: Some(cut.from), ..Provenance::new(Action::Restore) };
            rewind = Rewind::by_own_rows(&self.past, &cut.kept, &config.name, provenance).await?;
        }
        match rewind {
            Some(rewind) => {
                Basis::new(&config.rules, Some(rewind.definition()), flags)?;
                Ok(WayBack::Commit(rewind))
            }
            None if needs_no_rows => by_first_load(false),
            None => Err(past_is_gone(&self.past, cut.from, config)),
        }
    }
}

fn flags_of_whole_redo(past: &Past, config: &TableConfig) -> String {
    let first = past.dates().min().map(show_time).unwrap_or_default();
    format!("--select {} --redo-from {first}", shell_word(&config.name.to_string()))
}

/// No extract has what another tool did, so going back to before an accepted edit would undo it, even in rows of the dates that stay.
fn check_keeps_edits(past: &Past, cut: &Cut, config: &TableConfig) -> Result<()> {
    let Some(version) = cut.kept.last().and_then(|&last| past.ledger.edit_after(last)) else { return Ok(()) };
    let from = show_time(cut.from);
    Err(Error::table(format!("a redo from {from} would undo what another tool has changed in version {version}"))
        .with_help(format!(
            "put that change into the extracts, and rebuild the table from them alone with `{}`",
            flags_of_whole_redo(past, config)
        )))
}

/// The error for a table that cannot be taken back to before a date.
pub fn past_is_gone(past: &Past, from: Time, config: &TableConfig) -> Error {
    let is_possible = |date: &Time| Cut::at(past, *date).is_some_and(|cut| past.can_give(&cut.kept));
    let left = match past.dates().filter(|date| *date > from).filter(is_possible).min() {
        Some(date) => format!("the oldest date left to redo from is {}", show_time(date)),
        None => {
            let last = past.dates().max().map(show_time).unwrap_or_default();
            format!("it has no later state to go back to either, up to its last date, {last}")
        }
    };
    let flags = flags_of_whole_redo(past, config);
    let help = match config.follows_dates {
        true => format!(
            "`{flags}` rebuilds the table from its first date; a later --redo-from keeps what it has before that"
        ),
        false => format!("if all extracts are still there, `{flags}` rebuilds the table from the first"),
    };
    let kept = Cut::at(past, from).map(|cut| cut.kept).unwrap_or_default();
    let remover = past.present.state.remover_of(past.version_with(&kept).unwrap_or(0));
    Error::table(format!("{remover} has removed the table's state from before {}; {left}", show_time(from)))
        .with_details(past.remark_on_refreshed(&kept))
        .with_help(help)
}

/// No file could bring imported history back, so no redo may undo it.
pub fn check_redo_is_after(table: &Table, redo_from: Option<Time>) -> Result<()> {
    let Some((until, from)) = table.state().and_then(|state| state.imported_until).zip(redo_from) else {
        return Ok(());
    };
    if from > until {
        return Ok(());
    }
    let message =
        format!("--redo-from {} lies within its imported history, which ends at {}", show_time(from), show_time(until));
    Err(Error::config(message)
        .with_help("redo from a later date, or import a corrected history with `pipetree import --init`"))
}
