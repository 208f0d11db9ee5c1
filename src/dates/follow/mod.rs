//! The backlog of a table that follows the dates of its parents.
//!
//! Each of its runs records what it saw of each parent. If a parent would look different after one of those dates now, the
//! parent's past has changed, and the table is redone from there. That keeps it equal to a clean load of the final files.
//! What can stand in the way of that is in [`obstacles`].

mod obstacles;
mod views;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::views::Views;
use super::backlog::{Backlog, show_dates};
use super::logic::{FollowedParent, OpenQuery, QuerySource, seen_after};
use super::redo::{Cut, Redo};
use super::{DateContext, Task};
use crate::clock::{Time, show_time};
use crate::compile::compiler;
use crate::config::TableConfig;
use crate::model::{Following, Note, RunsOfParents, Warning, hash_of_extracts};
use crate::project::Past;
use crate::store::{Ledger, LedgerEntry};
use crate::{Error, Result};

/// The parents of a table that have dates. If it follows runs, all have.
async fn open_parents(context: &DateContext<'_>, config: &TableConfig) -> Result<Vec<FollowedParent>> {
    let mut parents = Vec::new();
    for name in &config.parents {
        let has_dates = context.project.config.table(&name.to_string())?.has_dates();
        if matches!(has_dates, Ok(false)) && !config.follows_runs {
            continue;
        }
        let table = context.open_followed(name).await?;
        // If its path is a secret that is not set, only the table itself can tell.
        if has_dates.is_err() && table.state().is_some_and(|state| state.last_extract.is_none()) {
            continue;
        }
        table.check_not_moving()?;
        table.check_not_edited().await?;
        let help = "load it first; --with-ancestors does so in the same run";
        if table.loaded().map_err(|error| error.at(name).with_help(help))?.state.dates.unfinished_redo.is_some() {
            return Err(Error::table(format!("a redo of {name} was cut short"))
                .with_help("finish it first; --with-ancestors does so in the same run"));
        }
        let past = context.project.past_of(name, &table).await?;
        parents.push(FollowedParent { name: name.clone(), past, is_by_runs: config.follows_runs });
    }
    Ok(parents)
}

/// Works out which dates a table has to run for.
struct Follower<'a> {
    config: &'a TableConfig,
    parents: &'a [FollowedParent],
    /// `None` if the table starts anew.
    own: Option<&'a Past>,
    /// The dates of the parents, without those that the table has skipped.
    dates: BTreeSet<Time>,
    following: Following,
    redo_from: Option<Time>,
    skip: &'a [Time],
    /// The command that runs this table alone.
    command: String,
    notes: Vec<Note>,
}

/// Where a table's past and its parents' part.
struct Divergence<'a> {
    from: Time,
    cause: Cause<'a>,
}

#[derive(Clone, Copy)]
enum Cause<'a> {
    /// The past of this parent has changed.
    Parent(&'a FollowedParent),
    /// The table lacks that date.
    Gap,
    /// It keeps only its newest date, and its query or another parent has changed since.
    Outdated,
}

