//! `apply`: prepares what the tables of a run share, has them run, and gathers their records.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::pending_redos::PendingRedos;
use super::schedule::Schedule;
use super::{ApplyOptions, Run, clocked, notify};
use crate::clock::{self, Clock, Time};
use crate::compile::LoadFlags;
use crate::config::{Input, TableConfig, TableName};
use crate::dates::backlog::Backlog;
use crate::dates::logic::{QuerySource, next_undated};
use crate::dates::repeats::{self, NewPart};
use crate::dates::requests::DateRequests;
use crate::dates::{DateContext, FinishedTables, early_skips, extracts, follow, redo};
use crate::engine::{Resources, cluster};
use crate::load::environment::RunEnvironment;
use crate::load::events::Event;
use crate::load::quarantine::Quarantine;
use crate::load::{Load, Origin};
use crate::model::{Status, TableRun};
use crate::project::named::PlannedTables;
use crate::project::{Project, new_record, run_log};
use crate::source::{Delivery, Source};
use crate::store::Table;
use crate::text::some_of;
use crate::{Error, Result};

const OPENED_AT_ONCE: usize = 8;

/// A cluster's client only passes the extract on, so it spills early.
const CLUSTER_CLIENT_MEMORY: u64 = 128 << 20;

/// What the tables of one run share.
pub struct RunContext {
    pub project: Project,
    pub options: ApplyOptions,
    pub environment: RunEnvironment,
    pub clock: Clock,
    redos: PendingRedos,
    finished: Mutex<Vec<TableRun>>,
    /// The tables that others follow, as their jobs have left them.
    followed: FinishedTables,
    /// `None` in a dry run, and once the run is over.
    log: Mutex<Option<UnboundedSender<TableRun>>>,
}

impl RunContext {
    pub fn new(project: Project, options: ApplyOptions, redos: PendingRedos, resources: Arc<Resources>) -> Self {
        let mut environment = RunEnvironment::new(&project.warehouse, resources);
        environment.cluster.clone_from(&options.cluster);
        environment.observer.clone_from(&options.observer);
        environment.quarantine = (!options.dry_run).then(|| Arc::new(Quarantine::new(&project)));
        Self {
            project,
            options,
            environment,
            clock: Clock::default(),
            redos,
            finished: Mutex::default(),
            followed: FinishedTables::default(),
            log: Mutex::default(),
        }
    }

    pub fn record(&self, table: &TableConfig, start: Time) -> TableRun {
        TableRun { run_tags: self.options.selection.tags.clone(), ..new_record(table, "apply", start) }
    }

    /// Keeps a table whose job is done for those that follow it, as opening one takes longer the more files it has.
    pub fn hand_on(&self, name: &TableName, table: Table) {
        if self.project.config.is_followed(name) {
            self.followed.lock().insert(name.clone(), table);
        }
    }

