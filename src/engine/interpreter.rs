//! Runs the steps of a plan in a session. Loads, erasures and the plans that only read all go through here.

use std::sync::Arc;

use datafusion::catalog::empty::EmptyTable;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident};

use super::rules::dedup::rank_only_repeated_keys;
use super::{Session, constants, no_rows};
use crate::compile::{Plan, ReadPlan, Staging, Step};
use crate::model::thresholds;
use crate::types;
use crate::{Error, Result};

impl Session {
    /// Runs a step as far as its staging says, and gives it its name for the steps after it.
    pub(super) async fn run_step(&self, step: &Step) -> Result<LogicalPlan> {
        let name = &step.name;
        let rows = match step.staging {
            Staging::View | Staging::OnRequest => self.plan_step(step).await?,
            Staging::Staged => self.keep(name, &self.plan_step(step).await?).await?,
            Staging::StagedWithMatches => match &self.fetcher {
                Some(fetcher) => fetcher.stage_with_matches(name, &self.plan_step(step).await?, self).await?,
                None => self.keep(name, &self.plan_step(step).await?).await?,
            },
            Staging::ByIds => match &self.fetcher {
                Some(fetcher) => fetcher.stage_ids(name, self.plan_step(step).await?, self).await?,
                None => self.keep(name, &self.plan_step(step).await?).await?,
            },
            Staging::Remainder { whole, without, is_staged } => {
                if is_empty(&self.state().optimize(&self.relation(without).await?)?) {
                    self.relation(whole).await?
                } else if is_staged {
                    self.keep(name, &self.plan_step(step).await?).await?
                } else {
                    self.plan_step(step).await?
                }
            }
        };
        self.bind(name, rows.clone())?;
        Ok(rows)
    }

    /// The step's plan after the rules that look at the data.
    async fn plan_step(&self, step: &Step) -> Result<LogicalPlan> {
        let rows = rank_only_repeated_keys(self.plan(&step.sql).await?, self).await?;
        match &self.fetcher {
            Some(fetcher) => fetcher.read_only_wanted_rows(rows, self).await,
            None => Ok(rows),
        }
    }

    /// A plan for the same rows that is cheap to read again. Without rows it says so, and the planner drops the joins with it.
    pub async fn keep(&self, name: &str, rows: &LogicalPlan) -> Result<LogicalPlan> {
        let optimized = self.state().optimize(rows)?;
        if is_empty(&optimized) {
            return no_rows(rows.schema().inner());
        }
        // Staging would only copy a large input, as when a first load has nothing to join with.
        if !does_work(&optimized)? && rows_scanned(&optimized)? > 4 * thresholds().parallel_rows {
            return Ok(optimized);
        }
        self.executor.stage(self, name, optimized).await
    }

    /// Runs a plan that only reads, over the names bound so far. It gives the rows of each step.
    pub async fn read_steps(&self, plan: &ReadPlan) -> Result<Vec<LogicalPlan>> {
        self.bind("run", constants(plan.run.clone())?)?;
        let mut results = Vec::new();
        for step in &plan.steps {
            if let Some(told) = self.resources.transcript.lock().as_mut()
                && !told.iter().any(|earlier| earlier.sql == step.sql)
            {
                told.push(step.clone());
            }
            results.push(self.run_step(step).await?);
        }
        Ok(results)
    }

    /// The same, for the rows that the plan asks for.
    pub async fn read(&self, plan: &ReadPlan) -> Result<LogicalPlan> {
        let rows = self.read_steps(plan).await?.pop().ok_or_else(|| Error::internal("a plan has no step"))?;
        match &plan.columns {
            Some(names) => Ok(LogicalPlanBuilder::from(rows).project(names.iter().map(ident))?.build()?),
            None => Ok(rows),
        }
    }

    /// DataFusion's plans for the steps, over stand-ins for the inputs and the staged steps. Nothing is run.
    pub async fn explain_steps(&self, plan: &Plan, inputs: Vec<(&str, LogicalPlan)>) -> Result<String> {
        let stand_in = |name: &str, rows: &LogicalPlan| {
            let columns = types::columns_of(rows.schema().as_arrow());
            let table = provider_as_source(Arc::new(EmptyTable::new(types::schema_of(&columns))));
            LogicalPlanBuilder::scan(name, table, None)?.build()
        };
        for (name, rows) in inputs {
            self.bind(name, if name == "run" { rows } else { stand_in(name, &rows)? })?;
        }

        // The query of a check runs apart from the other steps, as a query over the tables does.
        let queries: Vec<_> = plan.outputs.query_checks().into_iter().map(|(check, _)| &check.step).collect();
        let mut text = String::new();
        for step in plan.steps.iter().filter(|step| !queries.contains(&&step.name)) {
            let name = &step.name;
            let rows = self.plan(&step.sql).await.map_err(|error| error.at(name))?;
            text.push_str(&format!("\n{name}\n{}", self.explain(&rows).await?));
            let is_view = matches!(step.staging, Staging::View | Staging::Remainder { .. });
            self.bind(name, if is_view { rows } else { stand_in(name, &rows)? })?;
        }
        Ok(text)
    }
}

/// Whether a plan is known to have no rows.
pub(super) fn is_empty(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::EmptyRelation(nothing) if !nothing.produce_one_row)
}

/// The rows in the tables that a plan scans.
pub(super) fn rows_scanned(plan: &LogicalPlan) -> Result<usize> {
    let mut rows = 0;
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            let statistics = source_as_provider(&scan.source)?.statistics();
            rows += statistics.and_then(|known| known.num_rows.get_value().copied()).unwrap_or(0);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(rows)
}

/// Whether the plan does more than choose rows and columns.
pub(super) fn does_work(plan: &LogicalPlan) -> Result<bool> {
    use LogicalPlan::{Filter, Projection, SubqueryAlias, TableScan, Union};
    let has_subquery = |expr: &Expr| expr.exists(|part| Ok(matches!(part, Expr::ScalarSubquery(_)))).unwrap_or(true);
    let only_chooses =
        |node: &LogicalPlan| matches!(node, Projection(_) | Filter(_) | SubqueryAlias(_) | Union(_) | TableScan(_));
    Ok(plan.exists(|node| Ok(!only_chooses(node) || node.expressions().iter().any(has_subquery)))?)
}
