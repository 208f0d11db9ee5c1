//! Rows that are read more than once. They stay in memory while the pool has room, and go to disk after that.

pub mod spill;
pub mod table;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, MutableArrayData, RecordBatch, StringViewArray, make_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::LogicalPlan;
use parking_lot::Mutex;

use self::spill::SpillFile;
use super::Resources;
use super::operators::Index;
use crate::Result;
use crate::types::batch_of;

/// A join copies plain strings where it would share views, so a column with a longer one is given out as views.
const LONGEST_PLAIN_TEXT: usize = 1024;

/// How much more a view takes than the offset of a plain string.
const VIEW_EXTRA_BYTES: usize = 12;

#[derive(Debug)]
struct Part {
    rows: usize,
    /// What each column takes in memory once it is read.
    sizes: Vec<usize>,
    columns: Columns,
}

#[derive(Debug)]
enum Columns {
    Memory(Vec<ArrayRef>),
    Disk(Vec<Range<u64>>),
}

/// Where a batch belongs among the others: its file or partition, then its place in that.
pub type Order = (usize, usize);

/// Takes batches from several threads, in any order. Text may come as plain strings, and is read as views.
#[derive(Debug)]
pub struct Stage {
    resources: Arc<Resources>,
    reservation: MemoryReservation,
    file: Arc<SpillFile>,
    filled: Mutex<Filled>,
}

#[derive(Debug, Default)]
struct Filled {
    parts: Vec<(Order, Part)>,
    columns: Vec<ColumnFacts>,
}

/// What holds of a column in all batches so far.
#[derive(Debug, Clone, Copy)]
struct ColumnFacts {
    has_nulls: bool,
    is_short_plain_text: bool,
}

/// The rows of a finished [`Stage`].
#[derive(Debug)]
pub struct Staged {
    schema: SchemaRef,
    /// The type in which [`Staged::read_held`] gives each column.
    held_types: Vec<DataType>,
    parts: Vec<Part>,
    file: Arc<SpillFile>,
    pub(super) last_index: Mutex<Option<Arc<Index>>>,
    _reservation: MemoryReservation,
}

/// The column, copied if it is nested.
///
/// A slice of a list keeps all items of the whole, and Arrow sizes every copy of it by those.
pub fn trimmed(column: &ArrayRef) -> Result<ArrayRef> {
    if !column.data_type().is_nested() {
        return Ok(column.clone());
    }
    let data = column.to_data();
    let mut copy = MutableArrayData::new(vec![&data], false, data.len());
    copy.try_extend(0, 0, data.len())?;
    Ok(make_array(copy.freeze()))
}

/// The batch with its nested columns [`trimmed`].
pub(super) fn trim_nested(batch: &RecordBatch) -> Result<RecordBatch> {
    batch_of(batch.schema(), batch.columns().iter().map(trimmed).collect::<Result<_>>()?, batch.num_rows())
}

/// A column's size, without buffers that it only shares.
pub(super) fn own_size(column: &ArrayRef) -> usize {
    match column.as_string_view_opt() {
        Some(text) => 16 * column.len() + text.total_buffer_bytes_used(),
        None => column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size()),
    }
}

/// The batch without the bytes of strings that are not its own.
///
/// A filter or join of string views keeps every buffer of its input alive, however few rows it lets through.
pub(super) fn compact(batch: &RecordBatch) -> Result<RecordBatch> {
    let compact = |column: &ArrayRef| -> ArrayRef {
        let is_wasteful = |text: &&StringViewArray| {
            let held: usize = text.data_buffers().iter().map(|buffer| buffer.len()).sum();
            held > 0 && 2 * held > 3 * text.total_buffer_bytes_used()
        };
        column.as_string_view_opt().filter(is_wasteful).map_or_else(|| column.clone(), |text| Arc::new(text.gc()))
    };
    batch_of(batch.schema(), batch.columns().iter().map(compact).collect(), batch.num_rows())
}

/// The column with its plain strings as views, if that is what is wanted.
pub(super) fn as_wanted(column: ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    let needs_views = *column.data_type() == DataType::Utf8 && *wanted == DataType::Utf8View;
    Ok(if needs_views { cast(&column, wanted)? } else { column })
}

fn is_short_plain_text(column: &ArrayRef) -> bool {
    column.as_string_opt::<i32>().is_some_and(|text| text.offsets().lengths().max() <= Some(LONGEST_PLAIN_TEXT))
}

