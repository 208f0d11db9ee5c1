//! Probe rows that wait, because their partner is on disk and reading its batch for so few would not pay.
//!
//! The build side is cut into segments that fit in memory, and a row waits with its partner's segment. When the probe side
//! has ended, each segment is read once. Sides that are in much the same order leave few rows waiting.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{AsArray, RecordBatch, UInt32Array};
use arrow::compute::{filter_record_batch, not};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type};

use super::buckets::Buckets;
use super::index::Candidates;
use super::pairs::mask;
use super::row_id::{RowId, RowIdCodec};
use crate::engine::Resources;
use crate::engine::stage::compact;
use crate::engine::stage::table::Projected;
use crate::types::batch_of;
use crate::{Error, Result};

/// With more segments, the waiting rows would be written in pieces too small to be read quickly.
const MAX_SEGMENTS: usize = 256;
/// A batch on disk is read at once for a probe batch that wants one in this many of its rows.
const WORTH_READING: usize = 4;

/// Neighbouring batches of the build side, which one worker can hold at once.
#[derive(Clone)]
pub struct Segment {
    pub batches: Range<usize>,
    /// The memory that reading them takes.
    pub disk_bytes: usize,
    /// The probe rows that wait for it, with the id of each one's partner as a last column.
    waiting: Option<Projected>,
}

impl Segment {
    /// All of a build side that is in memory.
    pub fn whole(build: &Projected) -> Self {
        Self { batches: 0..build.batches(), disk_bytes: 0, waiting: None }
    }

    /// Cuts a build side into segments. `None` if they would be too many.
    pub fn cut(build: &Projected, resources: &Resources) -> Option<Vec<Self>> {
        let mut segments: Vec<Self> = Vec::new();
        for batch in 0..build.batches() {
            let disk_bytes = build.disk_bytes(batch);
            match segments.last_mut() {
                Some(last) if last.disk_bytes + disk_bytes <= resources.worker_share() => {
                    last.batches.end = batch + 1;
                    last.disk_bytes += disk_bytes;
                }
                _ => segments.push(Self { batches: batch..batch + 1, disk_bytes, waiting: None }),
            }
        }
        (segments.len() <= MAX_SEGMENTS).then_some(segments)
    }

    pub fn waiting_batches(&self) -> usize {
        self.waiting.as_ref().map_or(0, Projected::batches)
    }

    /// One batch of the waiting probe rows, with their candidates.
    pub fn read_waiting(&self, number: usize) -> Result<(RecordBatch, Candidates)> {
        let waiting = self.waiting.as_ref().ok_or_else(|| Error::internal("no rows of the join wait here"))?;
        let mut batch = waiting.read(number)?;
        let row_ids = partner_ids(&batch).to_vec();
        batch.remove_column(batch.num_columns() - 1);
        let rows = (0..).take(row_ids.len()).collect();
        Ok((batch, Candidates { rows, row_ids }))
    }
}

fn partner_ids(waiting: &RecordBatch) -> &[RowId] {
    waiting.column(waiting.num_columns() - 1).as_primitive::<UInt32Type>().values()
}

pub struct Deferred {
    segments: Vec<Segment>,
    codec: RowIdCodec,
    /// One bucket for each segment.
    waiting: Buckets,
    /// The schema of the waiting rows. It is set when the first of them is deferred.
    schema: OnceLock<SchemaRef>,
}

impl Deferred {
    pub fn new(segments: Vec<Segment>, codec: RowIdCodec, resources: &Arc<Resources>) -> Self {
        let mut segment_of_batch = Vec::new();
        for (number, segment) in segments.iter().enumerate() {
            segment_of_batch.resize(segment.batches.end, number);
        }
        let route = move |rows: &RecordBatch| {
            Ok(partner_ids(rows).iter().map(|&row_id| segment_of_batch[codec.address(row_id).batch]).collect())
        };
        Self { waiting: Buckets::new(resources, segments.len(), route), segments, codec, schema: OnceLock::new() }
    }

    /// Tells for each build batch whether the rows wanted from it should be fetched now.
    pub fn worth_reading(&self, build: &Projected, wanted: &[RowId], is_cached: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut counts = vec![0; build.batches()];
        for &row_id in wanted {
            counts[self.codec.address(row_id).batch] += 1;
        }
        let mut read_now = vec![false; build.batches()];
        for (batch, &count) in counts.iter().enumerate() {
            if count > 0 {
                let is_much_wanted = count * WORTH_READING >= build.rows_in(batch);
                read_now[batch] = is_much_wanted || build.disk_bytes(batch) == 0 || is_cached(batch);
            }
        }
        read_now
    }

    /// Takes the rows whose partner's batch is not read now, and gives the others back with their candidates.
    pub fn defer(
        &self,
        batch: &RecordBatch,
        found: &Candidates,
        read_now: &[bool],
    ) -> Result<(RecordBatch, Candidates)> {
        let mut now = Candidates::default();
        let mut later = Candidates::default();
        for (&row, &row_id) in found.rows.iter().zip(&found.row_ids) {
            if read_now[self.codec.address(row_id).batch] {
                // The row moves up by the number of rows that are taken out before it.
                now.push(row - later.rows.len() as u32, row_id);
            } else {
                later.push(row, row_id);
            }
        }
        if later.rows.is_empty() {
            return Ok((batch.clone(), now));
        }

        let schema = self.schema.get_or_init(|| {
            let mut fields = batch.schema().fields().to_vec();
            fields.push(Arc::new(Field::new("partner", DataType::UInt32, false)));
            Arc::new(Schema::new(fields))
        });
        let waits = mask(&later.rows, batch.num_rows());
        let mut columns = filter_record_batch(batch, &waits)?.columns().to_vec();
        columns.push(Arc::new(UInt32Array::from(later.row_ids)));
        self.waiting.push(compact(&batch_of(schema.clone(), columns, later.rows.len())?)?)?;
        Ok((filter_record_batch(batch, &not(&waits)?)?, now))
    }

    /// The segments, each with the rows that wait for it.
    pub fn finish(&self) -> Result<Vec<Segment>> {
        let mut segments = self.segments.clone();
        if let Some(schema) = self.schema.get() {
            tracing::debug!("deferred: some probe rows have waited for their partner on disk");
            for (segment, rows) in segments.iter_mut().zip(self.waiting.finish(schema)?) {
                segment.waiting = Some(rows);
            }
        }
        Ok(segments)
    }
}
