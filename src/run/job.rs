//! One table's part of a run: one load, or one for each date that is waiting.

use std::sync::Arc;

use tracing::{Instrument, info_span};

use super::freshness::Newest;
use super::runner::RunContext;
use super::{clocked, freshness, standing};
use crate::clock::{self, Time, show_time};
use crate::compile::LoadFlags;
use crate::config::TableConfig;
use crate::dates::backlog::Backlog;
use crate::dates::logic::source_of;
use crate::dates::redo::Redo;
use crate::dates::requests::DateRequests;
use crate::dates::{early_skips, left_out};
use crate::load::events::Event;
use crate::load::{Load, notes};
use crate::model::{Note, Status, TableRun, Warning};
use crate::project::named::PlannedTables;
use crate::project::retry::Retry;
use crate::project::run_log;
use crate::source::{Delivery, Source};
use crate::store::{Action, Change, Provenance, Table};
use crate::{ErrorKind, Result};

pub struct Job {
    context: Arc<RunContext>,
    config: Arc<TableConfig>,
    /// `None` until it is opened, and again after a fault.
    table: Option<Table>,
    backlog: Option<Backlog>,
    /// The start of the run under way. Each date is a run of its own.
    start: Time,
    /// What the command line asks for. What it asks for once is taken out when it is done.
    requests: DateRequests,
    dates_done: usize,
    notes: Vec<Note>,
}

enum Next {
    More,
    Done,
}

impl Job {
    pub fn new(
        context: Arc<RunContext>,
        config: Arc<TableConfig>,
        table: Option<Table>,
        start: Time,
        notes: Vec<Note>,
    ) -> Self {
        let requests = context.requests(&config.name);
        Self { context, config, table, backlog: None, start, requests, dates_done: 0, notes }
    }

    /// Reports each run as it ends. Gives the last one's start if all have done their work, even if the table then fails for
    /// a stale source or a file that is left out.
    pub async fn run(mut self) -> Option<Time> {
        loop {
            let span = info_span!("table", name = %self.config.name);
            let (record, next) = self.with_retries().instrument(span).await;
            self.context.finish(record);
            match next? {
                Next::Done => {
                    if let Some(table) = self.table.take() {
                        self.context.hand_on(&self.config.name, table);
                    }
                    return Some(self.start);
                }
                Next::More => self.start = self.context.clock.start_after(Some(self.start)),
            }
            self.notes.clear();
        }
    }

    fn new_record(&self, attempts: i64) -> TableRun {
        let status = if attempts > 1 { Status::RetriedSucceeded } else { Status::Succeeded };
        TableRun { attempts, status, started_at: clock::now(), ..self.context.record(&self.config, self.start) }
    }

    async fn with_retries(&mut self) -> (TableRun, Option<Next>) {
        let (mut retry, started_at) = (Retry::default(), clock::now());
        loop {
            let mut record = TableRun { started_at, ..self.new_record(retry.attempts().into()) };
            record.add_notes(self.notes.iter().cloned());
            let error = match self.attempt(&mut record).await {
                Ok(next) => {
                    record.end();
                    return (record, Some(next));
                }
                Err(error) => error,
            };
            (self.table, self.backlog) = (None, None);
            if let Err(error) = self.context.environment.unless_stopped(retry.after(error)).await {
                record.fail(&error);
                return (record, None);
            }
        }
    }

    async fn attempt(&mut self, record: &mut TableRun) -> Result<Next> {
        let context = self.context.clone();
        context.environment.resources.check_not_stopped()?;
        let mut table = match self.table.take() {
            Some(table) => table,
            None => context.project.open(&self.config.name).await?,
        };
        self.start = context.clock.start_on(self.start, table.state().and_then(|state| state.last_start));
        record.execution_id = clock::execution_id(self.start);
        standing::check_can_load(&context.project, &self.config, &table, self.requests.init).await?;
        table.forget_if_deleted().await?;
        match self.run_once(&mut table, record).await {
            Ok(next) => {
                self.table = Some(table);
                Ok(next)
            }
            // `vacuum` may have committed and then removed files that this attempt was reading or writing.
            Err(error)
                if matches!(error.kind(), ErrorKind::Io | ErrorKind::Cluster)
                    && table.has_moved_on().await.unwrap_or(false) =>
            {
                Err(error.with_kind(ErrorKind::Conflict))
            }
            Err(error) => Err(error),
        }
    }