pub async fn backlog(context: &DateContext<'_>, task: &Task<'_>, query: QuerySource) -> Result<Backlog> {
    let Task { config, table, requests, .. } = *task;
    let project = context.project;
    let query = OpenQuery::new(query, open_parents(context, config).await?, context.resources).await?;
    query.check_uses(config)?;
    let parents = &query.followed;
    let own = if task.starts_anew() { None } else { Some(project.past_of(&config.name, table).await?) };
    let mut backlog = Backlog::new(table, requests, "date");
    end_outdated_skips(&mut backlog, parents);

    let before = own.as_ref().and_then(|own| own.present.state.dates.following.clone()).unwrap_or_default();
    let replaces_rows = !compiler(config.rules.strategy.kind()).traits().builds_on_stored_rows;
    let newest_only = replaces_rows && !project.config.is_followed(&config.name);
    let dates = parents.iter().flat_map(FollowedParent::dates);
    let mut follower = Follower {
        config,
        parents,
        own: own.as_ref(),
        dates: dates.filter(|date| !backlog.memory.skipped.contains(date)).collect(),
        following: Following { newest_only, ..before.clone() },
        redo_from: requests.redo_from,
        skip: &requests.skip,
        command: project.apply_command(&config.name),
        notes: Vec::new(),
    };
    follower.follow_again_from_redo()?;
    follower.check_parents_kept_their_past()?;
    follower.check_clock_runs()?;
    let catches_up = !newest_only && (own.is_none() || before.newest_only);
    if catches_up {
        follower.start_at_oldest_date_left();
    }
    let mut divergence = follower.divergence(catches_up);
    if newest_only && divergence.is_none() {
        let outdated = own.as_ref().and_then(|own| outdated_date(own, &query));
        divergence = outdated.map(|from| Divergence { from, cause: Cause::Outdated });
    }
    let from = follower.first_date_to_redo(divergence.as_ref())?;
    if follower.notes.is_empty() && !newest_only {
        follower.note_changes_left_behind();
    }

    let cut = own.as_ref().zip(from).and_then(|(own, from)| Cut::at(own, from));
    let no_ledger = Ledger::default();
    let ledger = own.as_ref().map_or(&no_ledger, |own| &own.ledger);
    let kept = match &cut {
        Some(cut) => &ledger.loads()[..cut.kept.last().map_or(0, |last| last + 1)],
        None => ledger.loads(),
    };
    let edits = query.edits_to_settle(config, ledger).await?;
    edits.check_loads(kept)?;

    let mut waiting = follower.dates_to_run(from);
    let mut views = Views::new(&query, own.as_ref(), kept, &follower.following).await?;
    if newest_only || catches_up {
        views.forget_former_loads();
    } else if requests.current_parents {
        views.show_present_lookups();
    }
    while let Some(date) = if newest_only { waiting.pop_last() } else { waiting.pop_first() } {
        let view = views.of(date);
        let mut delivery = query.delivery(Some(date), view.clone());
        query.record_origins(&mut delivery, config).await?;
        if config.rules.takes_rows_again() || replaces_rows {
            let mut repeats = query.repeats_on_date(date);
            repeats.extend(query.repeats_in_undated_parents(&view.new_since).await?);
            query.judge_repeats(repeats, &mut delivery, config);
        }
        edits.judge(&mut delivery);
        if requests.skip.contains(&date) {
            backlog.skip(&delivery);
        } else {
            views.record(&view);
            backlog.waiting.push_back(Arc::new(delivery));
            if newest_only {
                break;
            }
        }
    }
    if backlog.waiting.is_empty() && own.is_none() {
        return Err(Error::source("its parents have merged no date that it could run for")
            .with_help("deliver a dated extract first, or set `follow_dates: false`"));
    }

    if let Some(own) = own.as_ref()
        && backlog.waiting.is_empty()
        && cut.is_none()
    {
        check_waits_for_no_date(config, own, &query, &mut backlog).await?;
    }

    backlog.notes.append(&mut follower.notes);
    backlog.memory.following = Some(follower.following);
    backlog.note_idle_skips(requests);
    if let Some(own) = &own {
        let cause = divergence.filter(|divergence| Some(divergence.from) == from && requests.redo_from != from);
        note_on_redo_and_query(&mut backlog, own, cut.as_ref(), cause, &query.text_hash());
    } else if requests.init && !newest_only {
        backlog.note_dropped_dates(table, "as the parents no longer have it").await?;
    }
    backlog.redo = own.and_then(|own| Redo::of(own, cut));
    Ok(backlog)
}

/// A table that runs only for dates does not get what its undated parents deliver in between.
///
/// That is as it should be for a price list. But with daily customers and a region list of last year, it would never run again.
async fn check_waits_for_no_date(
    config: &TableConfig,
    own: &Past,
    query: &OpenQuery,
    backlog: &mut Backlog,
) -> Result<()> {
    let Some(last) = own.ledger.loads().last() else { return Ok(()) };
    let mut delivered = query.delivered_since(last, &RunsOfParents::new()).await?;
    delivered.retain(|name| last.saw(&name.to_string()).is_some());
    let main = delivered.iter().find(|name| query.is_driven_by(name));
    let Some(name) = main.or(delivered.first()) else { return Ok(()) };

    let fact =
        format!("{name} has had a new delivery, which this table takes only with the next date of another parent");
    let choice = "`follow_dates: false` makes it run with each `apply`; `follow_dates: true` says that it is to wait";
    if !config.follows_by_default {
        backlog.notes.push(fact.into());
    } else if main.is_none() {
        backlog.notes.push(Note::warning(Warning::History, format!("{fact}; {choice}")));
    } else {
        return Err(Error::config(fact).with_help(choice));
    }
    Ok(())
}

/// The date of a table's last load, if its query or one of its undated parents is no longer what that load had.
fn outdated_date(own: &Past, query: &OpenQuery) -> Option<Time> {
    let load = own.ledger.loads().last()?;
    let extract = load.extract.as_ref()?;
    let has_new_parent = query.others.iter().any(|parent| load.saw(&parent.name.to_string()) < Some(parent.last_run()));
    (has_new_parent || extract.marks.concat() != query.text_hash()).then_some(extract.date)
}

