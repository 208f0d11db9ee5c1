//! The one extra row that facts without a match point at.

use arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;

use super::Finding;
use super::plan::wrap_list;
use crate::message::message;
use crate::model::RunValues;
use crate::types::{self, Column, type_name};
use crate::{Error, Result};

/// 1900-01-01, in days since 1970.
const FIRST_DAY: i32 = -25_567;

/// A key, as its columns and their values.
type KeyValues = Vec<(String, ScalarValue)>;

/// The unknown member's key before and after a change of the key or of its types.
#[derive(Debug, Clone)]
pub struct UnknownMove {
    pub from: KeyValues,
    pub to: KeyValues,
}

impl UnknownMove {
    /// `None` if the unknown member keeps its key. A column that leaves the key becomes NULL, like its other columns.
    pub fn between(from: KeyValues, mut to: KeyValues, columns: &[Column]) -> Result<Option<Self>> {
        if from == to {
            return Ok(None);
        }
        for column in from.iter().filter_map(|(name, _)| types::find(columns, name)) {
            if !to.iter().any(|(name, _)| *name == column.name) {
                to.push((column.name.clone(), ScalarValue::try_from(&column.data_type)?));
            }
        }
        Ok(Some(Self { from, to }))
    }

    pub fn describe(&self) -> String {
        let show_key = |key: &KeyValues| {
            key.iter().map(|(name, value)| format!("{name} = {}", show(value))).collect::<Vec<_>>().join(", ")
        };
        format!("In `target`, the unknown member's key moves from {} to {}.", show_key(&self.from), show_key(&self.to))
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
            let (name, data_type) = (&column.name, type_name(other));
            return Err(Error::schema(format!(
                "the key column {name} is a {data_type}, which has no value for an unknown member"
            ))
            .with_help("remove `unknown_member`, or pin the column to string under `columns:`"));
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

/// The wording of the check `sentinel_rows`.
pub fn refusal(finding: &Finding<'_>) -> Error {
    let first = Finding { rows: &finding.rows.slice(0, 1), ..*finding };
    Error::data(message![finding.source, " has a row with the unknown member's key, ", first.keys()])
        .with_help("correct the extract, leave the row out with source.where, or remove `unknown_member`")
}
