//! A hash join whose build side has each key once, as a merge's has.
//!
//! DataFusion's join copies its build side into one batch, and indexes that on one core. This one leaves the staged
//! batches where they are, in memory or on disk, and fetches the rows that an [`Index`] names.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{Array, RecordBatch};
use arrow::compute::{filter_record_batch, interleave};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use futures::{StreamExt, TryStreamExt, stream};

use super::deferred::{Deferred, Segment};
use super::index::{Candidates, Index, Marks, Place};
use super::pairs::{Pairs, Terms, mask};
use super::{Plan, Rows, coalesced};
use crate::Result;
use crate::engine::Resources;
use crate::engine::scan::Projected;
use crate::types::batch_of;

pub struct Lookup {
    terms: Terms,
    build: Projected,
    index: Arc<Index>,
    /// The build rows that have found a partner.
    paired: Marks,
    /// If some of the build side is on disk.
    deferred: Option<Deferred>,
    probing: AtomicUsize,
    resources: Arc<Resources>,
}

/// The build batches that one worker has at hand, by number.
type Loaded = HashMap<usize, RecordBatch>;

impl Lookup {
    /// `None` if a key may come twice, or if there is not enough memory.
    pub async fn new(terms: Terms, build: &Projected, resources: &Arc<Resources>) -> Result<Option<Self>> {
        let Some(segments) = Deferred::segments(build, resources) else { return Ok(None) };
        let index = Index::of(build, &terms.build_keys, resources).await?;
        Ok(index.filter(|index| index.is_unique).map(|index| Self {
            deferred: (!segments.is_empty()).then(|| Deferred::new(segments, index.places(), resources)),
            paired: Marks::new(build),
            build: build.clone(),
            probing: AtomicUsize::new(0),
            resources: resources.clone(),
            terms,
            index,
        }))
    }

    /// The join's rows, with a stream for each partition of the probe side.
    pub fn streams(self, probe: &Plan, outputs: usize, context: &Arc<TaskContext>) -> Result<Vec<Rows>> {
        self.probing.store(outputs, Ordering::Relaxed);
        let lookup = Arc::new(self);
        let output = |partition| {
            let (probing, ending, mut loaded) = (lookup.clone(), lookup.clone(), Loaded::new());
            let probed = probe
                .execute(partition, context.clone())?
                .map(move |batch| -> datafusion::error::Result<_> {
                    Ok(stream::iter(probing.probe(batch?, &mut loaded)?).map(Ok))
                })
                .try_flatten();
            let rest = stream::once(async move { datafusion::error::Result::<Rows>::Ok(ending.rest()?) }).try_flatten();
            Ok(coalesced(probed.chain(rest).boxed(), lookup.terms.schema.clone(), context))
        };
        (0..outputs).map(output).collect()
    }

    fn probe(&self, mut batch: RecordBatch, loaded: &mut Loaded) -> Result<Vec<RecordBatch>> {
        let mut found = self.index.find(&self.terms.probe_keys, &batch)?;
        if let Some(deferred) = &self.deferred {
            let at_hand = deferred.worth_reading(&self.build, &found.places, |batch| loaded.contains_key(&batch));
            loaded.retain(|&batch, _| at_hand[batch]);
            (batch, found) = deferred.put_off(&batch, &found, &at_hand)?;
        }
        self.join(&batch, found, loaded)
    }

    fn join(&self, batch: &RecordBatch, found: Candidates, loaded: &mut Loaded) -> Result<Vec<RecordBatch>> {
        if found.rows.is_empty() {
            return Ok(self.terms.unpaired(batch, &[])?.into_iter().collect());
        }
        let probe = filter_record_batch(batch, &mask(&found.rows, batch.num_rows()))?;
        let mut pairs = Pairs { build: self.fetch(&found.places, loaded)?, probe, origin: found };
        self.terms.verify(&mut pairs)?;
        if self.terms.lone_build_rows().is_some() {
            pairs.origin.places.iter().for_each(|&place| self.paired.set(self.index.places().split(place)));
        }
        Ok(self.terms.paired(&pairs)?.into_iter().chain(self.terms.unpaired(batch, &pairs.origin.rows)?).collect())
    }

