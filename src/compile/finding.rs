//! What a check has found, as the material for its message.

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use serde_json::{Map, Value};

use crate::message::{Message, message};
use crate::model::Counts;
use crate::text::excerpt;
use crate::types::show_value;
use crate::{Error, Result};

/// How many rows of a check are fetched for its message. The last only shows that there are more.
pub const EXAMPLES: usize = 6;

/// The one row of the step `counts`, by column name. It is empty until that step has run.
#[derive(Debug, Clone, Default)]
pub struct Measures(Map<String, Value>);

impl Measures {
    pub fn of(row: &RecordBatch) -> Result<Self> {
        let mut measures = Map::new();
        for (field, column) in row.schema_ref().fields().iter().zip(row.columns()) {
            let value = if field.data_type().is_integer() {
                cast(column, &DataType::Int64)?.as_primitive::<Int64Type>().iter().flatten().next().map(Value::from)
            } else {
                cast(column, &DataType::Float64)?.as_primitive::<Float64Type>().iter().flatten().next().map(Value::from)
            };
            measures.extend(value.map(|value| (field.name().clone(), value)));
        }
        Ok(Self(measures))
    }

    /// Adds the one row of another step.
    pub fn add(&mut self, row: &RecordBatch) -> Result<()> {
        self.0.extend(Self::of(row)?.0);
        Ok(())
    }

    /// A count that the plan does not have is 0.
    pub fn count(&self, name: &str) -> i64 {
        self.0.get(name).and_then(Value::as_i64).unwrap_or(0)
    }

    pub fn share(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.as_f64()
    }

    /// Those that the run log has.
    pub fn counts(&self) -> Result<Counts> {
        serde_json::from_value(self.0.clone().into())
            .map_err(|cause| Error::internal(format!("the step `counts` is malformed: {cause}")))
    }
}

pub struct Finding<'a> {
    /// The first rows of the check.
    pub rows: &'a RecordBatch,
    pub measures: &'a Measures,
    /// The extract's files, or the query's.
    pub source: &'a str,
    /// The command that runs this table alone.
    pub command: &'a str,
}

impl Finding<'_> {
    /// A value of the first row.
    pub(super) fn cell(&self, column: &str) -> String {
        self.rows.column_by_name(column).and_then(|values| show_value(values, 0)).unwrap_or_default()
    }

    /// The rows as `2, 3, 4`, or as `(a, 1), (b, 2)` if they have several columns.
    pub(super) fn examples(&self) -> Message {
        let mut shown = Vec::new();
        for row in 0..self.rows.num_rows().min(EXAMPLES - 1) {
            let show = |column| show_value(column, row).map_or_else(|| "NULL".into(), |value| excerpt(&value));
            shown.push(as_tuple(self.rows.columns().iter().map(|column| show(column)).collect()));
        }
        // Shorter texts come first, which puts numbers in their order.
        shown.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        shown.dedup();
        if self.rows.num_rows() >= EXAMPLES {
            shown.push("…".to_owned());
        }
        Message::value(shown.join(", "))
    }

    /// Each row on a line of its own, as `id = 1, _valid_from = 2025-03-01`.
    pub fn lines(&self) -> Vec<Message> {
        let mut lines = Vec::new();
        for row in 0..self.rows.num_rows().min(EXAMPLES - 1) {
            let mut line = Message::default();
            for (field, column) in self.rows.schema_ref().fields().iter().zip(self.rows.columns()) {
                let value = show_value(column, row).map_or_else(|| "NULL".into(), |value| excerpt(&value));
                let comma = if line.is_empty() { "" } else { ", " };
                line = message![line, comma, field.name(), " = ", Message::value(value)];
            }
            lines.push(line);
        }
        lines.sort_by_key(ToString::to_string);
        if self.rows.num_rows() >= EXAMPLES {
            lines.push("and more".into());
        }
        lines
    }

    /// The rows as `id = 2, 3, 4`.
    pub fn keys(&self) -> Message {
        let names = self.rows.schema_ref().fields().iter().map(|field| field.name().clone());
        message![as_tuple(names.collect()), " = ", self.examples()]
    }
}

fn as_tuple(parts: Vec<String>) -> String {
    if parts.len() == 1 { parts.concat() } else { format!("({})", parts.join(", ")) }
}
