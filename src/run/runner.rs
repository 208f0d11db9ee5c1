//! Runs the selected tables, each as soon as its parents are done. A failure stops only what depends on it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinSet;

use super::job::Job;
use super::{ApplyOptions, Event, Run, Workplace, log};
use crate::clock::{self, Clock, Time};
use crate::config::{TableConfig, TableName};
use crate::engine::Resources;
use crate::record::{Status, TableRun};
use crate::store::Table;
use crate::text::some_of;
use crate::{Error, Pipeline, Result};

const DEFAULT_WORKERS: usize = 4;

/// A cluster's client only passes the extract on, so it spills early.
const CLUSTER_CLIENT_MEMORY: u64 = 128 << 20;

/// What the tables of one run share.
pub struct Shared {
    pub pipeline: Pipeline,
    pub options: ApplyOptions,
    pub workplace: Workplace,
    pub clock: Clock,
    finished: Mutex<Vec<TableRun>>,
    /// `None` in a dry run, and once the run is over.
    log: Mutex<Option<UnboundedSender<TableRun>>>,
}

impl Shared {
    pub fn new(pipeline: Pipeline, options: ApplyOptions, resources: Arc<Resources>) -> Self {
        let (sql_folder, cluster, observer) =
            (pipeline.warehouse.child("_meta/sql"), options.cluster.clone(), options.observer.clone());
        let workplace = Workplace { resources, sql_folder, cluster, observer };
        Self {
            pipeline,
            options,
            workplace,
            clock: Clock::default(),
            finished: Mutex::default(),
            log: Mutex::default(),
        }
    }

    pub fn record(&self, table: &TableConfig, start: Time) -> TableRun {
        TableRun { run_tags: self.options.selection.tags.clone(), ..TableRun::of(table, "apply", start) }
    }

    pub fn finish(&self, mut record: TableRun) {
        if self.options.dry_run {
            record.table_version = None;
        }
        self.workplace.tell(Event::Finished(&record));
        // The writer lives until the last sender is gone.
        self.log.lock().iter().for_each(|log| drop(log.send(record.clone())));
        self.finished.lock().push(record);
    }
}

pub async fn apply(pipeline: &Pipeline, options: &ApplyOptions) -> Result<Run> {
    let selected = pipeline.config.select(&options.selection)?;
    check_options(options, &selected)?;
    let resources = Resources::new(
        options.memory_limit.or(options.cluster.as_ref().map(|_| CLUSTER_CLIENT_MEMORY)),
        options.stop.clone(),
    )?;
    let pipeline = if options.dry_run { pipeline.overlaid(&resources)? } else { pipeline.clone() };
    pipeline.warehouse.check_writable().await?;
    #[cfg(feature = "cluster")]
    if let Some(url) = &options.cluster {
        crate::engine::cluster::check_ready(url).await?;
    }
    let shared = Arc::new(Shared::new(pipeline, options.clone(), resources));

    // A table that cannot be opened here fails in its own turn.
    let open = |config: Arc<TableConfig>| {
        let pipeline = shared.pipeline.clone();
        tokio::spawn(async move { Some((config.name.clone(), pipeline.open(&config.name).await.ok()?)) })
    };
    let opened = futures::stream::iter(selected.clone()).map(open).buffer_unordered(8);
    let tables: HashMap<_, _> = opened.filter_map(|opened| std::future::ready(opened.ok().flatten())).collect().await;
    let start = shared.clock.start_after(tables.values().filter_map(|table| table.state()?.last_start).max());

    let writer = (!options.dry_run).then(|| {
        let (sender, writer) = log::writer(shared.pipeline.warehouse.clone());
        *shared.log.lock() = Some(sender);
        writer
    });
    run_all(&shared, selected, tables, start).await;
    shared.log.lock().take();
    let warnings = if let Some(writer) = writer { writer.await? } else { Vec::new() };

    let place: HashMap<_, _> =
        shared.pipeline.config.tables.iter().map(|table| table.name.to_string()).zip(0..).collect();
    let mut tables = std::mem::take(&mut *shared.finished.lock());
    tables.sort_by_key(|record| place.get(&record.table_fqn).copied().unwrap_or(0_usize));
    let execution_id =
        tables.iter().filter(|record| record.status != Status::Skipped).map(|record| record.execution_id).min();
    Ok(Run { execution_id: execution_id.unwrap_or_else(|| clock::execution_id(start)), tables, warnings })
}

