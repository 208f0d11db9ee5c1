//! The optimizer rule that makes a window dedup cheap.
//!
//! `QUALIFY row_number() OVER (PARTITION BY key …) = 1` would sort the whole extract. But a row whose key comes once has
//! the rank 1 whatever the order, and that is nearly every row. So this rule first finds the keys that repeat, and gives
//! the window only their rows. Without such keys, no window is left.
//!
//! It looks at the data, and so it runs as a step is planned and not among DataFusion's own rules.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, JoinConstraint, JoinType, NullEquality};
use datafusion::functions_aggregate::count::count;
use datafusion::logical_expr::{Expr, Filter, Join, LogicalPlan, LogicalPlanBuilder, Union, Window, ident, lit};
use datafusion::physical_expr::expressions::Column as PhysicalColumn;

use crate::Result;
use crate::engine::Session;
use crate::engine::interpreter::is_empty;
use crate::engine::operators::Index;
use crate::engine::stage::table::Projected;
use crate::model::Shortcut;

/// No column of a user has this name, as names are trimmed.
const COPIES: &str = " copies";

/// A filter over windows that only rank the rows of each key.
struct Qualify {
    filter: Filter,
    /// From the lowest up.
    windows: Vec<Window>,
    key: Vec<Expr>,
    rows: Arc<LogicalPlan>,
}

/// The columns that a window function ranks within, if it is one that gives the only row of a partition a 1.
fn ranked_within(call: &Expr) -> Option<&[Expr]> {
    let Expr::WindowFunction(call) = call else { return None };
    let key = &call.params.partition_by;
    let is_plain_key = !key.is_empty() && key.iter().all(|part| matches!(part, Expr::Column(_)));
    (is_plain_key && matches!(call.fun.name(), "row_number" | "rank" | "dense_rank")).then_some(key)
}

impl Qualify {
    fn of(node: &LogicalPlan) -> Option<Self> {
        let LogicalPlan::Filter(filter) = node else { return None };
        let mut windows = Vec::new();
        let mut rows = &filter.input;
        while let LogicalPlan::Window(window) = rows.as_ref() {
            windows.insert(0, window.clone());
            rows = &window.input;
        }
        let mut calls = windows.iter().flat_map(|window| &window.window_expr);
        let key = ranked_within(calls.next()?)?.to_vec();
        if !calls.all(|call| ranked_within(call) == Some(&key)) {
            return None;
        }
        Some(Self { filter: filter.clone(), windows, key, rows: rows.clone() })
    }

