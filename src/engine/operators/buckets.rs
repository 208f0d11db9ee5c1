//! Deals rows into buckets, so that rows which must meet are together and each bucket can be worked alone.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take_record_batch};
use arrow::datatypes::SchemaRef;
use datafusion::physical_expr::PhysicalExprRef;
use parking_lot::Mutex;

use super::hash;
use crate::Result;
use crate::engine::scan::Projected;
use crate::engine::spill::SpillFile;
use crate::engine::stage::{own_size, trim_nested};
use crate::engine::{Resources, Stage};

const FEWEST: usize = 32;
const MOST: usize = 256;
/// A file is freed when all its buckets have been worked, and a process may have only so many open.
const BUCKETS_PER_FILE: usize = 16;
/// A guess. If it is too low, the buckets are dealt again.
const ROW_BYTES: usize = 256;

/// Gives the bucket of each row.
type Route = dyn Fn(&RecordBatch) -> Result<Vec<usize>> + Send + Sync;

pub struct Buckets {
    route: Box<Route>,
    stages: Vec<Stage>,
    /// Batches wait here until they make pieces of a useful size.
    waiting: Mutex<(Vec<RecordBatch>, usize)>,
    enough: usize,
}

impl Buckets {
    pub fn new(
        resources: &Arc<Resources>,
        count: usize,
        route: impl Fn(&RecordBatch) -> Result<Vec<usize>> + Send + Sync + 'static,
    ) -> Self {
        let file = |_| Arc::new(SpillFile::new(resources.scratch().to_owned()));
        let files: Vec<_> = (0..count.div_ceil(BUCKETS_PER_FILE)).map(file).collect();
        Self {
            route: Box::new(route),
            stages: (0..count).map(|at| Stage::sharing(resources, files[at / BUCKETS_PER_FILE].clone())).collect(),
            waiting: Mutex::default(),
            enough: (resources.buffer_size() * count.div_ceil(FEWEST)).min(resources.worker_share() / 2),
        }
    }

    /// Equal keys share a bucket. One that is dealt again needs another `round`, or all its rows would stay together.
    pub fn by_key(resources: &Arc<Resources>, keys: Vec<PhysicalExprRef>, expected_rows: usize, round: u64) -> Self {
        let count = (expected_rows / (resources.worker_share() / ROW_BYTES)).clamp(FEWEST, MOST);
        let bucket =
            move |hash: u64| (((hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) * count as u64) >> 32) as usize;
        Self::new(resources, count, move |rows| {
            Ok(hash(&keys, rows, 0x7069_7065 + round)?.into_iter().map(bucket).collect())
        })
    }

    pub fn push(&self, batch: RecordBatch) -> Result<()> {
        let batch = trim_nested(&batch)?;
        let mut waiting = self.waiting.lock();
        waiting.1 += batch.columns().iter().map(own_size).sum::<usize>();
        waiting.0.push(batch);
        if waiting.1 < self.enough {
            return Ok(());
        }
        let (batches, _) = std::mem::take(&mut *waiting);
        drop(waiting);
        self.deal(&batches)
    }

    fn deal(&self, batches: &[RecordBatch]) -> Result<()> {
        let Some(first) = batches.first() else { return Ok(()) };
        let all = concat_batches(first.schema_ref(), batches)?;
        let mut rows = vec![Vec::new(); self.stages.len()];
        for (row, bucket) in (0_u32..).zip((self.route)(&all)?) {
            rows[bucket].push(row);
        }
        for (stage, rows) in self.stages.iter().zip(rows).filter(|(_, rows)| !rows.is_empty()) {
            stage.push((0, 0), &take_record_batch(&all, &UInt32Array::from(rows))?)?;
        }
        Ok(())
    }

    pub fn finish(&self, schema: &SchemaRef) -> Result<Vec<Projected>> {
        let (rest, _) = std::mem::take(&mut *self.waiting.lock());
        self.deal(&rest)?;
        Ok(self.stages.iter().map(|stage| Projected::all(stage.finish(schema), schema.clone())).collect())
    }
}
