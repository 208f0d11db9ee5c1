//! Makes a `DataFrame` that the library hands out run on the [library's threads](super::runtime).

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::error::Result;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::prelude::DataFrame;
use futures::StreamExt;

use super::pass_through::{PhysicalPlan, pass_through};
use super::runtime;
use crate::Error;

/// How many batches the work may be ahead of the caller.
const LEAD: usize = 2;

/// The same frame. It and every frame that is made from it are optimized and run elsewhere than where they are polled.
pub fn offloaded(frame: DataFrame) -> DataFrame {
    let (state, plan) = frame.into_parts();
    let outer = SessionStateBuilder::new_from_existing(state.clone())
        .with_analyzer_rules(Vec::new())
        .with_optimizer_rules(Vec::new())
        .with_query_planner(Arc::new(OffloadPlanner(state)));
    DataFrame::new(outer.build(), plan)
}

/// It holds the session that does the real planning.
#[derive(Debug)]
struct OffloadPlanner(SessionState);

#[async_trait]
impl QueryPlanner for OffloadPlanner {
    async fn create_physical_plan(&self, plan: &LogicalPlan, _: &dyn Session) -> Result<PhysicalPlan> {
        let state = self.0.clone();
        let plan = plan.clone();
        let inner = runtime::run(move || async move { Ok(state.create_physical_plan(&plan).await?) }).await?;
        Ok(pass_through("OffloadExec", &inner, &inner, run_elsewhere))
    }
}

fn run_elsewhere(plan: PhysicalPlan, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
    let mut stream = RecordBatchReceiverStream::builder(plan.schema(), LEAD);
    let sender = stream.tx();
    let threads = runtime::handle()?;
    let produce = async move {
        let mut batches = plan.execute(partition, context)?;
        while let Some(batch) = batches.next().await {
            // The caller may have dropped the stream, which is no fault.
            if sender.send(Ok(batch?)).await.is_err() {
                break;
            }
        }
        Ok(())
    };
    // The work is a task of its own, so that a panic in it reaches the caller as an error.
    let supervise =
        async move { datafusion::common::runtime::SpawnedTask::spawn(produce).join().await.map_err(Error::from)? };
    stream.spawn_on(supervise, threads);
    Ok(stream.build())
}
