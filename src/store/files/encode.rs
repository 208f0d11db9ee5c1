//! Turns batches into one Parquet file.

use std::io;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{FieldRef, Schema, SchemaRef};
use object_store::{PutPayload, PutPayloadMut};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowWriterOptions, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::constants::{Constants, only_value, repeated};
use crate::model::{Shortcut, thresholds};

/// A file of wide rows is full at this size.
const FILE_BYTES: usize = 48 << 20;

fn writer_properties(schema: &Schema) -> WriterProperties {
    let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
    // Snappy makes plain numbers a little smaller for much time, and a dictionary's indexes no smaller at all.
    for number in schema.fields().iter().filter(|field| field.data_type().is_primitive()) {
        properties = properties.set_column_compression(vec![number.name().clone()].into(), Compression::UNCOMPRESSED);
    }
    properties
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

struct ColumnEncoder {
    field: FieldRef,
    leaves: Vec<ArrowColumnWriter>,
    /// The value of all rows so far, none of which the leaves have got yet.
    constant: Option<ArrayRef>,
}

impl ColumnEncoder {
    /// `before` is how many rows it has already.
    fn add(&mut self, values: &ArrayRef, before: usize) -> Result<()> {
        if before == 0 && Shortcut::Constants.is_on() {
            self.constant = only_value(values);
        }
        if self.constant.is_some() && self.constant == only_value(values) {
            return Ok(());
        }
        self.catch_up(before)?;
        self.encode(values)
    }

    fn catch_up(&mut self, rows: usize) -> Result<()> {
        let Some(value) = self.constant.take() else { return Ok(()) };
        repeated(&value, rows).try_for_each(|piece| self.encode(&piece?))
    }

    fn encode(&mut self, values: &ArrayRef) -> Result<()> {
        self.leaves.iter_mut().zip(compute_leaves(&self.field, values)?).try_for_each(|(leaf, part)| leaf.write(&part))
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
        let writer = ArrowWriter::try_new_with_options(blocks, schema.clone(), writer_options(schema))?;
        let (file, factory) = writer.into_serialized_writer()?;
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
        let bytes: usize = leaves.map(ArrowColumnWriter::get_estimated_total_bytes).sum();
        self.rows == thresholds().file_rows || bytes >= FILE_BYTES
    }

    pub fn finish(mut self, constants: &mut Constants) -> Result<(PutPayload, ParquetMetaData)> {
        let mut group = self.file.next_row_group()?;
        for mut column in self.columns {
            if self.rows == thresholds().file_rows
                && let Some(value) = column.constant.take()
            {
                let constant = constants.encoded(&column.field, value)?;
                group.append_column(&constant.bytes, constant.chunk.clone())?;
                continue;
            }
            column.catch_up(self.rows)?;
            for leaf in column.leaves {
                leaf.close()?.append_to_row_group(&mut group)?;
            }
        }
        group.close()?;
        let footer = self.file.finish()?;
        Ok((std::mem::take(&mut self.file.inner_mut().0).freeze(), footer))
    }
}
