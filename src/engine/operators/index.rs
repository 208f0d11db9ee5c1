//! Finds staged rows by the hash of their key. It holds no values, so the rows may be on disk.
//!
//! The index is built in two parallel phases. First each worker hashes its share of the batches, and partitions the rows
//! among the hash tables. Then each worker fills its share of the tables. No table is touched by two threads.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr_common::physical_expr::is_volatile;

use super::hash;
use super::row_id::{RowId, RowIdCodec};
use super::slots::{RowHashes, Slot, SlotTable, table_of};
use crate::Result;
use crate::engine::Resources;
use crate::engine::stage::table::Projected;
use crate::model::thresholds;

/// What a row costs while the index lives: its hash, its slot, and a flag.
const BYTES_PER_ROW: usize = 21;
/// What it costs besides while the index is built: a slot on the way to its table.
const BUILDING_BYTES_PER_ROW: usize = 9;
/// How many rows an extract may have gained in one place, and still count as being in the same order.
const NEAR: usize = 8;
const SEED: u64 = 0x0069_6e64_6578;

#[derive(derive_more::Debug)]
#[debug("index by {keys:?}")]
pub struct Index {
    /// The staged columns that the keys are computed from.
    columns: Vec<usize>,
    keys: Vec<PhysicalExprRef>,
    hashes: Arc<RowHashes>,
    tables: Vec<SlotTable>,
    pub is_unique: bool,
    _reservation: MemoryReservation,
}

/// The rows of a probe batch that may have a partner in the index, in order, and the id of each one's candidate.
#[derive(Default)]
pub struct Candidates {
    pub rows: Vec<u32>,
    pub row_ids: Vec<RowId>,
}

impl Candidates {
    #[inline]
    pub fn push(&mut self, row: u32, row_id: RowId) {
        self.rows.push(row);
        self.row_ids.push(row_id);
    }
}

/// What one worker makes of its batches in the first phase.
struct Partitioned {
    /// For each batch, the hashes of its rows.
    hashes: Vec<Vec<u64>>,
    /// For each table, the slots that go into it.
    slots: Vec<Vec<Slot>>,
}

impl Index {
    /// `None` if it would not fit in memory, or if a key may come out differently when it is computed again.
    ///
    /// The rows keep their last index, since one step after another looks at a batch by its key.
    pub async fn of(rows: &Projected, keys: &[PhysicalExprRef], resources: &Resources) -> Result<Option<Arc<Self>>> {
        let (rows, keys) = rows.narrowed_to(keys)?;
        let last = rows.last_index().lock().take();
        // An index by other keys is dropped here, so that its memory is free for the new one.
        let mut index = last.filter(|last| last.columns == rows.columns() && last.keys == keys);
        if index.is_none() {
            index = Self::build(&rows, keys, resources).await?.map(Arc::new);
        }
        rows.last_index().lock().clone_from(&index);
        Ok(index)
    }

    async fn build(rows: &Projected, keys: Vec<PhysicalExprRef>, resources: &Resources) -> Result<Option<Self>> {
        if keys.iter().any(is_volatile) {
            return Ok(None);
        }
        let Some(codec) = RowIdCodec::of(rows) else { return Ok(None) };
        let bytes = rows.rows() * (BYTES_PER_ROW + BUILDING_BYTES_PER_ROW);
        let Some(reservation) = resources.try_reserve("index", bytes) else { return Ok(None) };
        let table_count = rows.rows().div_ceil(thresholds().index_rows).max(1);
        let workers = resources.cores.min(table_count);

        // Hash the rows, and partition them among the tables.
        let partition = {
            let rows = rows.clone();
            let keys = keys.clone();
            move |batches| partition_rows(&rows, &keys, batches, codec, table_count)
        };
        let mut hashes = RowHashes { codec, batches: Vec::new() };
        let mut slots_by_worker = Vec::new();
        for share in in_parallel(rows.batches(), workers, partition).await? {
            hashes.batches.extend(share.hashes);
            slots_by_worker.push(share.slots);
        }

        // Fill the tables.
        let hashes = Arc::new(hashes);
        let fill = {
            let slots_by_worker = Arc::new(slots_by_worker);
            let hashes = hashes.clone();
            move |tables| Ok(fill_tables(tables, &slots_by_worker, &hashes))
        };
        let tables: Vec<_> = in_parallel(table_count, workers, fill).await?.into_iter().flatten().collect();
        reservation.shrink(rows.rows() * BUILDING_BYTES_PER_ROW);

        Ok(Some(Self {
            columns: rows.columns().to_vec(),
            keys,
            is_unique: tables.iter().map(SlotTable::distinct_hashes).sum::<usize>() == rows.rows(),
            hashes,
            tables,
            _reservation: reservation,
        }))
    }

