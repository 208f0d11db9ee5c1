//! Makes extracts.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;

pub fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch =
        RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, values)| (name, values, true)))
            .unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn ids(count: i64) -> (&'static str, ArrayRef) {
    ("id", Arc::new(arrow::array::Int64Array::from_iter_values(1..=count)))
}

/// `id,v` for these keys. `value` gives each key's `v`.
pub fn keys(ids: impl IntoIterator<Item = usize>, value: impl Fn(usize) -> String) -> String {
    ids.into_iter().fold("id,v\n".to_owned(), |mut text, id| {
        writeln!(text, "{id},{}", value(id)).unwrap();
        text
    })
}
