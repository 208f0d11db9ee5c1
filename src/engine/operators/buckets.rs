//! Partitions rows into buckets, so that rows which must meet are together and each bucket can be worked on alone.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{concat, take};
use arrow::datatypes::SchemaRef;
use datafusion::physical_expr::PhysicalExprRef;
use parking_lot::Mutex;

use super::hash;
use crate::Result;
use crate::engine::stage::spill::SpillFile;
use crate::engine::stage::table::Projected;
use crate::engine::stage::{own_size, trim_nested};
use crate::engine::{Resources, Stage};
use crate::types::batch_of;

const MIN_BUCKETS: usize = 32;
const MAX_BUCKETS: usize = 256;
/// Buckets share files, since a process may have only so many open. A file is freed when all its buckets are done.
const BUCKETS_PER_FILE: usize = 16;
/// A guess at the size of a row. If it is too low, the buckets are partitioned again.
const ROW_BYTES: usize = 256;
/// However much memory there is, the hash table of a larger bucket would miss the cache more often.
const BUCKET_ROWS: usize = 250_000;
const SEED: u64 = 0x7069_7065;

/// Gives the bucket of each row.
type Route = dyn Fn(&RecordBatch) -> Result<Vec<usize>> + Send + Sync;

pub struct Buckets {
    route: Box<Route>,
    stages: Vec<Stage>,
    /// Batches wait here until there are enough to give each bucket a piece of a useful size.
    buffer: Mutex<BatchBuffer>,
    buffer_limit: usize,
}

#[derive(Default)]
struct BatchBuffer {
    batches: Vec<RecordBatch>,
    bytes: usize,
}

/// Maps a hash evenly to one of `count` buckets. The multiplication mixes all its bits into the upper ones, which decide.
fn bucket_of(hash: u64, count: usize) -> usize {
    let mixed = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (((mixed >> 32) * count as u64) >> 32) as usize
}

impl Buckets {
    pub fn new(
        resources: &Arc<Resources>,
        count: usize,
        route: impl Fn(&RecordBatch) -> Result<Vec<usize>> + Send + Sync + 'static,
    ) -> Self {
        let mut stages = Vec::new();
        while stages.len() < count {
            let file = Arc::new(SpillFile::new(resources.scratch().to_owned()));
            for _ in 0..BUCKETS_PER_FILE.min(count - stages.len()) {
                stages.push(Stage::sharing(resources, file.clone()));
            }
        }
        let buffer_limit = (resources.buffer_size() * count.div_ceil(MIN_BUCKETS)).min(resources.worker_share() / 2);
        Self { route: Box::new(route), stages, buffer: Mutex::default(), buffer_limit }
    }

    /// Equal keys share a bucket. A bucket that is partitioned again needs another `round`, which changes the hash.
    /// Otherwise all its rows would stay together.
    pub fn by_key(resources: &Arc<Resources>, keys: Vec<PhysicalExprRef>, expected_rows: usize, round: u64) -> Self {
        let rows_per_bucket = (resources.worker_share() / ROW_BYTES).clamp(1, BUCKET_ROWS);
        let count = (expected_rows / rows_per_bucket).clamp(MIN_BUCKETS, MAX_BUCKETS);
        Self::new(resources, count, move |rows| {
            let hashes = hash(&keys, rows, SEED + round)?;
            Ok(hashes.into_iter().map(|hash| bucket_of(hash, count)).collect())
        })
    }

    pub fn push(&self, batch: RecordBatch) -> Result<()> {
        let batch = trim_nested(&batch)?;
        let mut buffer = self.buffer.lock();
        buffer.bytes += batch.columns().iter().map(own_size).sum::<usize>();
        buffer.batches.push(batch);
        if buffer.bytes < self.buffer_limit {
            return Ok(());
        }
        // Other threads can go on filling the buffer while this one partitions what it held.
        let full = std::mem::take(&mut *buffer);
        drop(buffer);
        self.partition(&full.batches)
    }

    fn partition(&self, batches: &[RecordBatch]) -> Result<()> {
        let Some(first) = batches.first() else { return Ok(()) };
        let mut rows_by_bucket = vec![Vec::new(); self.stages.len()];
        let mut row = 0_u32;
        for batch in batches {
            for bucket in (self.route)(batch)? {
                rows_by_bucket[bucket].push(row);
                row += 1;
            }
        }
        let mut pieces = Vec::new();
        for (stage, rows) in self.stages.iter().zip(rows_by_bucket) {
            if !rows.is_empty() {
                pieces.push((stage, UInt32Array::from(rows), Vec::new()));
            }
        }

        // One column stays in the cache while each bucket takes its rows of it, where all columns together would not.
        for at in 0..first.num_columns() {
            let column = concat(&batches.iter().map(|batch| batch.column(at).as_ref()).collect::<Vec<_>>())?;
            for (_, rows, columns) in &mut pieces {
                columns.push(take(&column, rows, None)?);
            }
        }
        for (stage, rows, columns) in pieces {
            stage.push((0, 0), &batch_of(first.schema(), columns, rows.len())?)?;
        }
        Ok(())
    }

    /// The rows of each bucket.
    pub fn finish(&self, schema: &SchemaRef) -> Result<Vec<Projected>> {
        let rest = std::mem::take(&mut *self.buffer.lock());
        self.partition(&rest.batches)?;
        Ok(self.stages.iter().map(|stage| Projected::all(stage.finish(schema), schema.clone())).collect())
    }
}
