//! Deals rows into buckets by the hash of their key, so that equal keys meet and each bucket can be worked alone.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take_record_batch};
use arrow::datatypes::Schema;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::physical_expr::PhysicalExprRef;
use parking_lot::Mutex;

use super::spill::SpillFile;
use super::stage::{own_size, trim_nested};
use super::{Resources, Stage, Staged};
use crate::Result;

const BUCKET_BITS: u32 = 5;

pub struct Buckets {
    keys: Vec<PhysicalExprRef>,
    hasher: RandomState,
    stages: Vec<Stage>,
    /// Batches wait here until they make pieces of a useful size.
    waiting: Mutex<(Vec<RecordBatch>, usize)>,
    enough: usize,
}

impl Buckets {
    /// A bucket that is dealt again needs another `round`, or all its rows would stay together.
    pub fn new(resources: &Arc<Resources>, keys: Vec<PhysicalExprRef>, round: u64) -> Self {
        let file = Arc::new(SpillFile::new(resources.scratch().to_owned()));
        Self {
            keys,
            hasher: RandomState::with_seed(0x7069_7065 + round),
            stages: (0..1 << BUCKET_BITS).map(|_| Stage::sharing(resources, file.clone())).collect(),
            waiting: Mutex::default(),
            enough: resources.buffer_size(),
        }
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
        let keys = self.keys.iter().map(|key| key.evaluate(&all)?.into_array(all.num_rows()));
        let mut hashes = vec![0; all.num_rows()];
        create_hashes(&keys.collect::<Result<Vec<_>, _>>()?, &self.hasher, &mut hashes)?;
        let mut rows = vec![Vec::new(); self.stages.len()];
        for (row, hash) in (0_u32..).zip(hashes) {
            rows[(hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKET_BITS)) as usize].push(row);
        }
        for (stage, rows) in self.stages.iter().zip(rows).filter(|(_, rows)| !rows.is_empty()) {
            stage.push((0, 0), &take_record_batch(&all, &UInt32Array::from(rows))?)?;
        }
        Ok(())
    }

    pub fn finish(&self, schema: &Schema) -> Result<Vec<Arc<Staged>>> {
        let (rest, _) = std::mem::take(&mut *self.waiting.lock());
        self.deal(&rest)?;
        Ok(self.stages.iter().map(|stage| stage.finish(schema)).collect())
    }
}
