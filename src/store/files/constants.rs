//! A column with one value, as the audit columns mostly have, is encoded once for all full files. The files are the same.

use std::collections::HashMap;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;

use super::encode::writer_options;
use crate::model::thresholds;

const BATCH_ROWS: usize = 8192;

/// The first value, if it is small and all others are the same.
pub fn only_value(values: &ArrayRef) -> Option<ArrayRef> {
    let is_small = match values.as_string_view_opt() {
        Some(text) => text.lengths().next()? <= 256,
        None => values.data_type().is_primitive() || *values.data_type() == DataType::Boolean,
    };
    let others = values.len().checked_sub(1)?;
    let is_constant = || match values.null_count() {
        0 => *values.slice(0, others) == *values.slice(1, others),
        nulls => nulls == values.len(),
    };
    (is_small && is_constant()).then(|| values.slice(0, 1))
}

/// The value so many times, in batches.
pub fn repeated(value: &ArrayRef, rows: usize) -> impl Iterator<Item = Result<ArrayRef>> {
    let piece = move |start: usize| take(value, &UInt32Array::from(vec![0; BATCH_ROWS.min(rows - start)]), None);
    (0..rows).step_by(BATCH_ROWS).map(move |start| Ok(piece(start)?))
}

/// A full file's worth of one value, which has been encoded as a file of its own.
pub struct Constant {
    value: ArrayRef,
    pub bytes: Bytes,
    pub chunk: ColumnCloseResult,
}

/// The last one of each column, by its name.
#[derive(Default)]
pub struct Constants(HashMap<String, Constant>);

impl Constants {
    pub fn encoded(&mut self, field: &FieldRef, value: ArrayRef) -> Result<&Constant> {
        if self.0.get(field.name()).is_none_or(|known| *known.value != *value) {
            let schema = SchemaRef::new(Schema::new([field.clone()]));
            let mut file = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), writer_options(&schema))?;
            for piece in repeated(&value, thresholds().file_rows) {
                file.write(&RecordBatch::try_new(schema.clone(), vec![piece?])?)?;
            }
            let metadata = file.finish()?.row_group(0).column(0).clone();
            let chunk = ColumnCloseResult {
                bytes_written: metadata.compressed_size().unsigned_abs(),
                rows_written: thresholds().file_rows as u64,
                metadata,
                bloom_filter: None,
                column_index: None,
                offset_index: None,
            };
            let bytes = std::mem::take(file.inner_mut()).into();
            self.0.insert(field.name().clone(), Constant { value, bytes, chunk });
        }
        Ok(&self.0[field.name()])
    }
}
