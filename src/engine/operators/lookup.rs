//! A hash join whose build side has each key once, as a merge's has.
//!
//! DataFusion's join copies its build side into one batch, and indexes that on one core. This one leaves the staged batches
//! where they are, in memory or on disk. For each probe batch it asks an [`Index`] for the candidate of each row, fetches
//! those rows, and keeps the pairs that really match.
//!
//! Two kinds of rows can be given only at the end: probe rows that were deferred because their partner is on disk, and
//! build rows that an outer, semi or anti join gives on their own. The partition that ends last gives both.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::RecordBatch;
use arrow::compute::filter_record_batch;
use datafusion::error::Result as DfResult;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::mpsc::Sender;

use super::deferred::{Deferred, Segment};
use super::fetch::Fetcher;
use super::index::{Candidates, Index};
use super::pairs::{JoinTerms, LoneRows, Pairs, mask};
use super::row_id::{RowFlags, RowId};
use super::{BatchStream, PhysicalPlan, coalesced};
use crate::Result;
use crate::engine::Resources;
use crate::engine::stage::table::Projected;

pub struct Lookup {
    terms: JoinTerms,
    build: Projected,
    index: Arc<Index>,
    /// The build rows that have found a partner.
    matched: RowFlags,
    /// `None` if the whole build side is in memory.
    deferred: Option<Deferred>,
    /// How many partitions of the probe side have not ended.
    probing: AtomicUsize,
    resources: Arc<Resources>,
}

impl Lookup {
    /// `None` if a key may come twice, or if there is not enough memory.
    pub async fn new(terms: JoinTerms, build: &Projected, resources: &Arc<Resources>) -> Result<Option<Self>> {
        let Some(segments) = Segment::cut(build, resources) else { return Ok(None) };
        let Some(index) = Index::of(build, &terms.build_keys, resources).await? else { return Ok(None) };
        if !index.is_unique {
            return Ok(None);
        }
        let is_on_disk = segments.iter().any(|segment| segment.disk_bytes > 0);
        tracing::debug!(rows = build.rows(), on_disk = is_on_disk, "lookup: a join goes through the index");
        Ok(Some(Self {
            deferred: is_on_disk.then(|| Deferred::new(segments, index.codec(), resources)),
            matched: RowFlags::new(build),
            build: build.clone(),
            probing: AtomicUsize::new(0),
            resources: resources.clone(),
            terms,
            index,
        }))
    }

    /// The join's rows, with a stream for each partition of the probe side.
    pub fn streams(self, probe: &PhysicalPlan, outputs: usize, context: &Arc<TaskContext>) -> Result<Vec<BatchStream>> {
        self.probing.store(outputs, Ordering::Relaxed);
        let lookup = Arc::new(self);
        let mut streams = Vec::new();
        for partition in 0..outputs {
            let probed = lookup.clone().probe_all(probe.execute(partition, context.clone())?.boxed());
            let ending = lookup.clone();
            let last_rows = stream::once(async move { DfResult::<_>::Ok(ending.end_partition()?) }).try_flatten();
            streams.push(coalesced(probed.chain(last_rows).boxed(), lookup.terms.schema.clone(), context));
        }
        Ok(streams)
    }

    fn fetcher(&self) -> Fetcher {
        Fetcher::new(&self.build, self.index.codec())
    }

    fn probe_all(self: Arc<Self>, batches: BatchStream) -> BatchStream {
        let mut fetcher = self.fetcher();
        let joined =
            batches.map(move |batch| DfResult::<_>::Ok(stream::iter(self.probe(batch?, &mut fetcher)?).map(Ok)));
        joined.try_flatten().boxed()
    }

    fn probe(&self, mut batch: RecordBatch, fetcher: &mut Fetcher) -> Result<Vec<RecordBatch>> {
        let mut found = self.index.find(&self.terms.probe_keys, &batch)?;
        if let Some(deferred) = &self.deferred {
            let read_now = deferred.worth_reading(&self.build, &found.row_ids, |batch| fetcher.has_read(batch));
            fetcher.keep_only(&read_now);
            (batch, found) = deferred.defer(&batch, &found, &read_now)?;
        }
        self.join(&batch, found, fetcher)
    }

