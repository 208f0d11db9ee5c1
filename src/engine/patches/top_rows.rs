//! Gives each partition of an `ORDER BY … LIMIT` a threshold of its own.
//!
//! DataFusion lets the partitions share the worst value that can still make it. But it also leaves a sort key out where
//! that is constant within each partition, as `_is_current` is. The threshold of one partition then says nothing of
//! another's rows, and whichever runs first throws out rows of the others.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};

/// It comes after the rules that place sorts and limits.
#[derive(Debug)]
pub struct OwnThresholds;

impl PhysicalOptimizerRule for OwnThresholds {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let wrap = |node: Arc<dyn ExecutionPlan>| {
            let has_limit = node.downcast_ref::<SortExec>().is_some_and(|sort| sort.fetch().is_some());
            Ok(if has_limit && node.output_partitioning().partition_count() > 1 {
                Transformed::yes(Arc::new(OwnThresholdExec(node)) as Arc<dyn ExecutionPlan>)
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

#[derive(Debug)]
struct OwnThresholdExec(Arc<dyn ExecutionPlan>);

impl DisplayAs for OwnThresholdExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for OwnThresholdExec {
    fn name(&self) -> &'static str {
        "OwnThresholdExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.0]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self(children.pop().unwrap_or_else(|| self.0.clone()))))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        // This is a copy of the sort with a new threshold, over the same input.
        self.0.clone().reset_state()?.execute(partition, context)
    }
}
