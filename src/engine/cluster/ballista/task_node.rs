//! The one plan node that pipetree gives to Ballista. Its input is a ticket in each partition, and it does the tasks of that.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_proto::physical_plan::{
    ComposedPhysicalExtensionCodec, PhysicalExtensionCodec, PhysicalProtoConverterExtension,
};
use futures::TryStreamExt;
use futures::future::BoxFuture;

use crate::engine::pass_through::{PhysicalPlan, pass_through};

const NAME: &str = "TaskExec";

/// Does the tasks of a ticket, and gives the name of the file with their outcomes.
pub type RunTicket = Arc<dyn Fn(Vec<u8>) -> BoxFuture<'static, crate::Result<String>> + Send + Sync>;

/// A ticket's number, with the ticket on the way to an executor, and the name of its outcomes on the way back.
fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![
        Field::new("number", DataType::UInt64, false),
        Field::new("value", DataType::Binary, false),
    ]))
}

/// The plan that has the tasks of these tickets done.
pub fn plan_of<'a>(tickets: impl Iterator<Item = (usize, &'a [u8])>) -> Result<PhysicalPlan> {
    let mut partitions = Vec::new();
    for (number, ticket) in tickets {
        let columns: Vec<ArrayRef> =
            vec![Arc::new(UInt64Array::from(vec![number as u64])), Arc::new(BinaryArray::from_vec(vec![ticket]))];
        partitions.push(vec![RecordBatch::try_new(schema(), columns)?]);
    }
    let tickets: PhysicalPlan = MemorySourceConfig::try_new_exec(&partitions, schema(), None)?;
    Ok(node_over(&tickets, None))
}

/// Only an executor has `run`.
fn node_over(tickets: &PhysicalPlan, run: Option<RunTicket>) -> PhysicalPlan {
    let run_partition = move |tickets: PhysicalPlan, partition, context| -> Result<SendableRecordBatchStream> {
        let run = run.clone().ok_or_else(|| crate::Error::internal("only an executor does tasks"))?;
        let names = tickets.execute(partition, context)?.and_then(move |batch| run_each(batch, run.clone()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema(), names)))
    };
    pass_through(NAME, tickets, tickets, run_partition)
}

async fn run_each(tickets: RecordBatch, run: RunTicket) -> Result<RecordBatch> {
    let mut names = Vec::new();
    for ticket in tickets.column(1).as_binary_opt::<i32>().into_iter().flatten().flatten() {
        let name = run(ticket.to_vec()).await;
        names.push(name.map_err(|error| DataFusionError::Execution(error.message().to_owned()))?);
    }
    let names: ArrayRef = Arc::new(BinaryArray::from_iter_values(names));
    Ok(RecordBatch::try_new(schema(), vec![tickets.column(0).clone(), names])?)
}

/// The codec for Ballista's own nodes and this one. An executor gives what does the tasks.
pub fn codec(run: Option<RunTicket>) -> Arc<dyn PhysicalExtensionCodec> {
    let ballistas = Arc::new(BallistaPhysicalExtensionCodec::default());
    Arc::new(ComposedPhysicalExtensionCodec::new(vec![ballistas, Arc::new(TaskCodec(run))]))
}

#[derive(derive_more::Debug)]
#[debug("TaskCodec")]
struct TaskCodec(Option<RunTicket>);

impl PhysicalExtensionCodec for TaskCodec {
    fn try_decode(
        &self,
        _: &[u8],
        inputs: &[PhysicalPlan],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<PhysicalPlan> {
        let [tickets] = inputs else { return Err(DataFusionError::Plan("tasks come with their tickets".into())) };
        Ok(node_over(tickets, self.0.clone()))
    }

    fn try_encode(&self, node: PhysicalPlan, _: &mut Vec<u8>, _: &dyn PhysicalProtoConverterExtension) -> Result<()> {
        if node.name() == NAME { Ok(()) } else { Err(DataFusionError::NotImplemented(node.name().to_owned())) }
    }
}
