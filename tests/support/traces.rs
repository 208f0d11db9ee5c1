//! Looks for a text in every file of a warehouse.

use std::sync::LazyLock;

use arrow::util::display::{ArrayFormatter, FormatOptions};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use regex::Regex;

use super::Project;

/// Whether the bytes have the text, as they are or once they are decoded as Parquet. Marked rows count too.
fn holds(bytes: Bytes, text: &str) -> bool {
    // Two or three letters also turn up by chance among binary numbers, and in the base-85 name of a deletion vector.
    static VECTOR_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""pathOrInlineDv":"[^"]*""#).unwrap());
    let is_in_bytes = VECTOR_NAME.replace_all(&String::from_utf8_lossy(&bytes), "").contains(text);
    let Ok(file) = ParquetRecordBatchReaderBuilder::try_new(bytes) else { return is_in_bytes };
    if (is_in_bytes && text.len() > 3) || format!("{:?}", file.metadata()).contains(text) {
        return true;
    }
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
