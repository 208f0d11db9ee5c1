//! One scan for two queries that run at the same time.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::common::runtime::JoinSet;
use datafusion::datasource::provider_as_source;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::mpsc::{Receiver, channel};

use crate::{Error, Result};

/// How many batches one query may be ahead of the other.
const LEAD: usize = 2;

/// Two relations that each have the rows of the streams, and the work that feeds them.
///
/// Each relation can be scanned once. It ends early if the work fails, so its rows count only if that has succeeded.
pub fn tee(
    streams: Vec<SendableRecordBatchStream>,
) -> Result<([LogicalPlan; 2], impl Future<Output = Result<()>> + Send)> {
    let schema = streams.first().ok_or_else(|| Error::internal("a scan has no partition"))?.schema();
    let mut copies: [Vec<Arc<dyn PartitionStream>>; 2] = Default::default();
    let mut feeds = Vec::new();
    for mut batches in streams {
        let senders = copies.each_mut().map(|partitions| {
            let (sender, receiver) = channel(LEAD);
            partitions.push(Arc::new(Fed { schema: schema.clone(), batches: Mutex::new(Some(receiver)) }));
            sender
        });
        feeds.push(async move {
            while let Some(batch) = batches.try_next().await? {
                for sender in &senders {
                    // A query that needs no more rows has dropped its end.
                    sender.send(batch.clone()).await.ok();
                }
            }
            Result::<()>::Ok(())
        });
    }
    let [first, second] = copies.map(|partitions| {
        let table = Arc::new(StreamingTable::try_new(schema.clone(), partitions)?);
        LogicalPlanBuilder::scan("files", provider_as_source(table), None)?.build()
    });
    let feeding = async move {
        let mut tasks = JoinSet::new();
        feeds.into_iter().for_each(|feed| _ = tasks.spawn(feed));
        while let Some(done) = tasks.join_next().await {
            done??;
        }
        Ok(())
    };
    Ok(([first?, second?], feeding))
}

struct Fed {
    schema: SchemaRef,
    batches: Mutex<Option<Receiver<RecordBatch>>>,
}

impl fmt::Debug for Fed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("shared scan")
    }
}

impl PartitionStream for Fed {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = match self.batches.lock().take() {
            Some(mut receiver) => stream::poll_fn(move |waker| receiver.poll_recv(waker)).map(Ok).boxed(),
            None => stream::iter([Err(Error::internal("a shared scan was run twice").into())]).boxed(),
        };
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}