/// A date was skipped for what the parents had then. Once they have other extracts for it, it is tried again.
fn end_outdated_skips(backlog: &mut Backlog, parents: &[FollowedParent]) {
    for (date, extracts) in backlog.memory.skipped_because_of.clone() {
        if extracts != hash_of_extracts(&[], &seen_after(parents, date)) {
            backlog.stop_skipping(date);
            backlog
                .notes
                .push(format!("{} is no longer skipped, as its extracts have changed", show_time(date)).into());
        }
    }
}

fn note_on_redo_and_query(
    backlog: &mut Backlog,
    own: &Past,
    cut: Option<&Cut>,
    cause: Option<Divergence<'_>>,
    hash: &str,
) {
    let loads = own.ledger.loads();
    let had_other_query =
        |load: &LedgerEntry| load.extract.as_ref().is_some_and(|extract| extract.marks.iter().any(|mark| mark != hash));
    let Some(cut) = cut else {
        if loads.last().is_some_and(had_other_query) {
            backlog.idle_note += "; the changed query takes effect from the next date, or from --redo-from DATE";
        }
        return;
    };

    let from = show_time(cut.from);
    let mut note = match cause.map(|divergence| divergence.cause) {
        Some(Cause::Outdated) => {
            let note = format!("run again for {from}, with its query and its undated parents as they are now");
            return backlog.notes.push(note.into());
        }
        Some(Cause::Parent(parent)) => format!("redone from {from}, because the past of {} has changed", parent.name),
        Some(Cause::Gap) => format!("redone from {from}, to have every date for the tables that follow it"),
        None => format!("redone from {from}"),
    };
    if cut.undone.iter().any(|&at| had_other_query(&loads[at])) {
        note += "; the query has changed since, and the new one now holds from that date";
    }
    let waiting: BTreeSet<_> = backlog.dates().collect();
    let dropped: Vec<_> =
        cut.undone.iter().filter_map(|&at| loads[at].date()).filter(|date| !waiting.contains(date)).collect();
    if !dropped.is_empty() && own.compiler.traits().builds_on_stored_rows {
        note += &format!("; it no longer has {}", show_dates(dropped));
    }
    backlog.notes.push(note.into());
}

impl<'a> Follower<'a> {
    /// The last time that the table has run for.
    fn last_time(&self) -> Option<Time> {
        self.own?.present.state.last_run_time
    }

    /// The dates that the table follows.
    fn followed(&self) -> impl DoubleEndedIterator<Item = Time> {
        self.dates.range(self.following.since.unwrap_or(Time::MIN_UTC)..).copied()
    }

    /// The first date from which the table is not what its parents' present past would make it.
    fn divergence(&self, catches_up: bool) -> Option<Divergence<'a>> {
        let own = self.own?;
        // Where `recover` has given up commits, a date that seems to be gone may only be unknown.
        let pasts = self.parents.iter().map(|parent| &parent.past).chain([own]);
        let floor = pasts.filter_map(Past::known_from).chain(self.following.since).max().unwrap_or(Time::MIN_UTC);
        let mut loads: Vec<_> = own.ledger.loads().iter().filter_map(|load| load.extract.as_ref()).collect();
        loads.retain(|load| load.date >= floor);
        if self.following.newest_only {
            loads = loads.split_off(loads.len().saturating_sub(1));
        }

        let mut dates = self.dates.range(floor..).copied().peekable();
        for load in loads {
            // A parent that was added to the query later takes effect from the next date.
            let has_changed = |parent: &&FollowedParent| {
                load.parents
                    .get(&parent.name.to_string())
                    .is_some_and(|seen| *seen != parent.past.seen_after(load.date))
            };
            let parent = self.parents.iter().find(has_changed);
            let lacking = dates.peek().copied().filter(|date| *date < load.date);
            if parent.is_some() || (catches_up && lacking.is_some()) {
                return Some(Divergence {
                    from: lacking.unwrap_or(load.date),
                    cause: parent.map_or(Cause::Gap, Cause::Parent),
                });
            }
            while dates.next_if(|date| *date <= load.date).is_some() {}
        }
        None
    }

    /// The dates from `from` on, or else those after the table's last.
    fn dates_to_run(&self, from: Option<Time>) -> BTreeSet<Time> {
        let last_time = self.last_time();
        self.followed().filter(|date| Some(*date) > last_time || from.is_some_and(|from| *date >= from)).collect()
    }
}
