//! Physical operators that make joins and groupings quick and bound their memory. They change the cost, never the rows.
//!
//! The optimizer rule in `rule` wraps each hash join and grouping in a `SplitExec`. When that runs, it looks at its input
//! and takes one of three ways:
//!
//! 1. A join whose build side has each key once is a `lookup` in an `index` over the staged rows. Most joins of a merge
//!    are of this kind.
//! 2. If the input fits in memory, DataFusion's own operator runs on it.
//! 3. Otherwise the input is partitioned into `buckets` by key, and the operator runs on one bucket after another.
//!
//! Rules of their own speed up the windows that only look at a row's `neighbours`, or at the `earlier` rows.

mod buckets;
mod deferred;
mod earlier;
mod fetch;
mod index;
mod lookup;
mod neighbours;
mod pairs;
mod row_id;
mod rule;
mod slots;
mod split;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::execution::TaskContext;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::coalesce::LimitedBatchCoalescer;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::pass_through::PhysicalPlan;
use crate::Result;

pub use index::Index;
pub use rule::rules;

type BatchStream = BoxStream<'static, datafusion::error::Result<RecordBatch>>;

fn evaluate(keys: &[PhysicalExprRef], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    keys.iter().map(|key| Ok(key.evaluate(batch)?.into_array(batch.num_rows())?)).collect()
}

/// The hash of each row's key.
fn hash(keys: &[PhysicalExprRef], batch: &RecordBatch, seed: u64) -> Result<Vec<u64>> {
    let mut hashes = vec![0; batch.num_rows()];
    create_hashes(&evaluate(keys, batch)?, &RandomState::with_seed(seed), &mut hashes)?;
    Ok(hashes)
}

/// Joins the small batches of a stream into ones of the usual size.
struct Coalescing {
    /// `None` once it has ended.
    input: Option<BatchStream>,
    buffer: LimitedBatchCoalescer,
}

impl Coalescing {
    async fn next_batch(mut self) -> datafusion::error::Result<Option<(RecordBatch, Self)>> {
        loop {
            if let Some(batch) = self.buffer.next_completed_batch() {
                return Ok(Some((batch, self)));
            }
            let Some(input) = &mut self.input else { return Ok(None) };
            if let Some(batch) = input.try_next().await? {
                self.buffer.push_batch(batch)?;
            } else {
                self.buffer.finish()?;
                self.input = None;
            }
        }
    }
}

/// The same rows, with small batches joined.
fn coalesced(rows: BatchStream, schema: SchemaRef, context: &TaskContext) -> BatchStream {
    let buffer = LimitedBatchCoalescer::new(schema, context.session_config().batch_size(), None);
    stream::try_unfold(Coalescing { input: Some(rows), buffer }, Coalescing::next_batch).boxed()
}
