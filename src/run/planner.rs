//! `plan`: everything that `apply` does up to the first step, and then the steps as text.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::catalog::empty::EmptyTable;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};

use super::backlog::Survey;
use super::input::{Request, find_extracts, shown_path};
use super::job::Job;
use super::runner::Shared;
use super::{ApplyOptions, Flags, PlanOptions, Plans, Prepared, TablePlan, replay};
use crate::clock::{self, Time};
use crate::compile::Role;
use crate::config::{Input, TableConfig, TableName};
use crate::engine::{Resources, Target};
use crate::source::{self, Found};
use crate::store::Table;
use crate::{Error, Pipeline, Result};

struct Planner<'a> {
    options: &'a PlanOptions,
    /// Its warehouse is overlaid, so nothing here can write to the real one.
    shared: Arc<Shared>,
    planned: HashMap<TableName, Target>,
}

pub async fn plan(pipeline: &Pipeline, options: &PlanOptions) -> Result<Plans> {
    let selected: HashSet<_> =
        pipeline.config.select(&options.selection)?.iter().map(|table| table.name.clone()).collect();
    options.as_of.map_or(Ok(()), |time| clock::check_not_ahead(time, "--as-of"))?;
    pipeline.warehouse.check_reachable().await?;
    let resources = Resources::standard()?;
    let as_applied =
        ApplyOptions { init: options.init, rekey: options.rekey, as_of: options.as_of, ..ApplyOptions::default() };
    let shared = Arc::new(Shared::new(pipeline.overlaid(&resources)?, as_applied, resources));
    let mut planner = Planner { options, shared, planned: HashMap::new() };

    // A query needs its parents' columns. Those of a parent that has never been loaded come from planning it too.
    let (mut needed, mut read) = (selected.clone(), HashSet::new());
    for table in pipeline.config.tables.iter().rev() {
        let is_needed = needed.contains(&table.name) && matches!(table.input, Input::Logic { .. });
        for parent in table.parents.iter().filter(|_| is_needed) {
            if read.insert(parent)
                && !needed.contains(parent)
                && pipeline.open(parent).await.is_ok_and(|parent| parent.stored.is_none())
            {
                needed.insert(parent.clone());
            }
        }
    }
    let mut plans = Plans::default();
    for table in pipeline.config.tables.iter().filter(|table| needed.contains(&table.name)) {
        match planner.table(table, selected.contains(&table.name), read.contains(&table.name)).await {
            Ok(plan) => plans.tables.extend(plan),
            Err(error) => plans.failures.push((table.name.to_string(), error)),
        }
    }
    Ok(plans)
}

impl Planner<'_> {
    async fn table(
        &mut self,
        config: &Arc<TableConfig>,
        is_selected: bool,
        is_read: bool,
    ) -> Result<Option<TablePlan>> {
        let Shared { pipeline, workplace, clock, .. } = self.shared.as_ref();
        let table = pipeline.open(&config.name).await?;
        let (found, mut remarks) = self.extract_of(config, &table).await?;
        let replay = self.options.replay.as_ref().filter(|_| is_selected);
        let start = clock.start_after(table.state().and_then(|state| state.last_start));
        let request = Request {
            pipeline,
            config,
            resources: &workplace.resources,
            flags: Flags { init: self.options.init, rekey: self.options.rekey, ..Flags::default() },
            start,
            as_of: self.options.as_of,
            found: found.as_ref(),
            planned: &self.planned,
            keeps_rows: replay.is_some(),
            progress: Arc::new(|_| ()),
        };
        let prepared = request.prepare(&table).await?;
        if let Some(folder) = replay {
            replay::save(&prepared, &folder.join(config.name.to_string()), &workplace.resources).await?;
        }
        // The replay of a query needs its parents' rows as they will be, so those are run, on the overlay.
        if replay.is_none()
            || !is_read
            || Job::new(self.shared.clone(), config.clone(), None, start, Vec::new()).run().await.is_none()
        {
            self.planned.insert(config.name.clone(), prepared.inputs.target.clone());
        }
        if let Some(extract) = &prepared.extract {
            remarks.extend(
                extract.guesses.iter().map(|guess| format!("guessed: {guess}")).chain(extract.notes.iter().cloned()),
            );
        }
        remarks.extend(prepared.inputs.target.layout.changes.iter().map(|change| format!("schema: {change}")));
        let explanation = if self.options.explain && is_selected {
            Some(explain(&prepared, &workplace.resources).await?)
        } else {
            None
        };
        Ok(is_selected.then(|| TablePlan {
            table: config.name.to_string(),
            sql: prepared.plan.script(),
            remarks,
            explanation,
        }))
    }

    /// Of dated extracts, the oldest that is waiting, or else the newest.
    async fn extract_of(&self, config: &TableConfig, table: &Table) -> Result<(Option<Found>, Vec<String>)> {
        let extracts = find_extracts(&self.shared.pipeline, config).await?;
        let (true, Input::Source { system, .. }) = (config.is_dated(), &config.input) else {
            return Ok((extracts.into_iter().next(), Vec::new()));
        };
        let format = system.settings()?.0;
        let newest = extracts.last().cloned().ok_or_else(|| source::nothing_at(&shown_path(config), format))?;
        let anew_from = self.options.init.then_some(Time::MIN_UTC);
        let survey = Survey { table, resources: &self.shared.workplace.resources, anew_from, skip: &[], unskip: None };
        let mut backlog = survey.of(extracts).await?;
        let waiting = backlog.waiting.len();
        let found = backlog.waiting.pop_front().unwrap_or(newest);
        backlog.notes.insert(0, format!("{waiting} extract(s) are waiting; this is the plan for {}", found.shown()));
        Ok((Some(found), backlog.notes))
    }
}

/// The plans over stand-ins for the inputs and the staged steps. A run drops the joins with any that turn out empty.
async fn explain(prepared: &Prepared, resources: &Arc<Resources>) -> Result<String> {
    let session = prepared.session(resources);
    let stand_in = |name: &str, plan: &LogicalPlan| {
        let columns = crate::types::columns_of(plan.schema().as_arrow());
        let table = provider_as_source(Arc::new(EmptyTable::new(crate::types::schema_of(&columns))));
        session.bind(name, LogicalPlanBuilder::scan(name, table, None)?.build()?)
    };
    stand_in("source", &prepared.inputs.source)?;
    stand_in("target", &prepared.inputs.target.rows()?)?;
    session.bind("run", prepared.inputs.run.clone())?;
    let mut text = String::new();
    for step in &prepared.plan.steps {
        let plan = session.plan(&step.sql).await.map_err(|error: Error| error.at(step.name))?;
        text.push_str(&format!("\n{}\n{}", step.name, session.explain(&plan).await?));
        if step.role == Role::View { session.bind(step.name, plan)? } else { stand_in(step.name, &plan)? }
    }
    Ok(text)
}