fn check_options(options: &ApplyOptions, selected: &[Arc<TableConfig>]) -> Result<()> {
    let refuse = |message: &str, help: &str| Err(Error::config(message).with_help(help));
    options.as_of.map_or(Ok(()), |time| clock::check_not_ahead(time, "--as-of"))?;
    if let Some(ratio) = options.max_missing_ratio {
        let guarded: Vec<_> = selected
            .iter()
            .filter(|table| table.rules.strategy.guard().is_some())
            .map(|t| t.name.to_string())
            .collect();
        match guarded.len() {
            _ if !(0.0..=1.0).contains(&ratio) => {
                return refuse("--max-missing-ratio is not between 0 and 1", "give a share, such as 0.8");
            }
            0 => return refuse("--max-missing-ratio lifts a guard, and no selected table has one", "leave it out"),
            1 => {}
            _ => {
                return refuse(
                    &format!("--max-missing-ratio is for one table, and several have a guard: {}", some_of(&guarded)),
                    "choose one with --select",
                );
            }
        }
    }
    if (options.redo_from.is_some() || !options.skip_extracts.is_empty())
        && !selected.iter().any(|table| table.is_dated())
    {
        return refuse(
            "--skip-extract and --redo-from are for dated extracts, and no selected table has {date} in its path",
            "leave them out",
        );
    }
    if options.init && (options.rekey || options.redo_from.is_some()) {
        return refuse("--init drops the rows that --rekey and --redo-from build on", "choose one");
    }
    match &options.cluster {
        Some(_) if !cfg!(feature = "cluster") => Err(crate::engine::no_cluster_feature()),
        Some(_) if options.dry_run => refuse(
            "a dry run writes nothing to the warehouse, where a cluster's steps keep their rows",
            "leave out --cluster",
        ),
        _ => Ok(()),
    }
}

async fn run_all(
    shared: &Arc<Shared>,
    mut waiting: Vec<Arc<TableConfig>>,
    mut tables: HashMap<TableName, Table>,
    start: Time,
) {
    let selected: HashSet<_> = waiting.iter().map(|table| table.name.clone()).collect();
    for table in shared.pipeline.config.tables.iter().filter(|table| !selected.contains(&table.name)) {
        shared.finish(TableRun { status: Status::Skipped, ..shared.record(table, start) });
    }
    // For each table that has ended, its last start, or `None` if it did not succeed.
    let mut ended = HashMap::<TableName, Option<Time>>::new();
    let (mut running, mut names) = (JoinSet::new(), HashMap::new());
    loop {
        let is_ready = |table: &Arc<TableConfig>| {
            table.parents.iter().all(|parent| !selected.contains(parent) || ended.contains_key(parent))
        };
        let has_room = running.len() < shared.options.max_workers.unwrap_or(DEFAULT_WORKERS).max(1);
        if let Some(table) = waiting.iter().position(is_ready).filter(|_| has_room).map(|at| waiting.remove(at)) {
            if let Some(failed) = table.parents.iter().find(|parent| ended.get(*parent) == Some(&None)) {
                let notes = vec![format!("not run, because {failed} did not succeed")];
                shared.finish(TableRun { status: Status::UpstreamFailed, notes, ..shared.record(&table, start) });
                ended.insert(table.name.clone(), None);
                continue;
            }
            // After dated parents, a table is part of the run of their last extract.
            let start = table.parents.iter().filter_map(|parent| *ended.get(parent)?).fold(start, Time::max);
            let stale = table
                .parents
                .iter()
                .filter(|parent| !selected.contains(*parent))
                .map(|parent| format!("input not refreshed: {parent}"));
            let job = Job::new(shared.clone(), table.clone(), tables.remove(&table.name), start, stale.collect());
            names.insert(running.spawn(job.run()).id(), table);
            continue;
        }
        let Some(done) = running.join_next_with_id().await else { return };
        let Some(table) = names.remove(&done.as_ref().map_or_else(tokio::task::JoinError::id, |(id, _)| *id)) else {
            continue;
        };
        let last_start = done.map(|(_, last_start)| last_start).unwrap_or_else(|crash| {
            let mut record = shared.record(&table, start);
            record.fail(&crash.into());
            shared.finish(record);
            None
        });
        ended.insert(table.name.clone(), last_start);
    }
}
