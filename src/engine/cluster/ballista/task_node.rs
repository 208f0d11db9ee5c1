//! The one plan node that pipetree gives to Ballista. Its input is a ticket in each partition, and it does that task.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, RecordBatch, StringArray, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use datafusion_proto::physical_plan::{
    ComposedPhysicalExtensionCodec, PhysicalExtensionCodec, PhysicalProtoConverterExtension,
};
use futures::TryStreamExt;
use futures::future::BoxFuture;

use crate::engine::pass_through::PhysicalPlan;
use crate::engine::stage::table::properties;

/// Does the task of a ticket, and gives the name of its outcome.
pub type RunTask = Arc<dyn Fn(Vec<u8>) -> BoxFuture<'static, crate::Result<String>> + Send + Sync>;

/// A ticket, or the name of an outcome, with the number of its task.
fn schema_of(value: DataType) -> SchemaRef {
    Arc::new(Schema::new(vec![Field::new("task", DataType::UInt64, false), Field::new("value", value, false)]))
}

/// The plan that has these tasks done.
pub fn plan_of<'a>(tickets: impl Iterator<Item = (usize, &'a [u8])>) -> Result<PhysicalPlan> {
    let schema = schema_of(DataType::Binary);
    let mut partitions = Vec::new();
    for (task, ticket) in tickets {
        let columns: Vec<ArrayRef> =
            vec![Arc::new(UInt64Array::from(vec![task as u64])), Arc::new(BinaryArray::from_vec(vec![ticket]))];
        partitions.push(vec![RecordBatch::try_new(schema.clone(), columns)?]);
    }
    Ok(TaskExec::over(MemorySourceConfig::try_new_exec(&partitions, schema, None)?, None))
}

#[derive(derive_more::Debug)]
#[debug("TaskExec")]
struct TaskExec {
    tickets: PhysicalPlan,
    /// Only an executor has it.
    run: Option<RunTask>,
    properties: Arc<PlanProperties>,
}

impl TaskExec {
    fn over(tickets: PhysicalPlan, run: Option<RunTask>) -> PhysicalPlan {
        let properties = properties(schema_of(DataType::Utf8), tickets.output_partitioning().partition_count());
        Arc::new(Self { tickets, run, properties })
    }
}

impl DisplayAs for TaskExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for TaskExec {
    fn name(&self) -> &'static str {
        "TaskExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&PhysicalPlan> {
        vec![&self.tickets]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<PhysicalPlan>) -> Result<PhysicalPlan> {
        Ok(Self::over(children.pop().unwrap_or_else(|| self.tickets.clone()), self.run.clone()))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let run = self.run.clone().ok_or_else(|| crate::Error::internal("only an executor does tasks"))?;
        let outcomes = self.tickets.execute(partition, context)?.and_then(move |batch| {
            let run = run.clone();
            async move {
                let mut names = Vec::new();
                for ticket in batch.column(1).as_binary_opt::<i32>().into_iter().flatten().flatten() {
                    let name = run(ticket.to_vec()).await;
                    names.push(name.map_err(|error| DataFusionError::Execution(error.message().to_owned()))?);
                }
                let columns = vec![batch.column(0).clone(), Arc::new(StringArray::from(names)) as ArrayRef];
                Ok(RecordBatch::try_new(schema_of(DataType::Utf8), columns)?)
            }
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), outcomes)))
    }
}

/// The codec for Ballista's own nodes and this one. An executor gives what does the tasks.
pub fn codec(run: Option<RunTask>) -> Arc<dyn PhysicalExtensionCodec> {
    let ballistas = Arc::new(BallistaPhysicalExtensionCodec::default());
    Arc::new(ComposedPhysicalExtensionCodec::new(vec![ballistas, Arc::new(TaskCodec(run))]))
}

#[derive(derive_more::Debug)]
#[debug("TaskCodec")]
struct TaskCodec(Option<RunTask>);

impl PhysicalExtensionCodec for TaskCodec {
    fn try_decode(
        &self,
        _: &[u8],
        inputs: &[PhysicalPlan],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<PhysicalPlan> {
        let [tickets] = inputs else { return Err(DataFusionError::Plan("tasks come with their tickets".into())) };
        Ok(TaskExec::over(tickets.clone(), self.0.clone()))
    }

    fn try_encode(&self, node: PhysicalPlan, _: &mut Vec<u8>, _: &dyn PhysicalProtoConverterExtension) -> Result<()> {
        if node.is::<TaskExec>() { Ok(()) } else { Err(DataFusionError::NotImplemented(node.name().to_owned())) }
    }
}
