//! Turns batches into one Parquet file.

use std::io;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use object_store::{PutPayload, PutPayloadMut};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::model::thresholds;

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

/// A file with one row group.
pub struct Encoder(ArrowWriter<Blocks>);

impl Encoder {
    pub fn new(schema: &SchemaRef) -> Result<Self> {
        let blocks = Blocks(PutPayloadMut::new().with_block_size(256 << 10));
        ArrowWriter::try_new_with_options(blocks, schema.clone(), writer_options(schema)).map(Self)
    }

    /// Takes as many of the first rows as fit, of which there is at least one, and tells how many.
    pub fn add(&mut self, batch: &RecordBatch) -> Result<usize> {
        let taken = batch.num_rows().min(thresholds().file_rows - self.0.in_progress_rows());
        self.0.write(&batch.slice(0, taken))?;
        Ok(taken)
    }

    pub fn is_full(&self) -> bool {
        self.0.in_progress_rows() == thresholds().file_rows || self.0.in_progress_size() >= FILE_BYTES
    }

    pub fn finish(mut self) -> Result<(PutPayload, ParquetMetaData)> {
        let footer = self.0.finish()?;
        Ok((std::mem::take(&mut self.0.inner_mut().0).freeze(), footer))
    }
}