    /// Finds the next delivery and loads it. All dates of a redo count as one.
    async fn run_once(&mut self, table: &mut Table, record: &mut TableRun) -> Result<Next> {
        let (context, planned) = (self.context.clone(), PlannedTables::new());
        let source = source_of(&context.project, &self.config, &planned)?;
        let source = source.as_ref();
        if self.backlog.is_none() {
            let survey = context.backlog(&self.config, table, source, &self.requests, &planned);
            self.backlog = context.environment.unless_stopped(survey).instrument(info_span!("find")).await?;
        }
        let Some(mut backlog) = self.backlog.take() else {
            let modified = self.load_undated(table, source, record).await?;
            self.judge_freshness(modified.map(Newest::Modified), record);
            return Ok(Next::Done);
        };

        record.add_notes(backlog.notes.drain(..));
        if let Some(redo) = backlog.redo.take() {
            self.redo(table, source, &mut backlog, &redo, record).await?;
        } else {
            remember(table, &backlog).await?;
            match backlog.waiting.pop_front() {
                Some(delivery) => self.load_date(table, source, delivery.as_ref(), &mut backlog, record).await?,
                None => record.notes.push(backlog.idle_note.clone()),
            }
        }
        (self.requests.redo_from, self.requests.is_resumed) = (None, false);
        if !backlog.waiting.is_empty() {
            self.backlog = Some(backlog);
            return Ok(Next::More);
        }
        self.judge_freshness(table.state().and_then(|state| state.last_extract).map(Newest::Dated), record);
        if let Some(error) = left_out::error(&backlog.left_out, &context.project.apply_command(&self.config.name)) {
            record.fail_after_commit(&error);
        }
        Ok(Next::Done)
    }

    fn judge_freshness(&self, newest: Option<Newest>, record: &mut TableRun) {
        if let Some((limits, newest)) = self.config.freshness.zip(newest) {
            freshness::judge(limits, newest, self.start, record);
        }
    }

    fn flags(&self) -> LoadFlags {
        let DateRequests { init, rekey, max_missing_ratio, .. } = self.requests;
        LoadFlags { init, rekey, max_missing_ratio, ..LoadFlags::default() }
    }

    /// The run's `--skip-extract` flags, for a command that repeats it.
    fn skip_flags(&self) -> String {
        self.requests.skip.iter().map(|date| format!(" --skip-extract {}", show_time(*date))).collect()
    }

    fn tell_progress(&self, done: usize, backlog: &Backlog) {
        let total = done + 1 + backlog.waiting.len();
        if total > 1 {
            self.context.environment.tell(Event::Backfill { table: &self.config.name.to_string(), done, total });
        }
    }

    /// It gives the time at which the delivery was last written, if that is known.
    async fn load_undated(
        &mut self,
        table: &mut Table,
        source: &dyn Source,
        record: &mut TableRun,
    ) -> Result<Option<Time>> {
        let context = &self.context;
        let deliveries = context.environment.unless_stopped(source.deliveries()).await?;
        let delivery = deliveries.last().ok_or_else(|| source.nothing_delivered())?;
        let planned = PlannedTables::new();
        let new_part = context.new_part(&self.config, table, delivery, (&self.requests, self.start), &planned);
        let new_part = context.environment.unless_stopped(new_part).await?;
        record.add_notes(new_part.notes);
        if let Some(new) = new_part.delivery {
            let mut load = context.load(&self.config, source, new.as_ref(), self.flags(), self.start);
            load.notes_on_commit = clocked::check_misses_no_date(
                &context.project,
                &self.config,
                table,
                &context.options,
                &context.project.apply_command(&self.config.name),
            )
            .await?;
            self.apply(load, table, record).await?;
        }
        Ok(delivery.label().modified)
    }

    async fn load_date(
        &mut self,
        table: &mut Table,
        source: &dyn Source,
        delivery: &dyn Delivery,
        backlog: &mut Backlog,
        record: &mut TableRun,
    ) -> Result<()> {
        self.tell_progress(self.dates_done, backlog);
        let mut load = self.context.load(&self.config, source, delivery, self.flags(), self.start);
        let had_early_skips = table.stored.is_none() && !backlog.memory.skipped.is_empty();
        load.date_memory = Some(backlog.memory.clone());
        load.notes_on_commit.extend(backlog.init_note.take().map(|text| Note::warning(Warning::History, text)));
        self.apply(load, table, record).await?;
        if had_early_skips {
            // The table has them now, and the file is read only if there is no table. So it does no harm if it stays.
            early_skips::remove(&self.context.project.warehouse, &self.config.name).await.ok();
        }
        (self.requests.init, self.requests.max_missing_ratio) = (false, None);
        self.dates_done += 1;
        Ok(())
    }

    async fn apply(&self, mut load: Load<'_>, table: &mut Table, record: &mut TableRun) -> Result<()> {
        record.operation = if load.flags.init { "init" } else { "apply" }.into();
        if let Some(stored) = table.stored.as_ref().filter(|_| self.requests.init) {
            load.notes_on_commit.insert(0, notes::on_init(&self.context.project, &self.config, stored));
        }
        let last_date = table.state().and_then(|state| state.last_extract).filter(|_| !load.flags.init);
        if let (Some(limits), Some(before), Some(date)) = (self.config.freshness, last_date, load.delivery.label().date)
        {
            load.notes_on_commit.extend(freshness::gap_note(limits, before, date).map(Note::from));
        }
        let has_erasures = table.state().is_some_and(|state| state.erasure_list > 0);
        load.apply(table, record).await.map_err(|error| match error.kind() {
            ErrorKind::Check if has_erasures => {
                error.with_detail("values have been erased; if the check finds NULL in their place, let it pass NULL")
            }
            _ => error,
        })
    }

