//! One thing that happened to one row, as `history` and `diff` tell it.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use crate::record::TableRun;
use crate::types::show_value;

/// A row's values by column.
pub type Row = IndexMap<String, Value>;

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    #[serde(rename = "_execution_id")]
    pub execution_id: Option<i64>,
    /// From when it holds.
    pub time: Option<String>,
    /// `inserted`, `updated`, `deleted`, `late`, or `earliest` for the oldest state that `vacuum` has left.
    pub change: String,
    pub key: Row,
    /// The columns that differ, without the key.
    pub columns: Vec<Difference>,
    pub source_files: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    pub column: String,
    pub old: Value,
    pub new: Value,
}

/// Numbers and booleans as JSON has them, unless that could lose digits. All else is text.
pub fn json_value(values: &ArrayRef, row: usize) -> Value {
    let Some(text) = show_value(values, row) else { return Value::Null };
    let kind = values.data_type();
    let is_native = kind.is_integer() || kind.is_floating() || *kind == DataType::Boolean;
    is_native.then(|| serde_json::from_str(&text).ok()).flatten().unwrap_or(Value::String(text))
}

/// A value without JSON's quotes. NULL is `None`.
pub fn show_json(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

impl Change {
    /// A column that a row lacks is NULL in it.
    pub fn between(change: &str, old: Option<&Row>, new: Option<&Row>, key: &[String]) -> Self {
        let value =
            |row: Option<&Row>, column: &String| row.and_then(|row| row.get(column)).cloned().unwrap_or(Value::Null);
        let names: indexmap::IndexSet<_> =
            new.into_iter().chain(old).flat_map(Row::keys).filter(|name| !key.contains(name)).collect();
        let differences = names.into_iter().map(|column| Difference {
            column: column.clone(),
            old: value(old, column),
            new: value(new, column),
        });
        // A widened column turns 4 into 4.0, which is no change.
        let differs =
            |d: &Difference| d.old != d.new && !(d.old.is_f64() != d.new.is_f64() && d.old.as_f64() == d.new.as_f64());
        Self {
            execution_id: None,
            time: None,
            change: change.to_owned(),
            key: key.iter().map(|column| (column.clone(), value(new.or(old), column))).collect(),
            columns: differences.filter(differs).collect(),
            source_files: Vec::new(),
        }
    }

    pub fn by(self, run: Option<&TableRun>) -> Self {
        let Some(run) = run else { return self };
        Self {
            execution_id: Some(run.execution_id),
            time: self.time.or_else(|| Some(crate::clock::show_time(run.run_time.unwrap_or(run.started_at)))),
            source_files: run.source_files.iter().map(|file| file.path.clone()).collect(),
            ..self
        }
    }
}
