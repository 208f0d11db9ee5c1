//! Rows that are read more than once. They stay in memory while the pool has room, and go to disk after that.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, MutableArrayData, RecordBatch, RecordBatchOptions, make_array};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::execution::memory_pool::MemoryReservation;
use parking_lot::Mutex;

use super::Resources;
use super::spill::SpillFile;
use crate::Result;

#[derive(Debug)]
enum Part {
    Memory(Vec<ArrayRef>),
    Disk(Vec<Range<u64>>),
}

/// Where a batch belongs among the others: its file or partition, then its place in that.
pub type Order = (usize, usize);

/// Takes batches from several threads, in any order.
#[derive(Debug)]
pub struct Stage {
    resources: Arc<Resources>,
    reservation: MemoryReservation,
    file: Arc<SpillFile>,
    filled: Mutex<Filled>,
}

#[derive(Debug, Default)]
struct Filled {
    parts: Vec<(Order, usize, Part)>,
    has_nulls: Vec<bool>,
}

/// The rows of a finished [`Stage`].
#[derive(Debug)]
pub struct Staged {
    schema: SchemaRef,
    parts: Vec<(usize, Part)>,
    file: Arc<SpillFile>,
    _reservation: MemoryReservation,
}

/// The batch with its nested columns copied, if they are slices.
///
/// A slice of a list keeps all items of the whole, and Arrow sizes every copy of it by those.
pub(super) fn trim_nested(batch: &RecordBatch) -> Result<RecordBatch> {
    let trim = |column: &ArrayRef| {
        if !column.data_type().is_nested() {
            return Ok(column.clone());
        }
        let data = column.to_data();
        let mut copy = MutableArrayData::new(vec![&data], false, data.len());
        copy.try_extend(0, 0, data.len())?;
        Ok(make_array(copy.freeze()))
    };
    with_columns(batch.schema(), batch.columns().iter().map(trim).collect::<Result<_>>()?, batch.num_rows())
}

/// A column's size, without buffers that it only shares.
pub(super) fn own_size(column: &ArrayRef) -> usize {
    match column.as_string_view_opt() {
        Some(text) => 16 * column.len() + text.total_buffer_bytes_used(),
        None => column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size()),
    }
}

/// The batch without the bytes of strings that are not its own, and its size then.
///
/// A filter or join of string views keeps every buffer of its input alive, however few rows it lets through.
pub(super) fn compact(batch: &RecordBatch) -> Result<(RecordBatch, usize)> {
    let mut size = 0;
    let mut columns = Vec::with_capacity(batch.num_columns());
    for column in batch.columns() {
        let Some(text) = column.as_string_view_opt() else {
            size += column.to_data().get_slice_memory_size()?;
            columns.push(column.clone());
            continue;
        };
        let (used, held) =
            (text.total_buffer_bytes_used(), text.data_buffers().iter().map(|buffer| buffer.len()).sum::<usize>());
        let wasteful = held > used + used / 2;
        size += 16 * text.len() + if wasteful { used } else { held };
        columns.push(if wasteful { Arc::new(text.gc()) } else { column.clone() });
    }
    Ok((with_columns(batch.schema(), columns, batch.num_rows())?, size))
}

pub(super) fn with_columns(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}

impl Stage {
    pub fn new(resources: &Arc<Resources>) -> Self {
        Self::sharing(resources, Arc::new(SpillFile::new(resources.scratch().to_owned())))
    }

    pub(super) fn sharing(resources: &Arc<Resources>, file: Arc<SpillFile>) -> Self {
        Self {
            resources: resources.clone(),
            reservation: resources.reservation("staged rows"),
            file,
            filled: Mutex::default(),
        }
    }

    pub fn push(&self, order: Order, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let batch = &trim_nested(batch)?;
        let size = batch.columns().iter().map(own_size).sum();
        let part = match self.resources.try_stage(&self.reservation, size) {
            true => Part::Memory(compact(batch)?.0.columns().to_vec()),
            false => Part::Disk(self.file.write(batch, size)?),
        };
        let mut filled = self.filled.lock();
        filled.has_nulls.resize(batch.num_columns(), false);
        filled
            .has_nulls
            .iter_mut()
            .zip(batch.columns())
            .for_each(|(any, column)| *any |= column.logical_null_count() > 0);
        filled.parts.push((order, batch.num_rows(), part));
        Ok(())
    }

    /// The rows pushed so far, in order. Columns without NULLs say so, which lets the planner drop filters.
    pub fn finish(&self, schema: &Schema) -> Arc<Staged> {
        let Filled { mut parts, has_nulls } = std::mem::take(&mut *self.filled.lock());
        parts.sort_by_key(|(order, ..)| *order);
        let field = |(at, field): (usize, &Arc<Field>)| {
            Field::new(field.name(), field.data_type().clone(), has_nulls.get(at).copied().unwrap_or(true))
        };
        let reservation = self.resources.reservation("staged rows");
        reservation.grow(self.reservation.free());
        Arc::new(Staged {
            schema: Arc::new(Schema::new(schema.fields().iter().enumerate().map(field).collect::<Vec<_>>())),
            parts: parts.into_iter().map(|(_, rows, part)| (rows, part)).collect(),
            file: self.file.clone(),
            _reservation: reservation,
        })
    }
}

impl Staged {
    /// One batch whose memory its owner counts.
    pub(super) fn of(batch: RecordBatch, resources: &Resources) -> Arc<Self> {
        Arc::new(Self {
            schema: batch.schema(),
            parts: vec![(batch.num_rows(), Part::Memory(batch.columns().to_vec()))],
            file: Arc::new(SpillFile::new(resources.scratch().to_owned())),
            _reservation: resources.reservation("staged rows"),
        })
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub fn rows(&self) -> usize {
        self.parts.iter().map(|(rows, _)| rows).sum()
    }

    pub(super) fn batches(&self) -> usize {
        self.parts.len()
    }

    /// Some columns of one batch. `schema` is that of those columns.
    pub(super) fn read(&self, batch: usize, columns: &[usize], schema: &SchemaRef) -> Result<RecordBatch> {
        let (rows, part) = &self.parts[batch];
        let column = |&at: &usize| match part {
            Part::Memory(arrays) => Ok(arrays[at].clone()),
            Part::Disk(ranges) => self.file.read(&ranges[at], self.schema.field(at).data_type()),
        };
        with_columns(schema.clone(), columns.iter().map(column).collect::<Result<_>>()?, *rows)
    }
}
