//! Turns batches into one Parquet file.
//!
//! The `parquet` crate encodes every page. One shortcut spares it work and gives the same file: a column with one value,
//! as the audit columns mostly have, is encoded once for all full files.

use std::collections::HashMap;
use std::io;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use object_store::{PutPayload, PutPayloadMut};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowWriterOptions, compute_leaves};
use parquet::basic::Compression;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};

use crate::model::{Shortcut, thresholds};

/// A file of wide rows is full at this size.
const FILE_BYTES: usize = 48 << 20;
const BATCH_ROWS: usize = 8192;

fn writer_properties(schema: &Schema) -> WriterProperties {
    // Snappy makes plain numbers a little smaller for much time, and a dictionary's indexes no smaller at all.
    let numbers = schema.fields().iter().filter(|field| field.data_type().is_primitive());
    let unpacked = |properties: WriterPropertiesBuilder, field: &FieldRef| {
        properties.set_column_compression(vec![field.name().clone()].into(), Compression::UNCOMPRESSED)
    };
    numbers
        .fold(WriterProperties::builder().set_compression(Compression::SNAPPY), unpacked)
        // A column of mostly distinct values overflows this at once and is written plain, which is faster.
        .set_dictionary_page_size_limit(64 << 10)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_write_batch_size(4096)
        .set_data_page_row_count_limit(64 << 10)
        .build()
}

/// How every Parquet file is written.
pub fn writer_options(schema: &Schema) -> ArrowWriterOptions {
    ArrowWriterOptions::new().with_properties(writer_properties(schema)).with_skip_arrow_metadata(true)
}

/// A file's bytes in small blocks, which the allocator can use again without asking the system.
struct Blocks(PutPayloadMut);

impl io::Write for Blocks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A column that was encoded as a file of its own.
struct EncodedColumn {
    bytes: Bytes,
    chunk: ColumnCloseResult,
}

impl EncodedColumn {
    /// The field is not nested, and has between one row and a row group's worth.
    fn encode(field: &FieldRef, pieces: impl Iterator<Item = Result<ArrayRef>>) -> Result<Self> {
        let schema = SchemaRef::new(Schema::new([field.clone()]));
        let mut file = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), writer_options(&schema))?;
        for piece in pieces {
            file.write(&RecordBatch::try_new(schema.clone(), vec![piece?])?)?;
        }
        let footer = file.finish()?;
        let metadata = footer.row_group(0).column(0).clone();
        let chunk = ColumnCloseResult {
            bytes_written: metadata.compressed_size().unsigned_abs(),
            rows_written: footer.file_metadata().num_rows().unsigned_abs(),
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok(Self { bytes: std::mem::take(file.inner_mut()).into(), chunk })
    }
}

/// For each column, the one value that it last had in a full file, and that file's chunk.
#[derive(Default)]
pub struct Constants(HashMap<usize, (ArrayRef, EncodedColumn)>);

/// The value so many times, in batches.
fn repeated(value: &ArrayRef, rows: usize) -> impl Iterator<Item = Result<ArrayRef>> {
    let piece = move |start: usize| take(value, &UInt32Array::from(vec![0; BATCH_ROWS.min(rows - start)]), None);
    (0..rows).step_by(BATCH_ROWS).map(move |start| Ok(piece(start)?))
}

/// The first value, if it is small and all others are the same.
fn only_value(values: &ArrayRef) -> Option<ArrayRef> {
    let is_small = match values.as_string_view_opt() {
        Some(text) => text.lengths().next().is_some_and(|length| length <= 256),
        None => values.data_type().is_primitive() || *values.data_type() == DataType::Boolean,
    };
    let (others, nulls) = (values.len().checked_sub(1)?, values.null_count());
    let is_constant = || nulls == values.len() || (nulls == 0 && *values.slice(0, others) == *values.slice(1, others));
    (is_small && is_constant()).then(|| values.slice(0, 1))
}

struct ColumnEncoder {
    field: FieldRef,
    leaves: Vec<ArrowColumnWriter>,
    /// The value of all rows so far, none of which the leaves have got yet.
    constant: Option<ArrayRef>,
}

