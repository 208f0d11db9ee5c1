//! Probe rows that wait, because their partner is on disk and reading its batch for so few would not pay.
//!
//! The build side is cut into segments that fit in memory, and a row waits with its partner's segment. When the probe
//! side has ended, each segment is read once. Sides that are in much the same order leave few rows waiting.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{AsArray, RecordBatch, UInt32Array};
use arrow::compute::{filter_record_batch, not};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type};

use super::buckets::Buckets;
use super::index::{Candidates, Place, Places};
use super::pairs::mask;
use crate::Result;
use crate::engine::Resources;
use crate::engine::scan::Projected;
use crate::engine::stage::compact;
use crate::types::batch_of;

/// With more, the waiting rows would be dealt into crumbs.
const MAX_SEGMENTS: usize = 256;
/// A batch on disk is read at once for a probe batch that wants one in this many of its rows.
const WORTH_READING: usize = 4;

pub struct Segment {
    pub batches: Range<usize>,
    pub disk_bytes: usize,
    /// Probe rows, with the place of each one's partner as a last column.
    waiting: Option<Projected>,
}

impl Segment {
    /// All of a build side that is in memory.
    pub fn whole(build: &Projected) -> Self {
        Self { batches: 0..build.batches(), disk_bytes: 0, waiting: None }
    }

    /// How many batches wait.
    pub fn waiting(&self) -> usize {
        self.waiting.as_ref().map_or(0, Projected::batches)
    }

    pub fn read(&self, batch: usize) -> Result<(RecordBatch, Candidates)> {
        let waiting = self.waiting.as_ref().ok_or_else(|| crate::Error::sql("no rows of the join wait here"))?;
        let mut rows = waiting.read(batch)?;
        let places = rows.remove_column(rows.num_columns() - 1).as_primitive::<UInt32Type>().values().to_vec();
        Ok((rows, Candidates { rows: (0..).take(places.len()).collect(), places }))
    }
}

pub struct Deferred {
    segments: Vec<(Range<usize>, usize)>,
    places: Places,
    waiting: Buckets,
    schema: OnceLock<SchemaRef>,
}

impl Deferred {
    /// The batches of each segment and their bytes on disk. Empty if all are in memory, and `None` if they are too many.
    pub fn segments(build: &Projected, resources: &Resources) -> Option<Vec<(Range<usize>, usize)>> {
        let mut segments: Vec<(Range<usize>, usize)> = Vec::new();
        for (batch, bytes) in (0..build.batches()).map(|batch| (batch, build.disk_bytes(batch))) {
            match segments.last_mut() {
                Some((batches, size)) if *size + bytes <= resources.worker_share() => {
                    (batches.end, *size) = (batch + 1, *size + bytes);
                }
                _ => segments.push((batch..batch + 1, bytes)),
            }
        }
        if segments.iter().all(|(_, bytes)| *bytes == 0) {
            segments.clear();
        }
        (segments.len() <= MAX_SEGMENTS).then_some(segments)
    }

    pub fn new(segments: Vec<(Range<usize>, usize)>, places: Places, resources: &Arc<Resources>) -> Self {
        let segment_of: Vec<_> =
            segments.iter().enumerate().flat_map(|(at, (batches, _))| batches.clone().map(move |_| at)).collect();
        let route = move |rows: &RecordBatch| {
            let partners = rows.column(rows.num_columns() - 1).as_primitive::<UInt32Type>().values();
            Ok(partners.iter().map(|&place| segment_of[places.split(place).0]).collect())
        };
        Self { waiting: Buckets::new(resources, segments.len(), route), segments, places, schema: OnceLock::new() }
    }

    /// For each build batch, whether the rows wanted from it can be fetched now.
    pub fn worth_reading(&self, build: &Projected, wanted: &[Place], is_loaded: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut counts = vec![0; build.batches()];
        wanted.iter().for_each(|&place| counts[self.places.split(place).0] += 1);
        let is_worth = |(batch, count): (usize, usize)| {
            count > 0
                && (count * WORTH_READING >= build.rows_in(batch) || build.disk_bytes(batch) == 0 || is_loaded(batch))
        };
        counts.into_iter().enumerate().map(is_worth).collect()
    }

    /// Takes the rows whose partner's batch is not at hand, and gives the others back.
    pub fn put_off(
        &self,
        batch: &RecordBatch,
        found: &Candidates,
        at_hand: &[bool],
    ) -> Result<(RecordBatch, Candidates)> {
        let (mut now, mut later) = (Candidates::default(), Candidates::default());
        for (&row, &place) in found.rows.iter().zip(&found.places) {
            let (side, row) = match at_hand[self.places.split(place).0] {
                true => (&mut now, row - later.rows.len() as u32),
                false => (&mut later, row),
            };
            side.rows.push(row);
            side.places.push(place);
        }
        if later.rows.is_empty() {
            return Ok((batch.clone(), now));
        }
        let waits = mask(&later.rows, batch.num_rows());
        let schema = self.schema.get_or_init(|| {
            let place = Arc::new(Field::new("place", DataType::UInt32, false));
            Arc::new(Schema::new(batch.schema().fields().iter().cloned().chain([place]).collect::<Vec<_>>()))
        });
        let mut columns = filter_record_batch(batch, &waits)?.columns().to_vec();
        columns.push(Arc::new(UInt32Array::from(later.places)));
        self.waiting.push(compact(&batch_of(schema.clone(), columns, later.rows.len())?)?)?;
        Ok((filter_record_batch(batch, &not(&waits)?)?, now))
    }

    pub fn finish(&self) -> Result<Vec<Segment>> {
        let waiting = self.schema.get().map(|schema| self.waiting.finish(schema)).transpose()?;
        let mut waiting = waiting.into_iter().flatten();
        let segment = |(batches, disk_bytes)| Segment { batches, disk_bytes, waiting: waiting.next() };
        Ok(self.segments.iter().cloned().map(segment).collect())
    }
}
