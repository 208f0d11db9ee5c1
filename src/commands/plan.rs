//! `plan`: everything that `apply` does up to the first step, and then the steps as text.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::replay;
use crate::clock;
use crate::compile::LoadFlags;
use crate::config::{Input, TableConfig, TableName};
use crate::dates::backlog::Backlog;
use crate::dates::logic::source_of;
use crate::engine::{Resources, Target};
use crate::load::Load;
use crate::load::checks::OtherTables;
use crate::load::execution::session_for;
use crate::model::ErasedKeys;
use crate::project::Project;
use crate::project::named::PlannedTables;
use crate::run::job::Job;
use crate::run::pending_redos::PendingRedos;
use crate::run::runner::{RunContext, open_all};
use crate::run::{ApplyOptions, clocked};
use crate::source::{Delivery, Source};
use crate::store::{Stored, Table};
use crate::types;
use crate::{Error, Result, Selection};

/// The options of [`Pipeline::plan`](crate::Pipeline::plan).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct PlanOptions {
    /// The tables to plan.
    pub selection: Selection,
    /// Plan for [`ApplyOptions::init`].
    pub init: bool,
    /// Plan for [`ApplyOptions::rekey`].
    pub rekey: bool,
    /// Plan for [`ApplyOptions::redo_from`].
    pub redo_from: Option<DateTime<Utc>>,
    /// Plan for [`ApplyOptions::current_parents`].
    pub current_parents: bool,
    /// The run time that a replay gets.
    pub as_of: Option<DateTime<Utc>>,
    /// Also give DataFusion's plans.
    pub explain: bool,
    /// Save each table's inputs, and a script that DuckDB runs on them, in this folder.
    pub replay: Option<PathBuf>,
}

/// One table's SQL.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TablePlan {
    /// `schema.table`.
    pub table: String,
    /// One line that says what the table is and where its rows come from.
    pub title: String,
    /// What a run does to a key, in plain sentences.
    pub brief: Vec<String>,
    /// The steps, as a script. The same config and schemas always give the same text.
    pub sql: String,
    /// What was found from the files instead of the config, and how their columns differ from the table's.
    pub remarks: Vec<String>,
    /// DataFusion's plans for the steps, if they were asked for.
    pub explanation: Option<String>,
}

/// The plans of a selection. One table's failure does not hide the others' plans.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Plans {
    /// Parents first.
    pub tables: Vec<TablePlan>,
    /// The tables that could not be planned, each with the reason.
    pub failures: Vec<(String, Error)>,
}

struct Planner<'a> {
    options: &'a PlanOptions,
    /// Its warehouse is overlaid, so nothing here can write to the real one.
    context: Arc<RunContext>,
    selected: HashSet<TableName>,
    /// The tables that the query of a planned table reads.
    read_by_queries: HashSet<TableName>,
    planned: PlannedTables,
}

/// The load that `apply` would run first.
struct NextLoad {
    delivery: Arc<dyn Delivery>,
    /// The source's last delivery, which may be the same.
    newest: Arc<dyn Delivery>,
    flags: LoadFlags,
    former: Option<Arc<Stored>>,
    /// The script by which a redo takes the table back first.
    rewind: Option<String>,
    remarks: Vec<String>,
}

