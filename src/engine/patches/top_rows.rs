//! Gives each partition of an `ORDER BY … LIMIT` a threshold of its own.
//!
//! DataFusion lets the partitions share the worst value that can still make it. But it also leaves a sort key out where
//! that is constant within each partition, as `_is_current` is. The threshold of one partition then says nothing of
//! another's rows, and whichever runs first throws out rows of the others.

use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::sorts::sort::SortExec;

use crate::engine::pass_through::{PhysicalPlan, pass_through};

/// It comes after the rules that place sorts and limits.
pub fn own_thresholds(node: &PhysicalPlan) -> Option<PhysicalPlan> {
    let has_limit = node.downcast_ref::<SortExec>()?.fetch().is_some();
    if !has_limit || node.output_partitioning().partition_count() <= 1 {
        return None;
    }
    // Each partition runs a copy of the sort with a new threshold, over the same input.
    let run = |sort: PhysicalPlan, partition, context| sort.reset_state()?.execute(partition, context);
    Some(pass_through("OwnThresholdExec", node, node, run))
}
