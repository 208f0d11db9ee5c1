//! The backlog of a table whose source has dated extracts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::backlog::{Backlog, has_changed_since};
use super::left_out::LeftOut;
use super::redo::{Cut, Redo};
use super::{DateContext, DateRequests, Task, repeats};
use crate::clock::{Time, show_time};
use crate::config::{OnChangedPast, TableConfig};
use crate::model::SourceFile;
use crate::project::Past;
use crate::source::{self, Delivery, LoadedFiles, Rest};
use crate::store::{LedgerEntry, Table};
use crate::text::some_of;
use crate::{Error, Result};

pub async fn backlog(context: &DateContext<'_>, task: &Task<'_>) -> Result<Backlog> {
    let Task { config, table, source, requests, .. } = *task;
    let deliveries = source.deliveries().await?;
    let starts_anew = task.starts_anew();
    if deliveries.is_empty() && starts_anew {
        return Err(source.nothing_delivered());
    }
    let past = if starts_anew { None } else { Some(Past::of(table, config.rules.ignore_columns()).await?) };
    let survey = Survey { context, config, table, past: past.as_ref(), deliveries: &deliveries };
    let (mut backlog, mut cut) = survey.sort_deliveries(requests).await?;

    if config.rules.deliveries.on_changed_past == OnChangedPast::Redo
        && let Some(first) = backlog.left_out.first()
    {
        let from = requests.redo_from.map_or(first.date, |asked| asked.min(first.date));
        let note = format!("on_changed_past: the files of {} are not those that were merged", show_time(first.date));
        (backlog, cut) = survey.sort_deliveries(&DateRequests { redo_from: Some(from), ..requests.clone() }).await?;
        backlog.notes.push(note.into());
    }
    backlog.note_idle_skips(requests);
    if requests.init {
        backlog.check_init_has_a_date(table)?;
        backlog.note_dropped_dates(table, "for want of its files").await?;
    }
    backlog.redo = past.and_then(|past| Redo::of(past, cut));
    Ok(backlog)
}

/// A table, and what its source has now.
struct Survey<'a> {
    context: &'a DateContext<'a>,
    config: &'a TableConfig,
    table: &'a Table,
    /// `None` if the table starts anew.
    past: Option<&'a Past>,
    deliveries: &'a [Arc<dyn Delivery>],
}

/// The loads that a table builds on in this run, which are all but those that a redo undoes.
#[derive(Default)]
struct Kept<'a> {
    by_date: BTreeMap<Time, &'a LedgerEntry>,
    /// No extract up to this date can be merged any more.
    last_date: Option<Time>,
    /// If a redo undoes every load, the date that it begins at. It takes in no extract from before that.
    anew_from: Option<Time>,
    /// It is set if the table goes by files and not by dates.
    files: Option<LoadedFiles>,
}

/// What a table has yet to do about one delivery.
enum Standing {
    Merged,
    Waiting(Arc<dyn Delivery>),
    LeftOut(LeftOut),
}

impl<'a> Survey<'a> {
    async fn sort_deliveries(&self, requests: &DateRequests) -> Result<(Backlog, Option<Cut>)> {
        let mut backlog = Backlog::new(self.table, requests, "extract");
        let cut = self.past.zip(requests.redo_from).and_then(|(past, from)| Cut::at(past, from));
        if let Some((past, cut)) = self.past.zip(cut.as_ref()) {
            self.check_files_are_there(past, cut, &backlog, &requests.skip)?;
        }
        let kept = self.kept(cut.as_ref()).await?;

        let imported_until = self.past.and_then(|past| past.present.state.imported_until);
        for delivery in self.deliveries {
            let Some(delivery) = backlog.unskipped(delivery) else { continue };
            let Some(date) = delivery.label().date.filter(|date| imported_until < Some(*date)) else { continue };
            let is_skipped = requests.skip.contains(&date);
            let standing = match kept.files.as_ref().zip(delivery.as_files()) {
                Some((loaded, files)) => {
                    let rest = loaded.rest_of(files, self.context.resources).await?;
                    if let Some(new) = rest.new.as_ref()
                        && is_skipped
                    {
                        backlog.skip_files(new);
                        continue;
                    }
                    self.standing_of_files(rest, date, kept.last_date)
                }
                None => self.standing_of_date(&delivery, date, &kept).await?,
            };
            match standing {
                Standing::Merged => {}
                _ if is_skipped => backlog.skip(delivery.as_ref()),
                Standing::Waiting(delivery) => backlog.waiting.push_back(delivery),
                Standing::LeftOut(left_out) => backlog.left_out.push(left_out),
            }
        }
        Ok((backlog, cut))
    }