pub async fn plan(project: &Project, options: &PlanOptions) -> Result<Plans> {
    let PlanOptions { init, rekey, redo_from, current_parents, as_of, .. } = *options;
    let selection = options.selection.clone();
    let as_applied =
        ApplyOptions { selection, init, rekey, redo_from, current_parents, as_of, ..ApplyOptions::default() };
    if let Some(time) = as_of {
        clock::check_not_ahead(time, "--as-of")?;
    }
    project.warehouse.check_reachable().await?;
    let project = &clocked::settle(project, &as_applied).await?;
    let configs = project.config.select(&options.selection)?;
    let selected: HashSet<_> = configs.iter().map(|table| table.name.clone()).collect();

    // A query needs its parents' columns. Those of a parent that has never been loaded come from planning it too.
    let (mut needed, mut read_by_queries) = (selected.clone(), HashSet::new());
    for table in project.config.tables.iter().rev() {
        let has_query = matches!(table.input, Input::Logic { .. }) || table.rules.checks.has_queries();
        if !needed.contains(&table.name) || !has_query {
            continue;
        }
        for parent in &table.parents {
            let is_new = read_by_queries.insert(parent.clone()) && !needed.contains(parent);
            if is_new && project.open(parent).await.is_ok_and(|parent| parent.stored.is_none()) {
                needed.insert(parent.clone());
            }
        }
    }

    let resources = Resources::standard()?;
    let overlaid = project.overlaid(&resources)?;
    let with_dates: Vec<_> = configs.into_iter().filter(|table| table.has_dates().unwrap_or(false)).collect();
    let tables = open_all(&overlaid, &with_dates).await;
    let redos = PendingRedos::record(&overlaid.warehouse, &with_dates, &tables, &as_applied).await?;
    let context = Arc::new(RunContext::new(overlaid, as_applied, redos, resources));
    let mut planner = Planner { options, context, selected, read_by_queries, planned: PlannedTables::new() };
    let mut plans = Plans::default();
    for table in project.config.tables.iter().filter(|table| needed.contains(&table.name)) {
        match planner.plan_table(table).await {
            Ok(plan) if planner.selected.contains(&table.name) => plans.tables.push(plan),
            Ok(_) => {}
            Err(error) => plans.failures.push((table.name.to_string(), error)),
        }
    }
    Ok(plans)
}

