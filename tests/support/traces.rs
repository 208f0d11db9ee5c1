//! Looks for a text in every file of a warehouse.

use arrow::util::display::{ArrayFormatter, FormatOptions};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::Project;

/// Whether the bytes have the text, as they are or once they are decoded as Parquet. Marked rows count too.
fn holds(bytes: Bytes, text: &str) -> bool {
    if String::from_utf8_lossy(&bytes).contains(text) {
        return true;
    }
    let Ok(file) = ParquetRecordBatchReaderBuilder::try_new(bytes) else { return false };
    for batch in file.build().unwrap().map(Result::unwrap) {
        for column in batch.columns() {
            let values = ArrayFormatter::try_new(column, &FormatOptions::new()).unwrap();
            if (0..column.len()).any(|row| values.value(row).to_string().contains(text)) {
                return true;
            }
        }
    }
    false
}

impl Project {
    /// The files of the warehouse that hold the text, sorted.
    pub fn traces_of(&self, text: &str) -> Vec<String> {
        let mut found = Vec::new();
        for name in self.files("warehouse") {
            if holds(self.read_bytes(&name).into(), text) {
                found.push(name["warehouse/".len()..].to_owned());
            }
        }
        found
    }

    #[track_caller]
    pub fn has_no_trace_of(&self, text: &str) {
        assert_eq!(self.traces_of(text), Vec::<String>::new());
    }
}