    pub fn dates(&self) -> DateContext<'_> {
        DateContext { project: &self.project, resources: &self.environment.resources, finished: &self.followed }
    }

    /// What this run, and a redo that an earlier one has left, ask of a table.
    pub fn requests(&self, table: &TableName) -> DateRequests {
        self.redos.of(table).cloned().unwrap_or_else(|| self.options.requests())
    }

    /// What a table has to do, if it has dates.
    pub async fn backlog(
        &self,
        config: &TableConfig,
        table: &Table,
        source: &dyn Source,
        requests: &DateRequests,
        planned: &PlannedTables,
    ) -> Result<Option<Backlog>> {
        if !config.has_dates()? {
            return Ok(None);
        }
        redo::check_redo_is_after(table, requests.redo_from)?;
        let mut requests = requests.clone();
        if table.stored.is_none() {
            requests.early_skips = early_skips::read(&self.project.warehouse, &config.name).await?;
        }
        let backlog = match &config.input {
            Input::Logic { path, query } => {
                let query = QuerySource::new(&self.project, config, path, query, planned);
                follow::backlog(&self.dates(), config, table, query, &requests).await?
            }
            Input::Source { .. } => extracts::backlog(&self.dates(), config, table, source, &requests).await?,
        };
        if table.stored.is_none() && backlog.memory.skips_other_than(&requests.early_skips) {
            early_skips::write(&self.project.warehouse, &config.name, &backlog.memory).await?;
        }
        Ok(Some(backlog))
    }

    /// What a table without dates has to load of its source's `delivery`, in a run that starts at `start`.
    pub async fn new_part(
        &self,
        config: &TableConfig,
        table: &Table,
        delivery: &Arc<dyn Delivery>,
        (requests, start): (&DateRequests, Time),
        planned: &PlannedTables,
    ) -> Result<NewPart> {
        let Input::Logic { path, query } = &config.input else {
            return repeats::new_part(&self.dates(), config, table, delivery, requests).await;
        };
        let source = QuerySource::new(&self.project, config, path, query, planned);
        let builds_on = Some(table).filter(|table| table.stored.is_some() && !requests.init);
        next_undated(source, config, builds_on, self.options.as_of.unwrap_or(start), &self.environment.resources).await
    }

    /// The load of one delivery into a table of this run.
    pub fn load<'a>(
        &'a self,
        config: &'a TableConfig,
        source: &dyn Source,
        delivery: &'a dyn Delivery,
        flags: LoadFlags,
        start: Time,
    ) -> Load<'a> {
        let table = config.name.to_string();
        let mut command = self.project.apply_command(&config.name);
        if let Some(time) = self.options.as_of {
            command += &format!(" --as-of {}", clock::show_time(time));
        }
        if flags.rekey {
            command += " --rekey";
        }
        let origin = match &config.input {
            Input::Source { system, .. } => {
                let source = format!("{} ({})", system.name, source.shown());
                Origin { table, source, system: Some(system.name.clone()), command, ..Origin::default() }
            }
            Input::Logic { query, .. } => Origin {
                table,
                source: source.shown(),
                logic: Some(query.text().to_owned()),
                command,
                ..Origin::default()
            },
        };
        Load {
            rules: &config.rules,
            config: Some(config),
            origin,
            delivery,
            flags,
            start,
            as_of: self.options.as_of,
            date_memory: None,
            former: None,
            import: None,
            notes_on_commit: Vec::new(),
            project: Some(&self.project),
            environment: &self.environment,
        }
    }

    /// Reports a record to the observer and to the run log.
    pub fn finish(&self, mut record: TableRun) {
        if self.options.dry_run {
            record.table_version = None;
        }
        self.environment.tell(Event::Finished(&record));
        if let Some(log) = self.log.lock().as_ref() {
            // The writer lives until the last sender is gone, so this cannot fail.
            log.send(record.clone()).ok();
        }
        self.finished.lock().push(record);
    }
}

pub async fn apply(project: &Project, options: &ApplyOptions) -> Result<Run> {
    let outcome = run_tables(project, options).await;
    let warnings = if options.dry_run { Vec::new() } else { notify::notify(&project.config, &outcome).await };
    match outcome {
        Ok(run) => Ok(Run { warnings: [run.warnings, warnings].concat(), ..run }),
        Err(error) => Err(error.with_details(warnings)),
    }
}

