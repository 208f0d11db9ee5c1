//! An operator that runs its one input in a way of its own, and keeps the partitions and their order.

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

/// It takes the place of `original`, and has the rows of that.
pub fn pass_through(
    name: &'static str,
    original: &PhysicalPlan,
    input: &PhysicalPlan,
    run: impl Runner + 'static,
) -> PhysicalPlan {
    let properties = original.properties().clone();
    Arc::new(PassThroughExec { name, properties, input: input.clone(), run: Arc::new(run) })
}

#[derive(Clone, derive_more::Debug)]
#[debug("{name}({input:?})")]
struct PassThroughExec {
    properties: Arc<PlanProperties>,
    name: &'static str,
    input: PhysicalPlan,
    run: Arc<dyn Runner>,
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
        &self.properties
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
        // A caller's optimizer may give a frame's input other partitions.
        let has_own_columns = self.schema() != input.schema();
        let properties = if has_own_columns { &self.properties } else { input.properties() }.clone();
        Ok(Arc::new(Self { input, properties, ..Self::clone(&self) }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        (self.run)(self.input.clone(), partition, context)
    }
}