    fn find(plan: &LogicalPlan) -> Result<Option<Self>> {
        let mut found = None;
        plan.apply(|node| {
            found = Self::of(node);
            Ok(if found.is_some() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
        })?;
        Ok(found)
    }

    /// The index of the rows tells that sooner than a grouping would, and the joins by this key need it anyway.
    async fn is_known_to_be_unique(&self, session: &Session) -> Result<bool> {
        if !Shortcut::Operators.is_on() || !session.executor.is_this_process() {
            return Ok(false);
        }
        let keys = LogicalPlanBuilder::from(self.rows.clone()).project(self.key.clone())?.build()?;
        let keys = session.state().create_physical_plan(&keys).await?;
        let rows = Projected::of(&keys, &session.resources, &session.state().task_ctx()).await?;
        let columns: Vec<_> = (0..self.key.len()).map(|at| Arc::new(PhysicalColumn::new("", at)) as _).collect();
        Ok(Index::of(&rows, &columns, &session.resources).await?.is_some_and(|index| index.is_unique))
    }

    fn repeated_keys(&self) -> Result<LogicalPlan> {
        let counted =
            LogicalPlanBuilder::from(self.rows.clone()).aggregate(self.key.clone(), [count(lit(1)).alias(COPIES)])?;
        let columns = self.key.iter().zip(1..).map(|(part, place)| part.clone().alias(format!(" key {place}")));
        Ok(counted.filter(ident(COPIES).gt(lit(1_i64)))?.project(columns)?.build()?)
    }

    /// The rows whose key is among `keys` for a semi join, and the others for an anti join.
    fn rows_by(&self, join_type: JoinType, keys: &LogicalPlan) -> Result<LogicalPlan> {
        let on = self.key.iter().cloned().zip(keys.schema().columns().into_iter().map(Expr::Column)).collect();
        let left = self.rows.clone();
        let right = Arc::new(keys.clone());
        let nulls = NullEquality::NullEqualsNull;
        Ok(LogicalPlan::Join(Join::try_new(left, right, on, None, join_type, JoinConstraint::On, nulls, false)?))
    }

    /// The windows and the filter, over these rows.
    fn ranked(&self, rows: LogicalPlan) -> Result<LogicalPlan> {
        let mut ranked = LogicalPlanBuilder::from(rows);
        for window in &self.windows {
            ranked = ranked.window(window.window_expr.clone())?;
        }
        Ok(ranked.filter(self.filter.predicate.clone())?.build()?)
    }

    /// The same for rows whose keys come once, with a 1 in place of each window.
    fn ranked_first(&self, rows: LogicalPlan) -> Result<LogicalPlan> {
        let own_columns = self.rows.schema().fields().len();
        let mut columns = Vec::new();
        for (at, column) in self.filter.input.schema().columns().into_iter().enumerate() {
            columns.push(if at < own_columns { Expr::Column(column) } else { lit(1_u64).alias(column.name) });
        }
        Ok(LogicalPlanBuilder::from(rows).project(columns)?.filter(self.filter.predicate.clone())?.build()?)
    }
}

/// The rows with a number for the name of each column. The two sides of a join may share names, and kept rows may not.
fn numbered(rows: LogicalPlan) -> Result<LogicalPlan> {
    let columns = rows.schema().columns().into_iter().zip(1..);
    let columns: Vec<_> = columns.map(|(column, place)| Expr::Column(column).alias(format!(" {place}"))).collect();
    Ok(LogicalPlanBuilder::from(rows).project(columns)?.build()?)
}

/// The rows, with their columns named by position as in `schema`.
fn named_as(rows: LogicalPlan, schema: &DFSchema) -> Result<LogicalPlan> {
    let rename = |(had, wanted): (Column, Column)| Expr::Column(had).alias_qualified(wanted.relation, wanted.name);
    let columns: Vec<_> = rows.schema().columns().into_iter().zip(schema.columns()).map(rename).collect();
    Ok(LogicalPlanBuilder::from(rows).project(columns)?.build()?)
}

/// A plan for the same rows, in which the first such `QUALIFY` sorts only the rows of repeated keys.
pub async fn rank_only_repeated_keys(plan: LogicalPlan, session: &Session) -> Result<LogicalPlan> {
    if !Shortcut::Dedup.is_on() {
        return Ok(plan);
    }
    let Some(qualify) = Qualify::find(&plan)? else { return Ok(plan) };
    let mut repeated = qualify.repeated_keys()?;
    let is_unique = qualify.is_known_to_be_unique(session).await?;
    if !is_unique {
        repeated = session.keep("repeated", &repeated).await?;
    }
    let cheaper = if is_unique || is_empty(&repeated) {
        tracing::debug!("dedup: no key repeats, so no row is ranked");
        qualify.ranked_first(qualify.rows.as_ref().clone())?
    } else {
        tracing::debug!("dedup: only the rows of repeated keys are ranked");
        let schema = qualify.filter.input.schema();
        let single = qualify.ranked_first(qualify.rows_by(JoinType::LeftAnti, &repeated)?)?;
        let ranked = qualify.ranked(qualify.rows_by(JoinType::LeftSemi, &repeated)?)?;
        let ranked = named_as(session.keep("ranked", &numbered(ranked)?).await?, schema)?;
        let both = Union::try_new_with_loose_types(vec![Arc::new(single), Arc::new(ranked)])?;
        named_as(LogicalPlan::Union(both), schema)?
    };

    let replace = |node: LogicalPlan| match &node {
        LogicalPlan::Filter(filter) if *filter == qualify.filter => {
            Ok(Transformed::new(cheaper.clone(), true, TreeNodeRecursion::Jump))
        }
        _ => Ok(Transformed::no(node)),
    };
    Ok(plan.transform_down(replace).data()?)
}
