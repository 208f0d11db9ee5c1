//! The optimizer rule that picks each hash join's build side, and puts joins and groupings in a [`SplitExec`].

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_optimizer::projection_pushdown::ProjectionPushdown;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};
use datafusion::physical_plan::streaming::StreamingTableExec;
use datafusion::physical_plan::union::UnionExec;

use super::PhysicalPlan;
use super::earlier::look_back_by_batches;
use super::neighbours::shift_by_batches;
use super::split::SplitExec;
use crate::engine::Resources;
use crate::engine::patches::top_rows::own_thresholds;
use crate::engine::scan::damaged_file::watch_scan;
use crate::model::{Shortcut, thresholds};

/// DataFusion's rules and ours. [`SplitRule`] runs before partitions and orders are settled, as a split keeps neither.
pub fn rules(resources: &Arc<Resources>) -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    let mut rules = PhysicalOptimizer::new().rules;
    if Shortcut::Operators.is_on() {
        let position = rules.iter().position(|rule| rule.name() == "EnsureRequirements").unwrap_or(0);
        rules.insert(position, Arc::new(SplitRule { resources: resources.clone() }));
    }
    if Shortcut::Operators.is_on() && Shortcut::Neighbours.is_on() {
        rules.push(Arc::new(Replace { name: "neighbours", with: shift_by_batches }));
        rules.push(Arc::new(Replace { name: "earlier", with: look_back_by_batches }));
    }
    rules.push(Arc::new(Replace { name: "damaged_file", with: watch_scan }));
    rules.push(Arc::new(Replace { name: "own_thresholds", with: own_thresholds }));
    rules
}

#[derive(Debug)]
struct SplitRule {
    resources: Arc<Resources>,
}

impl SplitRule {
    fn wrap(&self, plan: PhysicalPlan) -> Transformed<PhysicalPlan> {
        if splittable_join(&plan).is_none() && !is_splittable_grouping(&plan) {
            return Transformed::no(plan);
        }
        let inputs = plan.children().into_iter().cloned().collect();
        Transformed::yes(SplitExec::wrap(plan, inputs, self.resources.clone()))
    }
}

impl PhysicalOptimizerRule for SplitRule {
    fn optimize(&self, plan: PhysicalPlan, config: &ConfigOptions) -> Result<PhysicalPlan> {
        let plan = plan.transform_up(choose_sides).data()?;
        // Once a join is wrapped, DataFusion can no longer tell it which columns are not needed.
        let plan = ProjectionPushdown::new().optimize(plan, config)?;
        plan.transform_up(|plan| Ok(self.wrap(plan))).data()
    }

    fn name(&self) -> &'static str {
        "split"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// A rule that puts other nodes in the place of some.
#[derive(Debug)]
struct Replace {
    name: &'static str,
    with: fn(&PhysicalPlan) -> Option<PhysicalPlan>,
}

impl PhysicalOptimizerRule for Replace {
    fn optimize(&self, plan: PhysicalPlan, _: &ConfigOptions) -> Result<PhysicalPlan> {
        plan.transform_up(|node| Ok((self.with)(&node).map_or(Transformed::no(node), Transformed::yes))).data()
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The plan as a hash join that can be split. The join of a `NOT IN` cannot: it must know whether any row at all is NULL.
fn splittable_join(plan: &PhysicalPlan) -> Option<&HashJoinExec> {
    plan.downcast_ref::<HashJoinExec>()
        .filter(|join| !join.null_aware && *join.partition_mode() == PartitionMode::CollectLeft)
}

fn is_splittable_grouping(plan: &PhysicalPlan) -> bool {
    plan.downcast_ref::<AggregateExec>().is_some_and(|grouping| {
        matches!(grouping.mode(), AggregateMode::Final | AggregateMode::FinalPartitioned)
            && !grouping.group_expr().is_empty()
            && grouping.limit_options().is_none()
            && grouping.aggr_expr().iter().all(|aggregate| aggregate.order_bys().is_empty())
    })
}

/// The smaller side is built. Between sides of like size an outer join builds its left, the batch, which is in memory
/// already; a semi or anti join builds its right, so that its rows stream through.
fn choose_sides(plan: PhysicalPlan) -> Result<Transformed<PhysicalPlan>> {
    let Some(join) = splittable_join(&plan) else { return Ok(Transformed::no(plan)) };
    let left = at_most_rows(join.left());
    let right = at_most_rows(join.right());
    let swap = match join.join_type() {
        JoinType::LeftSemi | JoinType::LeftAnti => right / 2 <= left,
        JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full => right < left / 2,
        _ => false,
    };
    Ok(if swap { Transformed::yes(join.swap_inputs(PartitionMode::CollectLeft)?) } else { Transformed::no(plan) })
}

/// An estimate that takes no filter to drop rows and no join to multiply them.
pub fn at_most_rows(plan: &PhysicalPlan) -> usize {
    let children: Vec<_> = plan.children().into_iter().map(at_most_rows).collect();
    let operator = plan.downcast_ref::<SplitExec>().map_or(plan, |split| &split.operator);
    match (operator.downcast_ref::<HashJoinExec>().map(HashJoinExec::join_type), &children[..]) {
        // A stream counts as huge, so that it is the probe side and is never held.
        (_, []) if plan.is::<StreamingTableExec>() => u32::MAX as usize,
        (_, []) => {
            let statistics = StatisticsContext::new().compute(plan.as_ref(), &StatisticsArgs::new());
            statistics.ok().and_then(|known| known.num_rows.get_value().copied()).unwrap_or(thresholds().parallel_rows)
        }
        (Some(JoinType::LeftSemi | JoinType::LeftAnti | JoinType::Left), [left, _]) => *left,
        (Some(JoinType::RightSemi | JoinType::RightAnti | JoinType::Right), [_, right]) => *right,
        _ if plan.is::<UnionExec>() => children.iter().sum(),
        _ => children.into_iter().max().unwrap_or(0),
    }
}
