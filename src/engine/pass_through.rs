//! An operator that has the rows of its input, and only runs that in a way of its own.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

pub type PhysicalPlan = Arc<dyn ExecutionPlan>;

/// Runs one partition of the input.
pub trait Runner: Fn(PhysicalPlan, usize, Arc<TaskContext>) -> Result<SendableRecordBatchStream> + Send + Sync {}
impl<F: Fn(PhysicalPlan, usize, Arc<TaskContext>) -> Result<SendableRecordBatchStream> + Send + Sync> Runner for F {}

pub fn pass_through(name: &'static str, input: PhysicalPlan, run: impl Runner + 'static) -> PhysicalPlan {
    Arc::new(PassThroughExec { name, input, run: Arc::new(run) })
}

struct PassThroughExec {
    name: &'static str,
    input: PhysicalPlan,
    run: Arc<dyn Runner>,
}

impl fmt::Debug for PassThroughExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(self.name).field(&self.input).finish()
    }
}

impl DisplayAs for PassThroughExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl ExecutionPlan for PassThroughExec {
    fn name(&self) -> &'static str {
        self.name
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&PhysicalPlan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<PhysicalPlan>) -> Result<PhysicalPlan> {
        let input = children.pop().unwrap_or_else(|| self.input.clone());
        Ok(Arc::new(Self { name: self.name, input, run: self.run.clone() }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        (self.run)(self.input.clone(), partition, context)
    }
}
