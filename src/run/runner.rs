//! `apply`: prepares what the tables of a run share, has them run, and gathers their records.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;

use super::schedule::Schedule;
use super::{ApplyOptions, PendingRedos, Run, RunContext, clocked, notify, slots};
use crate::clock;
use crate::config::{TableConfig, TableName};
use crate::engine::{Resources, cluster};
use crate::model::Status;
use crate::project::{Project, run_log};
use crate::source::Databases;
use crate::store::Table;
use crate::text::some_of;
use crate::{Error, Result};

const OPENED_AT_ONCE: usize = 8;

/// A cluster's client holds rows only if it has to read the extract itself. It only passes those on, so it spills early.
const CLUSTER_CLIENT_MEMORY: u64 = 128 << 20;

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
    let project = project.deferring(options.defer.as_deref(), &selected).await?;
    let project = if options.dry_run { project.overlaid(&resources)? } else { project };
    run_in(&project, options, resources).await
}

/// For a dry run, the project's warehouse must be an overlay.
pub async fn run_in(project: &Project, options: &ApplyOptions, resources: Arc<Resources>) -> Result<Run> {
    project.warehouse.check_writable().await?;
    let mut project = clocked::settle(project, options).await?;
    let selected = project.config.select(&options.selection)?;
    project.databases = Arc::new(Databases::of_run(&selected, options.dry_run));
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
    slots::prepare(&context, &selected, &tables, start).await;
    Schedule::new(&context, selected.clone(), tables, start).run().await;
    context.log.lock().take();
    let mut warnings = if let Some(writer) = log_writer { writer.await? } else { Vec::new() };
    if !options.dry_run {
        warnings.extend(slots::settle(&context.project, &selected).await);
    }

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
        let project = project.clone();
        let name = config.name.clone();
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
    options.check()?;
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
    Ok(())
}