    pub fn codec(&self) -> RowIdCodec {
        self.hashes.codec
    }

    /// For each row of `batch`, the one row here that can have its key. The index must be unique.
    ///
    /// Extracts tend to keep their order. So as long as rows are found in order, the next few indexed rows are tried before
    /// the hash tables. That reads memory in sequence, which is several times quicker.
    pub fn find(&self, keys: &[PhysicalExprRef], batch: &RecordBatch) -> Result<Candidates> {
        let rows = batch.num_rows();
        let mut found = Candidates { rows: Vec::with_capacity(rows), row_ids: Vec::with_capacity(rows) };
        // The row after the last match, and the hashes from there on. They are empty while matches jump about.
        let mut next: RowId = 0;
        let mut upcoming: &[u64] = &[];
        for (row, hash) in (0..).zip(hash(keys, batch, SEED)?) {
            let row_id;
            if let Some(skipped) = upcoming.iter().take(NEAR).position(|&other| other == hash) {
                row_id = next + skipped as RowId;
                upcoming = &upcoming[skipped + 1..];
            } else if let Some(candidate) = self.candidate(hash) {
                row_id = candidate;
                let is_in_order = (row_id.wrapping_sub(next) as usize) < NEAR;
                upcoming = if is_in_order { self.hashes.after(row_id) } else { &[] };
            } else {
                continue;
            }
            found.push(row, row_id);
            next = row_id + 1;
        }
        Ok(found)
    }

    #[inline]
    fn candidate(&self, hash: u64) -> Option<RowId> {
        self.tables[table_of(hash, self.tables.len())].candidate(hash, &self.hashes)
    }
}

/// Cuts `0..count` into a range for each worker, runs `work` on each, and gives the results in order.
async fn in_parallel<T: Send + 'static>(
    count: usize,
    workers: usize,
    work: impl Fn(Range<usize>) -> Result<T> + Clone + Send + 'static,
) -> Result<Vec<T>> {
    let mut tasks = Vec::new();
    for worker in 0..workers {
        let share = worker * count / workers..(worker + 1) * count / workers;
        let work = work.clone();
        tasks.push(SpawnedTask::spawn(async move { work(share) }));
    }
    let mut results = Vec::new();
    for task in tasks {
        results.push(task.join_unwind().await??);
    }
    Ok(results)
}

fn partition_rows(
    rows: &Projected,
    keys: &[PhysicalExprRef],
    batches: Range<usize>,
    codec: RowIdCodec,
    table_count: usize,
) -> Result<Partitioned> {
    // Four standard deviations over the mean leave hardly a list that has to grow.
    let mean = batches.clone().map(|batch| rows.rows_in(batch)).sum::<usize>() / table_count;
    let mut slots: Vec<_> = (0..table_count).map(|_| Vec::with_capacity(mean + 4 * mean.isqrt())).collect();
    let mut hashes = Vec::new();
    for batch in batches {
        let batch_hashes = hash(keys, &rows.read(batch)?, SEED)?;
        for (&hash, row_id) in batch_hashes.iter().zip(codec.first_in(batch)..) {
            slots[table_of(hash, table_count)].push(Slot::new(hash, row_id));
        }
        hashes.push(batch_hashes);
    }
    Ok(Partitioned { hashes, slots })
}

fn fill_tables(tables: Range<usize>, slots_by_worker: &[Vec<Vec<Slot>>], hashes: &RowHashes) -> Vec<SlotTable> {
    let mut filled = Vec::new();
    for table in tables {
        let lists: Vec<&[Slot]> = slots_by_worker.iter().map(|slots| slots[table].as_slice()).collect();
        filled.push(SlotTable::build(&lists, hashes));
    }
    filled
}