    /// The join's rows for a probe batch whose candidates are known.
    fn join(&self, batch: &RecordBatch, found: Candidates, fetcher: &mut Fetcher) -> Result<Vec<RecordBatch>> {
        let mut output = Vec::new();
        if found.rows.is_empty() {
            output.extend(self.terms.unpaired(batch, &[])?);
            return Ok(output);
        }

        // An outer join gives each probe row once, so the batch need not be copied into rows with a partner and without.
        if self.terms.keeps_probe_batches() && 2 * found.rows.len() > batch.num_rows() {
            let beside = fetcher.rows_beside(&found, batch.num_rows())?;
            if let Some(rows) = self.terms.side_by_side(&beside, batch, &found.rows)? {
                self.note_matches(&found.row_ids);
                return Ok(vec![rows]);
            }
        }

        let probe = filter_record_batch(batch, &mask(&found.rows, batch.num_rows()))?;
        let mut pairs = Pairs { build: fetcher.rows(&found.row_ids)?, probe, origin: found };
        self.terms.verify(&mut pairs)?;
        self.note_matches(&pairs.origin.row_ids);
        output.extend(self.terms.paired(&pairs)?);
        output.extend(self.terms.unpaired(batch, &pairs.origin.rows)?);
        Ok(output)
    }

    fn note_matches(&self, row_ids: &[RowId]) {
        if self.terms.lone_build_rows().is_some() {
            for &row_id in row_ids {
                self.matched.set(self.index.codec().address(row_id));
            }
        }
    }

    /// Notes that a partition of the probe side has ended. The last one gets the rows that could not be given before.
    fn end_partition(self: Arc<Self>) -> Result<BatchStream> {
        let is_last = self.probing.fetch_sub(1, Ordering::AcqRel) == 1;
        let segments = match &self.deferred {
            Some(deferred) if is_last => deferred.finish()?,
            None if is_last && self.terms.lone_build_rows().is_some() => vec![Segment::whole(&self.build)],
            _ => return Ok(stream::empty().boxed()),
        };
        let workers = self.resources.cores.min(segments.len());
        let queue = Arc::new(Mutex::new(segments.into_iter()));
        let mut output = RecordBatchReceiverStream::builder(self.terms.schema.clone(), workers);
        for _ in 0..workers {
            let lookup = self.clone();
            let queue = queue.clone();
            let sender = output.tx();
            output.spawn(async move {
                while !sender.is_closed() {
                    let Some(segment) = queue.lock().next() else { break };
                    lookup.finish_segment(&segment, &sender).await?;
                }
                Ok(())
            });
        }
        Ok(output.build().boxed())
    }

    /// Sends the last rows of one segment. It stops early if nobody reads them any more.
    async fn finish_segment(&self, segment: &Segment, sender: &Sender<DfResult<RecordBatch>>) -> Result<()> {
        let reservation = self.resources.reservation("build rows");
        reservation.grow(segment.disk_bytes);
        let mut fetcher = self.fetcher();

        // Join the probe rows that have waited for this segment.
        for number in 0..segment.waiting_batches() {
            let (batch, found) = segment.read_waiting(number)?;
            for rows in self.join(&batch, found, &mut fetcher)? {
                if sender.send(Ok(rows)).await.is_err() {
                    return Ok(());
                }
            }
        }

        // Only now is it known which of its build rows have a partner.
        for batch in segment.batches.clone() {
            let Some(rows) = self.lone_rows(batch, &mut fetcher)? else { continue };
            if sender.send(Ok(rows)).await.is_err() {
                return Ok(());
            }
        }
        Ok(())
    }

    /// The rows of a build batch that the join gives on their own.
    fn lone_rows(&self, batch: usize, fetcher: &mut Fetcher) -> Result<Option<RecordBatch>> {
        let Some(which) = self.terms.lone_build_rows() else { return Ok(None) };
        let wanted = self.matched.equal_to(which == LoneRows::Matched, batch);
        if wanted.true_count() == 0 {
            return Ok(None);
        }
        self.terms.lone(&fetcher.last_rows_of(batch, &wanted)?).map(Some)
    }
}
