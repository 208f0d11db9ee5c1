//! A file's Delta statistics, from its Parquet footer.
//!
//! Readers skip files by these bounds, so a bound that is too tight loses rows. Where Delta's JSON cannot hold one
//! safely (NaN, long decimals, years past 9999), it is left out.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, Schema};
use chrono::{DateTime, Datelike};
use datafusion::scalar::ScalarValue;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::file::metadata::ParquetMetaData;
use serde_json::{Map, Value, json};

/// Delta's default number of leading columns with statistics.
const LEADING: usize = 32;
/// The audit columns, or a timeline's own.
const TRAILING: usize = 7;

pub fn from_footer(schema: &Schema, footer: &ParquetMetaData) -> String {
    let mut lows = Map::new();
    let mut highs = Map::new();
    let mut nulls = Map::new();
    let indexed = |(at, _): &(usize, _)| *at < LEADING || at + TRAILING >= schema.fields().len();
    for (_, field) in schema.fields().iter().enumerate().filter(indexed).filter(|(_, f)| !f.data_type().is_nested()) {
        let Ok(column) = StatisticsConverter::try_new(field.name(), schema, footer.file_metadata().schema_descr())
        else {
            continue;
        };
        let column = column.with_missing_null_counts_as_zero(false);
        let groups = footer.row_groups();
        let count = column.row_group_null_counts(groups).ok().and_then(|counts| counts.iter().sum::<Option<u64>>());
        nulls.extend(count.map(|count| (field.name().clone(), count.into())));
        let low = column.row_group_mins(groups).ok().and_then(|values| bound(&values, false));
        let high = column.row_group_maxes(groups).ok().and_then(|values| bound(&values, true));
        if let Some((low, high)) = low.zip(high) {
            lows.insert(field.name().clone(), low);
            highs.insert(field.name().clone(), high);
        }
    }
    json!({"numRecords": footer.file_metadata().num_rows(), "minValues": lows, "maxValues": highs, "nullCount": nulls})
        .to_string()
}

/// The least or the greatest of the row groups' bounds.
fn bound(values: &ArrayRef, upper: bool) -> Option<Value> {
    let each =
        (0..values.len()).map(|at| ScalarValue::try_from_array(values, at).ok().filter(|value| !value.is_null()));
    let all = each.collect::<Option<Vec<_>>>()?;
    let in_calendar = |time: &DateTime<chrono::Utc>| (1..=9999).contains(&time.year());
    match all.into_iter().reduce(|best, other| if (other > best) == upper { other } else { best })? {
        ScalarValue::Utf8View(text) | ScalarValue::Utf8(text) => text.map(Value::from),
        ScalarValue::Date32(days) => {
            let day = DateTime::from_timestamp(i64::from(days?) * 86_400, 0).filter(in_calendar)?;
            Some(day.date_naive().to_string().into())
        }
        ScalarValue::TimestampMicrosecond(micros, zone) => {
            let millis = micros?.checked_add(if upper { 999 } else { 0 })?.div_euclid(1000);
            let time = DateTime::from_timestamp_millis(millis).filter(in_calendar)?;
            Some(format!("{}{}", time.format("%Y-%m-%dT%H:%M:%S%.3f"), if zone.is_some() { "Z" } else { "" }).into())
        }
        whole if whole.data_type().is_integer() => match whole.cast_to(&DataType::Int64).ok()? {
            ScalarValue::Int64(number) => number.map(Value::from),
            _ => None,
        },
        _ => None,
    }
}
