//! The one extra row that facts without a match point at.

use arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;
use minijinja::context;

use super::Finding;
use super::layout::Layout;
use super::plan::wrap_list;
use super::templates::{Template, quoted, template};
use crate::message::message;
use crate::model::RunValues;
use crate::syntax::identifier;
use crate::types::{self, Column, Strictness, type_name};
use crate::{Error, Result};

/// 1900-01-01, in days since 1970.
const FIRST_DAY: i32 = -25_567;

/// A key, as its columns and their values.
type KeyValues = Vec<(String, ScalarValue)>;

/// The unknown member gets another key, as the table's key or its types have changed.
#[derive(Debug, Clone)]
pub struct UnknownMove {
    /// Its key so far, in the types that those columns are getting.
    from: KeyValues,
    /// The columns that change, each with the SQL of its new value.
    changed: Vec<(String, String)>,
}

impl UnknownMove {
    /// `None` if the unknown member keeps its key.
    pub fn between(mut from: KeyValues, to: &KeyValues, layout: &Layout) -> Result<Option<Self>> {
        // The stored rows are converted before any step sees them, and this one with them.
        for (name, value) in &mut from {
            let Some(column) = types::find(&layout.source, name) else { continue };
            let strictness = if layout.key.contains(name) { Strictness::Key } else { Strictness::Exact };
            // A value that does not fit fails the run when that row is read.
            if let Ok(converted) = types::convert(&value.to_array()?, &column.data_type, strictness) {
                *value = ScalarValue::try_from_array(&converted, 0)?;
            }
        }
        if from == *to {
            return Ok(None);
        }

        let mut changed = Vec::new();
        for ((name, _), place) in to.iter().zip(1..) {
            changed.push((identifier(name), format!("run.unknown_key_{place}")));
        }
        for (name, _) in from.iter().filter(|(name, _)| !layout.key.contains(name)) {
            changed.push((identifier(name), "NULL".to_owned()));
        }
        Ok(Some(Self { from, changed }))
    }

    pub fn template(&self) -> Template {
        let former_key = quoted(self.from.iter().map(|(name, _)| name));
        template!("shared/target").knowing(context! { former_key, changed => self.changed })
    }

    pub fn run_values(&self) -> RunValues {
        let values = self.from.iter().zip(1..);
        values.map(|((_, value), place)| (format!("former_unknown_key_{place}"), value.clone())).collect()
    }
}

fn show(value: &ScalarValue) -> String {
    value.to_array().ok().and_then(|array| types::show_value(&array, 0)).unwrap_or_else(|| "NULL".into())
}

/// What the unknown member has in a key column.
fn sentinel(column: &Column) -> Result<ScalarValue> {
    Ok(match &column.data_type {
        DataType::Utf8View => ScalarValue::Utf8View(None),
        DataType::Date32 => ScalarValue::Date32(Some(FIRST_DAY)),
        DataType::Timestamp(_, zone) => {
            ScalarValue::TimestampMicrosecond(Some(i64::from(FIRST_DAY) * 86_400_000_000), zone.clone())
        }
        number if number.is_numeric() => ScalarValue::Int64(Some(-1)).cast_to(number)?,
        other => {
            let name = &column.name;
            let data_type = type_name(other);
            let fault = format!("the key column {name} is a {data_type}, which has no value for an unknown member");
            let help = "remove `unknown_member`, or pin the column to string under `columns:`";
            return Err(Error::schema(fault).with_help(help));
        }
    })
}

pub fn key_values(columns: &[Column], key: &[String]) -> Result<KeyValues> {
    let mut values = Vec::new();
    for column in key.iter().filter_map(|name| types::find(columns, name)) {
        values.push((column.name.clone(), sentinel(column)?));
    }
    Ok(values)
}

/// The key as `run` has it.
pub fn run_values(columns: &[Column], key: &[String]) -> Result<RunValues> {
    let values = key_values(columns, key)?.into_iter().zip(1..);
    Ok(values.map(|((_, value), place)| (format!("unknown_key_{place}"), value)).collect())
}

/// The header's lines about those values.
pub fn header(values: &RunValues) -> Vec<String> {
    wrap_list("Unknown member", values.iter().map(|(name, value)| format!("run.{name} is {}", show(value))))
}

pub const BRIEF: &str = "The table has one unknown member. A delivered row with its key fails the run.";

/// The wording of the guard `sentinel_rows`.
pub fn refusal(finding: &Finding<'_>) -> Error {
    let first = Finding { rows: &finding.rows.slice(0, 1), ..*finding };
    Error::data(message![finding.source, " has a row with the unknown member's key, ", first.keys()])
        .with_help("correct the extract, leave the row out with source.where, or remove `unknown_member`")
}
