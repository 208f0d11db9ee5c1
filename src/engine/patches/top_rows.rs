//! Gives each partition of an `ORDER BY … LIMIT` a threshold of its own.
//!
//! DataFusion lets the partitions share the worst value that can still make it. But it also leaves a sort key out where
//! that is constant within each partition, as `_is_current` is. The threshold of one partition then says nothing of
//! another's rows, and whichever runs first throws out rows of the others.

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::sorts::sort::SortExec;

use crate::engine::pass_through::{PhysicalPlan, pass_through};

/// It comes after the rules that place sorts and limits.
#[derive(Debug)]
pub struct OwnThresholds;

impl PhysicalOptimizerRule for OwnThresholds {
    fn optimize(&self, plan: PhysicalPlan, _: &ConfigOptions) -> Result<PhysicalPlan> {
        let wrap = |node: PhysicalPlan| {
            let has_limit = node.downcast_ref::<SortExec>().is_some_and(|sort| sort.fetch().is_some());
            Ok(if has_limit && node.output_partitioning().partition_count() > 1 {
                // Each partition runs a copy of the sort with a new threshold, over the same input.
                let run = |sort: PhysicalPlan, partition, context| sort.reset_state()?.execute(partition, context);
                Transformed::yes(pass_through("OwnThresholdExec", node, run))
            } else {
                Transformed::no(node)
            })
        };
        plan.transform_up(wrap).data()
    }

    fn name(&self) -> &'static str {
        "own_thresholds"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