async fn run_tables(project: &Project, options: &ApplyOptions) -> Result<Run> {
    let selected = project.config.select(&options.selection)?;
    check_options(options, &selected)?;
    project.check_given_are_among(&selected)?;
    if let Some(url) = &options.cluster {
        cluster::check_ready(url).await?;
    }
    let memory_limit = options.memory_limit.or(options.cluster.as_ref().map(|_| CLUSTER_CLIENT_MEMORY));
    let resources = Resources::new(memory_limit, options.stop.clone())?;
    let project = if options.dry_run { project.overlaid(&resources)? } else { project.clone() };
    project.warehouse.check_writable().await?;
    let project = clocked::settle(&project, options).await?;
    let selected = project.config.select(&options.selection)?;
    let tables = open_all(&project, &selected).await;
    let redos = PendingRedos::record(&project.warehouse, &selected, &tables, options).await?;
    let context = Arc::new(RunContext::new(project, options.clone(), redos, resources));

    let start = context.clock.start_after(context.project.last_start(&Vec::from_iter(&tables)).await);

    let mut log_writer = None;
    if !options.dry_run {
        let (sender, writer) = run_log::writer(context.project.warehouse.clone());
        *context.log.lock() = Some(sender);
        log_writer = Some(writer);
    }
    Schedule::new(&context, selected, tables, start).run().await;
    context.log.lock().take();
    let mut warnings = if let Some(writer) = log_writer { writer.await? } else { Vec::new() };

    let place: HashMap<_, usize> =
        context.project.config.tables.iter().map(|table| table.name.to_string()).zip(0..).collect();
    let mut tables = std::mem::take(&mut *context.finished.lock());
    tables.sort_by_key(|record| place.get(&record.table_fqn).copied());
    if let Err(error) = context.redos.settle(&context.project.warehouse, &tables).await {
        warnings.push(format!("the next run may try the redo again: {}", error.message()));
    }
    let first_id =
        tables.iter().filter(|record| record.status != Status::Skipped).map(|record| record.execution_id).min();
    Ok(Run { execution_id: first_id.unwrap_or_else(|| clock::execution_id(start)), tables, warnings })
}

/// A table that cannot be opened is left out here, and fails in its own turn.
pub async fn open_all(project: &Project, selected: &[Arc<TableConfig>]) -> HashMap<TableName, Table> {
    let open = |config: &Arc<TableConfig>| {
        let (project, name) = (project.clone(), config.name.clone());
        tokio::spawn(async move { project.open(&name).await.map(|table| (name, table)) })
    };
    let mut opening = futures::stream::iter(selected).map(open).buffer_unordered(OPENED_AT_ONCE);
    let mut tables = HashMap::new();
    while let Some(opened) = opening.next().await {
        if let Ok(Ok((name, table))) = opened {
            tables.insert(name, table);
        }
    }
    tables
}

fn check_options(options: &ApplyOptions, selected: &[Arc<TableConfig>]) -> Result<()> {
    let refuse = |message: &str, help: &str| Err(Error::config(message).with_help(help));
    if let Some(time) = options.as_of {
        clock::check_not_ahead(time, "--as-of")?;
    }
    if let Some(ratio) = options.max_missing_ratio {
        let guarded = selected.iter().filter(|table| table.rules.strategy.guard().is_some());
        let guarded: Vec<_> = guarded.map(|table| table.name.to_string()).collect();
        if !(0.0..=1.0).contains(&ratio) {
            return refuse("--max-missing-ratio is not between 0 and 1", "give a share, such as 0.8");
        }
        if guarded.is_empty() {
            return refuse("--max-missing-ratio lifts a guard, and no selected table has one", "leave it out");
        }
        if guarded.len() > 1 {
            let message =
                format!("--max-missing-ratio is for one table, and several have a guard: {}", some_of(&guarded));
            return refuse(&message, "choose one with --select");
        }
    }
    let names_dates = options.redo_from.is_some() || !options.skip_extracts.is_empty();
    if names_dates && !selected.iter().any(|table| table.has_dates().unwrap_or(true)) {
        return refuse(
            "--skip-extract and --redo-from are for tables with dates, and no selected table has {date} in its path or follows one that has",
            "leave them out",
        );
    }
    if options.init && (options.rekey || options.redo_from.is_some()) {
        return refuse("--init drops the rows that --rekey and --redo-from build on", "choose one");
    }
    if options.cluster.is_some() && options.dry_run {
        return refuse(
            "a dry run writes nothing to the warehouse, where a cluster's steps keep their rows",
            "leave out --cluster",
        );
    }
    Ok(())
}
