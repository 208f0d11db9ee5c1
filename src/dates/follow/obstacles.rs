//! What keeps a table from following all dates of its parents: a parent's `--init`, runs by the clock, and a past that is gone.
//!
//! Each is an error. `--redo-from` gets past it, and the table then leaves its dates before that one as they are.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use super::{Cause, Divergence, Follower};
use crate::clock::{Time, show_time};
use crate::dates::backlog::show_dates;
use crate::dates::logic::FollowedParent;
use crate::dates::redo::{Cut, past_is_gone};
use crate::model::{Note, Warning};
use crate::store::LedgerEntry;
use crate::text::shell_word;
use crate::{Error, Result};

/// Why a parent cannot give a date.
fn why_gone(parent: &FollowedParent, date: Time) -> String {
    let name = &parent.name;
    let shown = show_time(date);
    if parent.past.is_within_import(date) {
        format!("{name} has imported history, and no runs, for {shown}")
    } else if parent.past.started_after(date) {
        format!("{name} starts after {shown}")
    } else {
        format!("{} has removed {name} as it was after {shown}", parent.past.remover_of(date))
    }
}

impl<'a> Follower<'a> {
    /// Stops following the dates before `--redo-from`, if that lies after `obstacle`. It tells whether it did.
    fn leave_behind(&mut self, obstacle: Option<Time>) -> bool {
        let Some(date) = self.redo_from.filter(|date| Some(*date) > obstacle) else { return false };
        if self.following.since != Some(date) {
            self.following.since = Some(date);
            self.notes.push(
                format!("it follows its parents from {} on, and keeps what it has before that", show_time(date)).into(),
            );
        }
        true
    }

    /// After a parent's `--init`, this table may hold the only copy of that parent's past.
    pub(super) fn check_parents_kept_their_past(&mut self) -> Result<()> {
        let known = std::mem::take(&mut self.following.parents);
        for parent in self.parents {
            let name = parent.name.to_string();
            let initialized_at = parent.initialized_at();
            if known.get(&name).is_some_and(|known| *known != initialized_at) {
                self.check_redo_loses_no_date(Time::MAX_UTC)?;
                if !self.leave_behind(None) {
                    let command = &self.command;
                    return Err(Error::table(format!("{name} has been loaded anew, and this table may hold the only copy of its past"))
                        .with_help(format!(
                            "`{command} --init` rebuilds it from what the parents have now; `{command} --redo-from DATE` keeps what it has before that date"
                        )));
                }
            }
            self.following.parents.insert(name, initialized_at);
        }
        Ok(())
    }

    /// A redo may go back into the dates that were left behind, as a parent's past may have been brought back.
    pub(super) fn follow_again_from_redo(&mut self) -> Result<()> {
        let (Some(from), Some(since)) = (self.redo_from, self.following.since) else { return Ok(()) };
        self.check_redo_loses_no_date(since)?;
        self.following.since = Some(since.min(from));
        Ok(())
    }

    /// Refuses a `--redo-from` that would undo a date before `until` whose extract a parent had then and lacks now.
    fn check_redo_loses_no_date(&self, until: Time) -> Result<()> {
        let (Some(own), Some(from)) = (self.own, self.redo_from) else { return Ok(()) };
        for parent in self.parents {
            let mut lost = Vec::new();
            for load in own.ledger.loads().iter().filter_map(|load| load.extract.as_ref()) {
                let is_undone = from <= load.date && load.date < until && !self.skip.contains(&load.date);
                let Some(then) = load.parents.get(&parent.name.to_string()) else { continue };
                let now = parent.past.seen_after(load.date);
                let has_lost_extract = then.extracts.is_some() && now.extracts.is_none();
                let has_lost_runs = parent.is_by_runs && then.runs > 0 && now.runs == 0;
                if is_undone && (has_lost_extract || has_lost_runs) {
                    lost.push(load.date);
                }
            }
            let Some(&last) = lost.last() else { continue };
            let next = self.dates.iter().copied().find(|date| *date > last).unwrap_or(last + TimeDelta::days(1));
            let command = &self.command;
            let name = &parent.name;
            return Err(Error::table(format!(
                "{name} no longer has {}, and a redo from {} would drop what may be the only copy",
                show_dates(lost),
                show_time(from)
            ))
            .with_help(format!(
                "`{command} --redo-from {}` keeps what it has before that date; `{command} --init` gives it up",
                show_time(next)
            )));
        }
        Ok(())
    }

    /// Says so if a parent's past has changed, since the table's last run, in the dates that it has left behind.
    pub(super) fn note_changes_left_behind(&mut self) {
        let (Some(own), Some(since)) = (self.own, self.following.since) else { return };
        let loads = own.ledger.loads();
        let Some(last_left) = loads.iter().filter_map(LedgerEntry::time).filter(|time| *time < since).max() else {
            return;
        };
        let last_run = loads.iter().filter_map(|load| load.execution_id).max();
        for parent in self.parents {
            if Some(parent.past.seen_after(last_left).last_run) > last_run {
                self.notes.push(Note::warning(Warning::History, format!(
                    "the past of {} up to {} has changed, and what this table has for that time stays as it is; --init rebuilds it",
                    parent.name,
                    show_time(last_left)
                )));
            }
        }
    }