    async fn kept(&self, cut: Option<&Cut>) -> Result<Kept<'a>> {
        let Some(past) = self.past else { return Ok(Kept::default()) };
        let all = past.ledger.loads();
        let loads: Vec<_> = match cut {
            Some(cut) => cut.kept.iter().map(|&at| &all[at]).collect(),
            None => all.iter().collect(),
        };
        let mut kept = Kept::default();
        kept.by_date.extend(loads.iter().filter_map(|&load| Some((load.date()?, load))));
        if !past.compiler.traits().takes_older_extracts {
            let last_kept = kept.by_date.keys().next_back().copied();
            kept.last_date = if cut.is_some() { last_kept } else { past.present.state.last_extract };
        }
        kept.anew_from = cut.filter(|cut| cut.kept.is_empty()).map(|cut| cut.from);
        if self.config.rules.remembers_files() {
            kept.files = Some(repeats::loaded_files(self.context, self.config, &loads).await?);
        }
        Ok(kept)
    }

    async fn standing_of_date(&self, delivery: &Arc<dyn Delivery>, date: Time, kept: &Kept<'_>) -> Result<Standing> {
        let shown = &delivery.label().shown;
        if let Some(load) = kept.by_date.get(&date) {
            let has_changed = has_changed_since(delivery.as_ref(), load, self.context.resources).await?;
            return Ok(if has_changed { Standing::LeftOut(LeftOut::changed(date, shown)) } else { Standing::Merged });
        }
        if kept.last_date.is_some_and(|last| date <= last) || kept.anew_from.is_some_and(|from| date < from) {
            return Ok(Standing::LeftOut(LeftOut::late(date, shown)));
        }
        Ok(Standing::Waiting(delivery.clone()))
    }

    /// Rows that only add up can come in any order. A late file counts for the table's last date, so that its past stays.
    fn standing_of_files(&self, rest: Rest, date: Time, last_date: Option<Time>) -> Standing {
        if !rest.changed.is_empty() {
            return Standing::LeftOut(LeftOut::changed(date, &some_of(&rest.changed)));
        }
        let Some(new) = rest.new else { return Standing::Merged };
        let new = new.with_notes(rest.notes);
        match last_date.filter(|last| date < *last) {
            None => Standing::Waiting(Arc::new(new)),
            Some(_) if self.config.rules.deliveries.on_changed_past == OnChangedPast::Redo => {
                Standing::LeftOut(LeftOut::late(date, &new.label().shown))
            }
            Some(last) => Standing::Waiting(Arc::new(new.counting_for(last))),
        }
    }

    /// What a redo undoes can come back only from its files. `given_up` are the dates that it is told to do without.
    fn check_files_are_there(&self, past: &Past, cut: &Cut, backlog: &Backlog, given_up: &[Time]) -> Result<()> {
        let usable: Vec<_> = self.deliveries.iter().filter_map(|delivery| backlog.unskipped(delivery)).collect();
        let dates: BTreeSet<_> = usable.iter().filter_map(|delivery| delivery.label().date).collect();
        let files: Vec<_> = usable.iter().filter_map(|delivery| delivery.as_files()).collect();
        let goes_by_files = self.config.rules.remembers_files() && !files.is_empty();
        let skipped = &backlog.memory.skipped;
        let how_lost = |date: Time| if skipped.contains(&date) { " (changed, and skipped)" } else { "" };

        let mut lost = Vec::new();
        let mut needed_files = Vec::new();
        for load in cut.undone.iter().map(|&at| &past.ledger.loads()[at]) {
            match load.date() {
                None => lost.push(format!("version {}", load.version)),
                // A file that came late has an earlier date than its load.
                Some(date) if goes_by_files => {
                    let is_needed =
                        |file: &&SourceFile| !given_up.contains(&source::date_in(&file.path).unwrap_or(date));
                    needed_files.extend(load.source_files.iter().filter(is_needed));
                }
                Some(date) if given_up.contains(&date) || dates.contains(&date) => {}
                Some(date) => lost.push(format!("{}{}", show_time(date), how_lost(date))),
            }
        }
        for file in source::gone_files(&needed_files, &files) {
            lost.push(format!("{}{}", file.path, source::date_in(&file.path).map_or("", how_lost)));
        }
        if lost.is_empty() {
            return Ok(());
        }
        let from = show_time(cut.from);
        let message =
            format!("a redo from {from} would undo extracts whose files are no longer there: {}", some_of(&lost));
        let mut help = "put the files back, or give up each of their dates with --skip-extract".to_owned();
        if skipped.iter().any(|date| *date > cut.from) {
            help += "; --redo-from with a skipped date takes that one in first";
        }
        Err(Error::source(message).with_help(help))
    }
}
