//! Physical operators that make joins and groupings quick and bound their memory. They change the cost, never the rows.

mod buckets;
mod deferred;
mod index;
mod lookup;
mod pairs;
mod repeats;
mod rule;
mod split;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::execution::TaskContext;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coalesce::LimitedBatchCoalescer;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

pub use index::Index;
pub use rule::rules;

use crate::Result;

type Plan = Arc<dyn ExecutionPlan>;
type Rows = BoxStream<'static, datafusion::error::Result<RecordBatch>>;

fn evaluate(keys: &[PhysicalExprRef], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    keys.iter().map(|key| Ok(key.evaluate(batch)?.into_array(batch.num_rows())?)).collect()
}

/// Equal keys have equal hashes.
fn hash(keys: &[PhysicalExprRef], batch: &RecordBatch, seed: u64) -> Result<Vec<u64>> {
    let mut hashes = vec![0; batch.num_rows()];
    create_hashes(&evaluate(keys, batch)?, &RandomState::with_seed(seed), &mut hashes)?;
    Ok(hashes)
}

/// The same rows, with small batches joined.
fn coalesced(rows: Rows, schema: SchemaRef, context: &TaskContext) -> Rows {
    let next = |(mut rows, mut whole): (Option<Rows>, LimitedBatchCoalescer)| async move {
        loop {
            if let Some(batch) = whole.next_completed_batch() {
                return Ok(Some((batch, (rows, whole))));
            }
            let Some(source) = &mut rows else { return Ok(None) };
            if let Some(batch) = source.try_next().await? {
                whole.push_batch(batch)?;
            } else {
                whole.finish()?;
                rows = None;
            }
        }
    };
    let whole = LimitedBatchCoalescer::new(schema, context.session_config().batch_size(), None);
    stream::try_unfold((Some(rows), whole), next).boxed()
}
