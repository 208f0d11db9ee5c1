//! `--key COLUMN=VALUE`, matched with a table's columns and read as their types.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, RecordBatch, StringViewArray};
use arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;

use crate::text::did_you_mean;
use crate::types::{self, Column, Strictness, type_name};
use crate::{Error, Result};

#[derive(Clone)]
pub struct Key {
    /// In the table's spelling.
    pub columns: Vec<String>,
    values: Vec<ScalarValue>,
}

impl Key {
    /// An empty value is NULL, as it is in a CSV file. Bytes may be given in hex, after `0x`.
    pub fn resolve(columns: &[Column], pairs: &[(String, String)]) -> Result<Self> {
        let resolve = |(name, text): &(String, String)| {
            let column = types::find(columns, name).ok_or_else(|| {
                Error::config(format!("the table has no column `{name}`"))
                    .with_help(did_you_mean(name, columns.iter().map(|c| c.name.as_str())))
            })?;
            let hex = if column.data_type == DataType::Binary { text.strip_prefix("0x") } else { None };
            let value: ArrayRef = match hex.and_then(|hex| hex::decode(hex).ok()) {
                Some(bytes) => Arc::new(BinaryArray::from_iter_values([bytes])),
                None => Arc::new(StringViewArray::from(vec![Some(text.as_str()).filter(|text| !text.is_empty())])),
            };
            let value = types::convert(&value, &column.data_type, Strictness::Pinned).map_err(|_| {
                let fault =
                    format!("`{text}` is not a value of {}, which is a {}", column.name, type_name(&column.data_type));
                Error::config(fault).with_help("write numbers with a decimal point, and dates like 2026-01-31")
            })?;
            Ok((column.name.clone(), ScalarValue::try_from_array(&value, 0)?))
        };
        let (columns, values) = pairs.iter().map(resolve).collect::<Result<_>>()?;
        Ok(Self { columns, values })
    }

    /// The key of the first of some rows. `None` if there is none.
    pub fn of_row(rows: &RecordBatch, columns: &[String]) -> Option<Self> {
        let mut values = Vec::new();
        for name in columns {
            let column = rows.column_by_name(name).filter(|column| !column.is_empty())?;
            values.push(ScalarValue::try_from_array(column, 0).ok()?);
        }
        Some(Self { columns: columns.to_vec(), values })
    }

    /// The same key in an older version's columns. `None` if no row of that version can have it.
    pub fn as_stored_in(&self, columns: &[Column]) -> Option<Self> {
        let mut older = Self { columns: Vec::new(), values: Vec::new() };
        for (name, value) in self.columns.iter().zip(&self.values) {
            let column = types::find(columns, name)?;
            let converted = types::convert(&value.to_array().ok()?, &column.data_type, Strictness::Key).ok()?;
            older.columns.push(column.name.clone());
            older.values.push(ScalarValue::try_from_array(&converted, 0).ok()?);
        }
        Some(older)
    }

    /// Whether these columns have each of its parts, under that very name and in that type.
    pub fn has_types_of(&self, columns: &[Column]) -> bool {
        let mut parts = self.columns.iter().zip(&self.values);
        parts.all(|(name, value)| columns.iter().any(|own| own.name == *name && own.data_type == value.data_type()))
    }

    /// The same values, in columns of other names.
    pub fn renamed(&self, columns: Vec<String>) -> Self {
        Self { columns, values: self.values.clone() }
    }

    /// How it stands to another key of the same columns.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.values.partial_cmp(&other.values).unwrap_or(std::cmp::Ordering::Equal)
    }

    /// The values as text, each in the one spelling that its type gives it.
    pub fn texts(&self) -> Result<Vec<Option<String>>> {
        self.values.iter().map(|value| Ok(types::show_value(&value.to_array()?, 0))).collect()
    }

    pub fn json_values(&self) -> Result<Vec<serde_json::Value>> {
        self.values.iter().map(|value| Ok(super::row_change::json_value(&value.to_array()?, 0))).collect()
    }

    /// The values as `run` has them.
    pub fn values(&self) -> Vec<(String, ScalarValue)> {
        self.values.iter().zip(1..).map(|(value, place)| (format!("key_{place}"), value.clone())).collect()
    }
}