/// One batch as a relation.
pub fn staged_batch(name: &str, batch: &RecordBatch, resources: &Arc<Resources>) -> Result<LogicalPlan> {
    let stage = Stage::new(resources);
    stage.push((0, 0), batch)?;
    stage.finish(batch.schema_ref()).plan(name)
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
        let mut sizes: Vec<_> = batch.columns().iter().map(own_size).collect();
        let columns = match self.resources.try_stage(&self.reservation, sizes.iter().sum()) {
            true => Columns::Memory(compact(batch)?.columns().to_vec()),
            false => Columns::Disk(self.file.write(batch, sizes.iter().sum())?),
        };
        let mut facts = Vec::new();
        for (size, column) in sizes.iter_mut().zip(batch.columns()) {
            if *column.data_type() == DataType::Utf8 {
                *size += VIEW_EXTRA_BYTES * column.len();
            }
            let has_nulls = column.logical_null_count() > 0;
            facts.push(ColumnFacts { has_nulls, is_short_plain_text: is_short_plain_text(column) });
        }

        let mut filled = self.filled.lock();
        for (new, earlier) in facts.iter_mut().zip(&filled.columns) {
            new.has_nulls |= earlier.has_nulls;
            new.is_short_plain_text &= earlier.is_short_plain_text;
        }
        filled.columns = facts;
        filled.parts.push((order, Part { rows: batch.num_rows(), sizes, columns }));
        Ok(())
    }

    /// The rows pushed so far, in order. Columns without NULLs say so, which lets the planner drop filters.
    pub fn finish(&self, schema: &Schema) -> Arc<Staged> {
        let Filled { mut parts, columns } = std::mem::take(&mut *self.filled.lock());
        parts.sort_by_key(|(order, ..)| *order);
        let mut fields = Vec::new();
        let mut held_types = Vec::new();
        for (at, field) in schema.fields().iter().enumerate() {
            let facts = columns.get(at);
            let data_type = field.data_type().clone();
            let stays_plain = facts.is_some_and(|facts| facts.is_short_plain_text);
            held_types.push(if stays_plain { DataType::Utf8 } else { data_type.clone() });
            fields.push(Field::new(field.name(), data_type, facts.is_none_or(|facts| facts.has_nulls)));
        }
        let reservation = self.resources.reservation("staged rows");
        reservation.grow(self.reservation.free());
        Arc::new(Staged {
            schema: Arc::new(Schema::new(fields)),
            held_types,
            parts: parts.into_iter().map(|(_, part)| part).collect(),
            file: self.file.clone(),
            last_index: Mutex::default(),
            _reservation: reservation,
        })
    }
}

impl Staged {
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows).sum()
    }

    /// What a row takes in memory, on average.
    pub fn row_bytes(&self) -> usize {
        self.parts.iter().flat_map(|part| &part.sizes).sum::<usize>() / self.rows().max(1)
    }

    /// The values of one column, batch by batch. Text may be plain strings or views.
    pub fn column(&self, at: usize) -> impl Iterator<Item = Result<ArrayRef>> {
        (0..self.batches()).map(move |batch| Ok(self.read_held(batch, &[at])?.remove(0)))
    }

    /// The same for all columns.
    pub fn each_batch(&self) -> impl Iterator<Item = Result<Vec<ArrayRef>>> {
        let all: Vec<_> = (0..self.schema.fields().len()).collect();
        (0..self.batches()).map(move |batch| self.read_held(batch, &all))
    }

    /// The same rows with one more column, which counts them from 1.
    pub fn numbered(&self, name: &str, resources: &Arc<Resources>) -> Result<Arc<Self>> {
        let stage = Stage::new(resources);
        let mut last = 0;
        for (batch, columns) in self.each_batch().enumerate() {
            let mut columns = columns?;
            let numbers = Int64Array::from_iter_values((last + 1..).take(self.rows_in(batch)));
            last = numbers.values().last().copied().unwrap_or(last);
            columns.push(Arc::new(numbers));
            stage.push((0, batch), &RecordBatch::try_from_iter(columns.into_iter().map(|column| ("", column)))?)?;
        }
        let mut fields = self.schema.fields().to_vec();
        fields.push(Arc::new(Field::new(name, DataType::Int64, false)));
        Ok(stage.finish(&Schema::new(fields)))
    }

    pub(super) fn batches(&self) -> usize {
        self.parts.len()
    }

    pub(super) fn rows_in(&self, batch: usize) -> usize {
        self.parts[batch].rows
    }

    /// What some columns of one batch take in memory.
    pub(super) fn bytes(&self, batch: usize, columns: &[usize]) -> usize {
        columns.iter().map(|&at| self.parts[batch].sizes[at]).sum()
    }

    pub(super) fn is_on_disk(&self, batch: usize) -> bool {
        matches!(self.parts[batch].columns, Columns::Disk(_))
    }

    /// Some columns of one batch, in which text may still be plain strings. A column has the same type in each batch.
    pub(super) fn read_held(&self, batch: usize, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        match &self.parts[batch].columns {
            Columns::Memory(arrays) => {
                columns.iter().map(|&at| as_wanted(arrays[at].clone(), &self.held_types[at])).collect()
            }
            Columns::Disk(ranges) => {
                let wanted: Vec<_> = columns.iter().map(|&at| (&ranges[at], &self.held_types[at])).collect();
                self.file.read(&wanted)
            }
        }
    }
}