impl Planner<'_> {
    async fn plan_table(&mut self, config: &Arc<TableConfig>) -> Result<TablePlan> {
        let context = self.context.clone();
        let (resources, is_selected) = (&context.environment.resources, self.selected.contains(&config.name));
        let mut table = context.project.open(&config.name).await?;
        let source = source_of(&context.project, config, &self.planned)?;
        let NextLoad { delivery, newest, flags, former, rewind, mut remarks } =
            self.next_load(config, source.as_ref(), &mut table).await?;

        let replay = self.options.replay.as_ref().filter(|_| is_selected);
        let start = context.clock.start_after(table.state().and_then(|state| state.last_start));
        let load = Load { former, ..context.load(config, source.as_ref(), delivery.as_ref(), flags, start) };
        let (extract, plan) = load.prepare(&table, replay.is_some()).await?;
        let mut target = Target::new(&table, &plan);
        let inputs = replay::inputs(&plan, &extract, &target, load.former.as_deref(), resources)?;
        let session = session_for(&plan, &target, Some(&extract), resources);

        // `result` has the columns of `target`, so that will do to find a fault in the query of a check.
        let (project, planned) = (&context.project, &self.planned);
        let others =
            OtherTables { project, resources, date: delivery.label().date, run_time: load.run_time(), planned };
        for (check, query) in plan.outputs.query_checks() {
            others.violations(check, query, target.rows()?).await?;
        }

        let mut has_run = false;
        if let Some(folder) = replay {
            let script = replay::Script { plan: &plan, sql: &plan.script(), stored: None };
            script.save(&session, &inputs, &others, &folder.join(config.name.to_string())).await?;
            // The replay of a query needs its parents' rows as they will be, so those are run, on the overlay.
            if self.read_by_queries.contains(&config.name) {
                has_run = Job::new(context.clone(), config.clone(), None, start, Vec::new()).run().await.is_some();
            }
        }
        let explanation = match self.options.explain && is_selected {
            true => Some(session.explain_steps(&plan, inputs).await?),
            false => None,
        };
        if !has_run {
            if self.read_by_queries.contains(&config.name) && newest.label().date > delivery.label().date {
                let load = context.load(config, source.as_ref(), newest.as_ref(), flags, start);
                add_later_columns(&mut target, &load, &table).await;
            }
            self.planned.insert(config.name.clone(), target);
        }

        remarks.extend(extract.guesses.iter().map(|guess| format!("guessed: {guess}")));
        remarks.extend(extract.notes.iter().map(|note| note.message.to_string()));
        remarks.extend(plan.schema_changes.iter().map(|change| format!("schema: {change}")));
        let title = plan.header.first().cloned().unwrap_or_default();
        Ok(TablePlan {
            table: config.name.to_string(),
            title,
            sql: rewind.map(|script| script + "\n").unwrap_or_default() + &plan.script(),
            brief: plan.brief,
            remarks,
            explanation,
        })
    }

    /// `None` for a table without dates, and for one that would follow a parent which is not loaded yet.
    async fn backlog(&self, config: &TableConfig, source: &dyn Source, table: &Table) -> Result<Option<Backlog>> {
        let context = &self.context;
        for parent in config.parents.iter().filter(|_| config.follows_dates) {
            if context.project.open(parent).await?.state().is_none_or(|state| state.unfinished_redo.is_some()) {
                return Ok(None);
            }
        }
        context.backlog(config, table, source, &context.requests(&config.name), &self.planned).await
    }

    /// Of several dates it is the oldest that is waiting, or else the newest. Before a redo, `table` is taken back in memory.
    async fn next_load(&self, config: &TableConfig, source: &dyn Source, table: &mut Table) -> Result<NextLoad> {
        let (context, requests) = (&self.context, self.context.requests(&config.name));
        let flags = LoadFlags { init: requests.init, rekey: requests.rekey, ..LoadFlags::default() };
        let newest = source.deliveries().await?.pop().ok_or_else(|| source.nothing_delivered())?;
        let mut next =
            NextLoad { delivery: newest.clone(), newest, flags, former: None, rewind: None, remarks: Vec::new() };
        let Some(mut backlog) = self.backlog(config, source, table).await? else {
            let new_part =
                context.new_part(config, table, &next.delivery, (&requests, clock::now()), &self.planned).await?;
            next.remarks.extend(new_part.notes.iter().map(|note| note.message.to_string()));
            next.delivery = new_part.delivery.unwrap_or(next.delivery);
            return Ok(next);
        };

        let waiting = backlog.waiting.len();
        if let Some(delivery) = backlog.waiting.pop_front() {
            next.delivery = delivery;
            if let Some(redo) = &backlog.redo {
                table.hold_commits();
                let rewind = redo.rewind(table, config, flags, true, &context.environment).await?;
                let start = context.clock.start_after(table.state().and_then(|state| state.last_start));
                rewind.commit(table, &backlog.memory, start, &mut context.record(config, start)).await?;
                next.rewind = rewind.script().map(str::to_owned);
                next.flags = rewind.first_flags(flags);
                if next.delivery.label().date <= Some(redo.unfinished.through) || next.flags.undoes_from.is_some() {
                    next.former = redo.former().await?;
                }
            }
        }
        let what = if config.follows_dates { "date(s)" } else { "extract(s)" };
        next.remarks
            .push(format!("{waiting} {what} are waiting; this is the plan for {}", next.delivery.label().shown));
        next.remarks.extend(backlog.notes.iter().map(|note| note.message.to_string()));
        next.remarks.extend(backlog.left_out.into_iter().map(|left_out| left_out.reason));
        Ok(next)
    }
}

/// A query is written for the newest extract, and may name columns that the first one waiting does not have yet.
async fn add_later_columns(target: &mut Target, newest: &Load<'_>, table: &Table) {
    // A fault in that extract is not one of the load that is being planned.
    let Ok(extract) = newest.read(table, &ErasedKeys::default(), false).await else { return };
    for column in extract.delivered.columns {
        if types::find(&target.shape.columns, &column.name).is_none() {
            target.shape.columns.push(column);
        }
    }
}