impl ColumnEncoder {
    /// `before` is how many rows it has already.
    fn add(&mut self, values: &ArrayRef, before: usize) -> Result<()> {
        let may_be_constant = (before == 0 && Shortcut::Constants.is_on()) || self.constant.is_some();
        match may_be_constant.then(|| only_value(values)).flatten() {
            Some(value) if before == 0 => self.constant = Some(value),
            Some(value) if self.constant.as_ref() == Some(&value) => {}
            _ => self.catch_up(before).and_then(|()| self.encode(values))?,
        }
        Ok(())
    }

    fn catch_up(&mut self, rows: usize) -> Result<()> {
        let Some(value) = self.constant.take() else { return Ok(()) };
        repeated(&value, rows).try_for_each(|piece| self.encode(&piece?))
    }

    fn encode(&mut self, values: &ArrayRef) -> Result<()> {
        self.leaves.iter_mut().zip(compute_leaves(&self.field, values)?).try_for_each(|(leaf, part)| leaf.write(&part))
    }

    fn close(
        mut self,
        (at, rows): (usize, usize),
        constants: &mut Constants,
        group: &mut SerializedRowGroupWriter<'_, Blocks>,
    ) -> Result<()> {
        if let Some(value) = self.constant.take_if(|_| rows == thresholds().file_rows) {
            let encoded = match constants.0.remove(&at) {
                Some((known, encoded)) if *known == *value => encoded,
                _ => EncodedColumn::encode(&self.field, repeated(&value, rows))?,
            };
            group.append_column(&encoded.bytes, encoded.chunk.clone())?;
            constants.0.insert(at, (value, encoded));
            return Ok(());
        }
        self.catch_up(rows)?;
        for leaf in self.leaves {
            leaf.close()?.append_to_row_group(group)?;
        }
        Ok(())
    }
}

/// A file with one row group.
pub struct Encoder {
    file: SerializedFileWriter<Blocks>,
    columns: Vec<ColumnEncoder>,
    rows: usize,
}

impl Encoder {
    pub fn new(schema: &SchemaRef) -> Result<Self> {
        let blocks = Blocks(PutPayloadMut::new().with_block_size(256 << 10));
        let (file, factory) = ArrowWriter::try_new_with_options(blocks, schema.clone(), writer_options(schema))?
            .into_serialized_writer()?;
        let column = |field: &FieldRef| ColumnEncoder { field: field.clone(), leaves: Vec::new(), constant: None };
        let mut columns: Vec<_> = schema.fields().iter().map(column).collect();
        for (at, leaf) in factory.create_column_writers(0)?.into_iter().enumerate() {
            columns[file.schema_descr().get_column_root_idx(at)].leaves.push(leaf);
        }
        Ok(Self { file, columns, rows: 0 })
    }

    /// Takes as many of the first rows as fit, of which there is at least one, and tells how many.
    pub fn add(&mut self, batch: &RecordBatch) -> Result<usize> {
        let taken = batch.num_rows().min(thresholds().file_rows - self.rows);
        for (column, values) in self.columns.iter_mut().zip(batch.columns()) {
            column.add(&values.slice(0, taken), self.rows)?;
        }
        self.rows += taken;
        Ok(taken)
    }

    pub fn is_full(&self) -> bool {
        let leaves = self.columns.iter().flat_map(|column| &column.leaves);
        self.rows == thresholds().file_rows
            || leaves.map(ArrowColumnWriter::get_estimated_total_bytes).sum::<usize>() >= FILE_BYTES
    }

    pub fn finish(mut self, constants: &mut Constants) -> Result<(PutPayload, ParquetMetaData)> {
        let mut group = self.file.next_row_group()?;
        for (at, column) in self.columns.into_iter().enumerate() {
            column.close((at, self.rows), constants, &mut group)?;
        }
        group.close()?;
        let footer = self.file.finish()?;
        Ok((std::mem::take(&mut self.file.inner_mut().0).freeze(), footer))
    }
}