    /// Takes the table back and loads the undone dates again, all or nothing. `record` ends as that of the last run.
    async fn redo(
        &mut self,
        table: &mut Table,
        source: &dyn Source,
        backlog: &mut Backlog,
        redo: &Redo,
        record: &mut TableRun,
    ) -> Result<()> {
        if self.requests.is_resumed || redo.from().is_none() {
            record.notes.push("this finishes a redo that was cut short".into());
        }
        let (first_notes, waiting) = (record.notes.clone(), backlog.waiting.len());
        let mut earlier_records = Vec::new();
        table.hold_commits();
        if let Err(error) = self.run_redo(table, source, backlog, redo, record, &mut earlier_records).await {
            table.drop_held_commits().await;
            record.replace_notes(first_notes);
            let has_begun = backlog.waiting.len() < waiting;
            return Err(error.with_details(has_begun.then(|| "no date of this redo is committed".to_owned())));
        }

        let landed = table.land_held_commits().instrument(info_span!("commit")).await;
        earlier_records.retain(|record| record.table_version < Some(table.next_version()));
        let has_landed_some = !earlier_records.is_empty();
        for record in earlier_records {
            self.context.finish(record);
        }
        if landed.is_ok() || has_landed_some {
            // The table itself now tells what is left of the redo.
            (self.requests.redo_from, self.requests.is_resumed) = (None, false);
        }
        let rest = "the earlier dates of this redo are committed, and the next `apply` finishes it";
        landed.map_err(|error| error.with_details(has_landed_some.then(|| rest.to_owned())))?;
        record.notes.extend(table.take_head_fault().as_ref().map(run_log::head_warning));
        self.dates_done += waiting - backlog.waiting.len();
        Ok(())
    }

    /// The runs of a redo, on a table that holds its commits. Each but the last goes to `earlier_records`.
    async fn run_redo(
        &mut self,
        table: &mut Table,
        source: &dyn Source,
        backlog: &mut Backlog,
        redo: &Redo,
        record: &mut TableRun,
        earlier_records: &mut Vec<TableRun>,
    ) -> Result<()> {
        let (context, config) = (self.context.clone(), self.config.clone());
        let rewind =
            redo.rewind(table, &config, self.flags(), !backlog.waiting.is_empty(), &context.environment).await?;
        let first_flags = rewind.first_flags(self.flags());
        let undone_dates = backlog.dates().filter(|date| *date <= redo.unfinished.through).count();
        let dates = undone_dates.max(usize::from(first_flags.undoes_from.is_some()));

        backlog.memory.unfinished_redo = (dates > 0).then_some(redo.unfinished);
        if let Some(from) = redo.from().filter(|_| !config.follows_dates) {
            record.notes.push(format!("put back to before {}, to merge again from there", show_time(from)));
        }
        let mut record_is_used = rewind.commit(table, &backlog.memory, self.start, record).await?;

        let former = redo.former().await?;
        let usual_limit = config.rules.strategy.guard().map(|guard| guard.max_missing_ratio);
        let mut given_limit = self.requests.max_missing_ratio;
        for done in 0..dates {
            let Some(delivery) = backlog.waiting.pop_front() else { break };
            if std::mem::replace(&mut record_is_used, true) {
                self.start = context.clock.start_after(Some(self.start));
                earlier_records.push(std::mem::replace(record, self.new_record(record.attempts)));
            }
            self.tell_progress(self.dates_done + done, backlog);

            // A limit that was lifted for a date holds when that date comes again. A new one waits for the date that needs it.
            let mut lifted = None;
            if let Some(usual) = usual_limit {
                lifted = redo.lifted_limit(delivery.as_ref(), usual, &context.environment.resources).await?;
            }
            let max_missing_ratio = lifted.into_iter().chain(given_limit).reduce(f64::max);
            let flags = LoadFlags { max_missing_ratio, ..if done == 0 { first_flags } else { self.flags() } };

            let mut load = context.load(&config, source, delivery.as_ref(), flags, self.start);
            if let Some(from) = self.requests.redo_from {
                load.origin.command += &format!(" --redo-from {}", show_time(from));
            }
            load.origin.command += &self.skip_flags();
            backlog.memory.unfinished_redo = (done + 1 < dates).then_some(redo.unfinished);
            (load.date_memory, load.former) = (Some(backlog.memory.clone()), former.clone());
            self.apply(load, table, record).await?;
            if record.missing_ratio > lifted.or(usual_limit) {
                given_limit = None;
            }
        }
        if !record_is_used {
            remember(table, backlog).await?;
        }
        self.requests.max_missing_ratio = given_limit;
        Ok(())
    }
}

/// Commits what no load would: dates to skip, which must hold even if the next one fails, or all if no date is waiting.
async fn remember(table: &mut Table, backlog: &Backlog) -> Result<()> {
    let Some(stored) = table.stored.clone() else { return Ok(()) };
    let mut change = Change::of(&stored, Provenance::new(Action::Vacuum, None));
    if backlog.waiting.is_empty() {
        backlog.memory.write_to(&mut change.state);
    } else {
        backlog.memory.write_skips_to(&mut change.state);
        change.state.unfinished_redo = None;
    }
    if change.state != stored.state {
        table.commit(change).await?;
    }
    Ok(())
}