    /// Runs by the clock cannot be redone, so the table can follow only the dates after the last of them.
    pub(super) fn check_clock_runs(&mut self) -> Result<()> {
        let Some(own) = self.own else { return Ok(()) };
        let by_clock = own.ledger.loads().iter().filter(|load| load.date().is_none());
        let Some(last) = by_clock.filter_map(LedgerEntry::time).max() else { return Ok(()) };
        if self.following.since > Some(last) {
            return Ok(());
        }
        // A run with `--as-of` counts as one for that date.
        let had: BTreeSet<_> = own.ledger.loads().iter().filter_map(LedgerEntry::time).collect();
        let missed = self.followed().find(|date| *date <= last && !had.contains(date));
        if let Some(date) = missed.or(self.redo_from.filter(|date| *date <= last))
            && !self.leave_behind(Some(last))
        {
            let command = &self.command;
            let next_day = (last + TimeDelta::days(1)).date_naive();
            return Err(Error::config(format!(
                "it has run by the clock until {}, so it can follow only later dates, and not {}",
                show_time(last),
                show_time(date)
            ))
            .with_help(format!(
                "`{command} --init` rebuilds it date by date; `{command} --redo-from {next_day}` keeps its rows and follows from then on; `follow_dates: false` lets it go on by the clock"
            )));
        }
        self.following.since = self.following.since.max(Some(last + TimeDelta::milliseconds(1)));
        Ok(())
    }

    /// The last of these dates that a parent can no longer give, with that parent.
    fn last_gone(&self, dates: impl DoubleEndedIterator<Item = Time>) -> Option<(Time, &'a FollowedParent)> {
        dates.rev().find_map(|date| Some((date, self.parents.iter().find(|parent| !parent.past.can_give_date(date))?)))
    }

    pub(super) fn start_at_oldest_date_left(&mut self) {
        let Some((gone, parent)) = self.last_gone(self.followed()) else { return };
        let (Some(first), Some(start)) = (self.followed().next(), self.followed().find(|date| *date > gone)) else {
            return;
        };
        self.notes.push(Note::warning(
            Warning::History,
            format!(
                "it starts at {} and not at {}, because {}",
                show_time(start),
                show_time(first),
                why_gone(parent, gone)
            ),
        ));
        self.following.since = Some(start);
    }

    /// `None` if no date is to be redone. It fails if the past that is needed is gone, of a parent or of the table itself.
    pub(super) fn first_date_to_redo(&mut self, divergence: Option<&Divergence<'_>>) -> Result<Option<Time>> {
        let mut from = divergence.map(|divergence| divergence.from).into_iter().chain(self.redo_from).min();
        let skip = self.skip;
        let is_wanted = |date: &Time| !skip.contains(date);
        if self.following.newest_only {
            // The newest date takes the place of all stored rows, so nothing before it has to run again.
            let has_run_since = from.zip(self.last_time()).is_some_and(|(from, last)| from <= last);
            return Ok(if has_run_since { self.followed().rfind(is_wanted) } else { None });
        }

        if let (Some(own), Some(date)) = (self.own, from)
            && Cut::at(own, date).is_some_and(|cut| !cut.is_possible(own))
        {
            if !self.leave_behind(Some(date)) {
                let details = match divergence.map(|divergence| divergence.cause) {
                    Some(Cause::Parent(parent)) if self.redo_from != from => {
                        Some(format!("it has to be redone, as the past of {} has changed", parent.name))
                    }
                    _ => None,
                };
                return Err(past_is_gone(own, date, self.config).with_details(details));
            }
            from = self.redo_from;
        }

        let needed: Vec<_> = self.dates_to_run(from).into_iter().filter(is_wanted).collect();
        let Some((gone, parent)) = self.last_gone(needed.iter().copied()) else { return Ok(from) };
        if self.leave_behind(Some(gone)) {
            return Ok(self.redo_from);
        }
        let first = show_time(needed[0]);
        let oldest = self.dates.iter().copied().find(|date| *date > gone).map_or_else(|| "the next".into(), show_time);
        let fault =
            format!("it has to run from {first} on, and {}; the oldest date left is {oldest}", why_gone(parent, gone));
        let mut help =
            format!("`{} --redo-from {oldest}` goes on from there and keeps what it has before", self.command);
        if let Some(first) = parent.past.dates().min() {
            let name = shell_word(&parent.name.to_string());
            let redo = format!("`--select {name} --redo-from {}`", show_time(first));
            help = format!("bring the parent's past back with a redo from its first date, {redo}; or {help}");
        }
        Err(Error::table(fault)
            .with_details(parent.past.remark_on_refreshed(&parent.past.loads_up_to(gone)))
            .with_help(help))
    }
}
