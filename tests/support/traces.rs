//! Looks for a text in every file of a warehouse.

use std::borrow::Cow;
use std::sync::LazyLock;

use arrow::util::display::{ArrayFormatter, FormatOptions};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use regex::Regex;

use super::Project;

/// The member of the log that has the base-85 name of a deletion vector. Any two letters turn up in that by chance.
const VECTOR_NAME: &str = "pathOrInlineDv";

/// It takes a commit's JSON, or a checkpoint's row as Arrow prints it.
fn without_vector_names(log: &str) -> Cow<'_, str> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!(r#"{VECTOR_NAME}(":"|: )[^", ]*"#)).unwrap());
    NAMED.replace_all(log, "")
}

/// Whether the bytes have the text, as they are or once they are decoded as Parquet. Marked rows count too.
fn holds(bytes: Bytes, text: &str) -> bool {
    let is_in_bytes = without_vector_names(&String::from_utf8_lossy(&bytes)).contains(text);
    let Ok(file) = ParquetRecordBatchReaderBuilder::try_new(bytes) else { return is_in_bytes };
    let mut footer = format!("{:?}", file.metadata().file_metadata());
    for column in file.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        if column.column_descr().name() != VECTOR_NAME {
            footer += &format!("{column:?}");
        }
    }
    // Two or three letters also turn up by chance among binary numbers.
    if (is_in_bytes && text.len() > 3) || footer.contains(text) {
        return true;
    }
    for batch in file.build().unwrap().map(Result::unwrap) {
        for column in batch.columns() {
            let values = ArrayFormatter::try_new(column, &FormatOptions::new()).unwrap();
            if (0..column.len()).any(|row| without_vector_names(&values.value(row).to_string()).contains(text)) {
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