    fn load(&self, batch: usize, loaded: &mut Loaded) -> Result<RecordBatch> {
        if let Some(rows) = loaded.get(&batch) {
            return Ok(rows.clone());
        }
        self.build.read(batch).inspect(|rows| _ = loaded.insert(batch, rows.clone()))
    }

    /// The build rows at these places, of which there is at least one.
    fn fetch(&self, places: &[Place], loaded: &mut Loaded) -> Result<RecordBatch> {
        let (mut sources, mut source_of) = (Vec::new(), vec![usize::MAX; self.build.batches()]);
        let mut picks = Vec::with_capacity(places.len());
        for (batch, row) in places.iter().map(|&place| self.index.places().split(place)) {
            if source_of[batch] == usize::MAX {
                source_of[batch] = sources.len();
                sources.push(self.load(batch, loaded)?);
            }
            picks.push((source_of[batch], row));
        }
        let column = |at| {
            let columns: Vec<&dyn Array> = sources.iter().map(|source| source.column(at).as_ref()).collect();
            Ok(interleave(&columns, &picks)?)
        };
        let schema = self.build.schema().clone();
        batch_of(schema.clone(), (0..schema.fields().len()).map(column).collect::<Result<_>>()?, places.len())
    }

    /// What only the last partition to end can give: the rows that were put off, and the build rows on their own.
    fn rest(self: Arc<Self>) -> Result<Rows> {
        let is_last = self.probing.fetch_sub(1, Ordering::AcqRel) == 1;
        let segments = match &self.deferred {
            Some(deferred) if is_last => deferred.finish()?,
            None if is_last && self.terms.lone_build_rows().is_some() => vec![Segment::whole(&self.build)],
            _ => return Ok(stream::empty().boxed()),
        };
        let workers = self.resources.cores.min(segments.len());
        let queue = Arc::new(parking_lot::Mutex::new(segments.into_iter()));
        let mut rows = RecordBatchReceiverStream::builder(self.terms.schema.clone(), workers);
        for _ in 0..workers {
            let (lookup, queue, sender) = (self.clone(), queue.clone(), rows.tx());
            rows.spawn(async move {
                let next = || queue.lock().next();
                while let Some(segment) = next() {
                    let reservation = lookup.resources.reservation("build rows");
                    reservation.grow(segment.disk_bytes);
                    for batch in lookup.finish(&segment) {
                        if sender.send(Ok(batch?)).await.is_err() {
                            return Ok(());
                        }
                    }
                }
                Ok(())
            });
        }
        Ok(rows.build().boxed())
    }

    /// A segment's share of [`Lookup::rest`]. Its build rows are judged after its last probe row.
    fn finish<'a>(&'a self, segment: &'a Segment) -> impl Iterator<Item = Result<RecordBatch>> + Send + 'a {
        let (mut loaded, waiting) = (Loaded::new(), segment.waiting());
        let Range { start, end } = segment.batches;
        let step = move |at: usize| match at.checked_sub(waiting) {
            None => segment.read(at).and_then(|(batch, found)| self.join(&batch, found, &mut loaded)),
            Some(batch) => self.lone(start + batch, &mut loaded),
        };
        (0..waiting + end - start).map(step).flat_map(|rows| match rows {
            Ok(batches) => batches.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    fn lone(&self, batch: usize, loaded: &mut Loaded) -> Result<Vec<RecordBatch>> {
        let wanted = self.terms.lone_build_rows().map(|flag| self.paired.equal_to(flag, batch));
        let Some(wanted) = wanted.filter(|wanted| wanted.true_count() > 0) else { return Ok(Vec::new()) };
        let rows = loaded.remove(&batch).map_or_else(|| self.build.read(batch), Ok)?;
        Ok(vec![self.terms.lone(&filter_record_batch(&rows, &wanted)?)?])
    }
}
