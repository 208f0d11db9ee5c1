//! What `history` and `diff` tell, as rows in the columns of their CSV output.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, ListBuilder, RecordBatch, StringArray, StringBuilder};
use serde_json::Value;

use crate::{Difference, Result, RowChange};

const OWN_COLUMNS: [&str; 7] = ["_execution_id", "time", "change", "column", "old", "new", "source_files"];

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// A part of the key gets `key_` before its name for as long as another column has that name.
pub fn key_name(column: &String, key: &[&String]) -> String {
    let mut name = column.clone();
    while OWN_COLUMNS.contains(&name.as_str()) || (name != *column && key.contains(&&name)) {
        name.insert_str(0, "key_");
    }
    name
}

/// What `history` or `diff` has given, with a row for each column that changed, and one for a change without such a column.
pub fn change_rows(changes: &[RowChange]) -> Result<RecordBatch> {
    let mut lines: Vec<(&RowChange, Option<&Difference>)> = Vec::new();
    let mut key: Vec<&String> = Vec::new();
    for change in changes {
        lines.extend(change.columns.iter().map(|difference| (change, Some(difference))));
        if change.columns.is_empty() {
            lines.push((change, None));
        }
        for column in change.key.keys() {
            if !key.contains(&column) {
                key.push(column);
            }
        }
    }
    let texts = |of: &dyn Fn(&RowChange, Option<&Difference>) -> Option<String>| -> ArrayRef {
        Arc::new(StringArray::from_iter(lines.iter().map(|(change, difference)| of(change, *difference))))
    };

    let runs = Int64Array::from_iter(lines.iter().map(|(change, _)| change.execution_id));
    let mut columns: Vec<(String, ArrayRef)> = vec![
        ("_execution_id".into(), Arc::new(runs)),
        ("time".into(), texts(&|change, _| change.time.clone())),
        ("change".into(), texts(&|change, _| Some(change.change.name().to_owned()))),
    ];
    for column in &key {
        let name = key_name(column, &key);
        columns.push((name, texts(&|change, _| as_text(change.key.get(*column)?))));
    }
    let mut files = ListBuilder::new(StringBuilder::new());
    for (change, _) in &lines {
        files.append_value(change.source_files.iter().map(Some));
    }
    columns.extend([
        ("column".into(), texts(&|_, difference| Some(difference?.column.clone()))),
        ("old".into(), texts(&|_, difference| as_text(&difference?.old))),
        ("new".into(), texts(&|_, difference| as_text(&difference?.new))),
        ("source_files".into(), Arc::new(files.finish())),
    ]);
    Ok(RecordBatch::try_from_iter(columns)?)
}
