//! A snapshot's timestamp, and the list of them in `adp.timestamps`.
//!
//! Inside, a timestamp is a tick: a whole number as it is, and a date or time as microseconds since 1970.

use std::fmt;
use std::str::FromStr;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use chrono::{DateTime, NaiveDate, NaiveDateTime, SecondsFormat, Utc};
use datafusion::scalar::ScalarValue;
use serde_json::value::RawValue;

use super::TIMESTAMPS_PROPERTY;
use crate::types::parse::date::{self, MICROS_PER_DAY};
use crate::types::parse::number::{Number, NumberStyle};
use crate::types::{self, Strictness, type_name};
use crate::{Error, Result};

/// What tells one snapshot from another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Timestamp {
    /// A whole number, such as a delivery's serial number.
    Integer(i64),
    /// A day.
    Date(NaiveDate),
    /// A time without a zone.
    Time(NaiveDateTime),
    /// An instant.
    Instant(DateTime<Utc>),
}

impl From<i64> for Timestamp {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

/// A whole number, an ISO date, or an ISO time with or without an offset.
impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let moment = || {
            let moment = date::parse_iso(text.trim().as_bytes()).filter(|moment| !moment.has_nanos)?;
            let data_type = if moment.zoned {
                types::timestamptz()
            } else if moment.has_time {
                types::TIMESTAMP
            } else {
                DataType::Date32
            };
            Some(Self::from_tick(moment.micros, &data_type))
        };
        text.trim().parse().ok().map(Self::Integer).or_else(moment).ok_or_else(|| {
            Error::config(format!("`{text}` is not a timestamp"))
                .with_help("write a whole number, 2026-01-31 or 2026-01-31T18:00:00Z")
        })
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(f),
            Self::Date(day) => day.fmt(f),
            Self::Time(time) => time.format("%Y-%m-%dT%H:%M:%S%.f").fmt(f),
            Self::Instant(time) => time.to_rfc3339_opts(SecondsFormat::AutoSi, true).fmt(f),
        }
    }
}

impl Timestamp {
    pub(crate) fn data_type(self) -> DataType {
        match self {
            Self::Integer(_) => DataType::Int64,
            Self::Date(_) => DataType::Date32,
            Self::Time(_) => types::TIMESTAMP,
            Self::Instant(_) => types::timestamptz(),
        }
    }

    pub(crate) fn from_tick(tick: i64, data_type: &DataType) -> Self {
        match (data_type, DateTime::from_timestamp_micros(tick)) {
            (DataType::Date32, Some(time)) => Self::Date(time.date_naive()),
            (DataType::Timestamp(_, None), Some(time)) => Self::Time(time.naive_utc()),
            (DataType::Timestamp(..), Some(time)) => Self::Instant(time),
            _ => Self::Integer(tick),
        }
    }

    /// Its tick, for comparing with the timestamps of a timeline of this type. A time without a zone is in UTC.
    pub(crate) fn tick(self, data_type: &DataType) -> Result<i64> {
        match (self, data_type.is_temporal()) {
            (Self::Integer(number), false) => Ok(number),
            (Self::Date(day), true) => Ok(i64::from(day.to_epoch_days()) * MICROS_PER_DAY),
            (Self::Time(time), true) => Ok(time.and_utc().timestamp_micros()),
            (Self::Instant(time), true) => Ok(time.timestamp_micros()),
            _ => Err(self.misfit(data_type)),
        }
    }

    /// Its tick, if a timeline of this type can store it.
    pub(crate) fn exact_tick(self, data_type: &DataType) -> Result<i64> {
        let tick = self.tick(data_type)?;
        to_array(&[tick], data_type).map(|_| tick).map_err(|_| self.misfit(data_type))
    }

    fn misfit(self, data_type: &DataType) -> Error {
        let fault = format!("{self} does not fit this timeline, whose timestamps are of type {}", type_name(data_type));
        let help = "give a timestamp of that type; `pipetree timeline timestamps` lists those it has";
        Error::config(fault).with_help(help)
    }
}

pub fn to_array(ticks: &[i64], data_type: &DataType) -> Result<ArrayRef> {
    let numbers: ArrayRef = std::sync::Arc::new(Int64Array::from(ticks.to_vec()));
    let values = if data_type.is_temporal() { cast(&numbers, &types::TIMESTAMP)? } else { numbers };
    types::convert(&values, data_type, Strictness::Exact)
        .map_err(|misfit| Error::table(format!("{} is not a {}", misfit.value, type_name(data_type))))
}

pub fn to_scalar(tick: Option<i64>, data_type: &DataType) -> Result<ScalarValue> {
    Ok(match tick {
        Some(tick) => ScalarValue::try_from_array(&to_array(&[tick], data_type)?, 0)?,
        None => ScalarValue::try_from(data_type)?,
    })
}

/// The ticks as one SQL list.
pub fn to_list(ticks: &[i64], data_type: &DataType) -> Result<ScalarValue> {
    Ok(datafusion::common::utils::SingleRowListArrayBuilder::new(to_array(ticks, data_type)?).build_list_scalar())
}

/// The ticks of a column without NULLs, ascending.
pub fn from_array(values: &ArrayRef) -> Result<Vec<i64>> {
    let factor = if *values.data_type() == DataType::Date32 { MICROS_PER_DAY } else { 1 };
    let numbers = cast(values, &DataType::Int64)?;
    let tick = |number: &i64| {
        number.checked_mul(factor).ok_or_else(|| Error::data("a date is too far from today to be a timestamp"))
    };
    let mut ticks = numbers.as_primitive::<Int64Type>().values().iter().map(tick).collect::<Result<Vec<_>>>()?;
    ticks.sort_unstable();
    Ok(ticks)
}

/// Whole numbers as they are; dates and times as Unix seconds, with an exact fraction if they have one.
pub fn to_property(ticks: &[i64], data_type: &DataType) -> String {
    let show = |&tick: &i64| match (tick.unsigned_abs() / 1_000_000, tick.unsigned_abs() % 1_000_000) {
        _ if !data_type.is_temporal() => tick.to_string(),
        (_, 0) => (tick / 1_000_000).to_string(),
        (seconds, micros) => {
            format!("{}{seconds}.{micros:06}", if tick < 0 { "-" } else { "" }).trim_end_matches('0').to_owned()
        }
    };
    format!("[{}]", ticks.iter().map(show).collect::<Vec<_>>().join(","))
}

pub fn from_property(text: Option<&str>, data_type: &DataType) -> Result<Vec<i64>> {
    let broken = |why: &str| {
        Error::table(format!("the table property {TIMESTAMPS_PROPERTY} {why}"))
            .with_help("give the timeline its list back with `pipetree timeline timestamps --set`; the commits in _delta_log have it")
    };
    let items: Vec<&RawValue> =
        serde_json::from_str(text.ok_or_else(|| broken("is missing"))?).map_err(|_| broken("is not a JSON array"))?;
    let tick = |item: &&RawValue| {
        let number = Number::parse(item.get().as_bytes(), NumberStyle::POINT)?;
        i64::try_from(number.scaled(if data_type.is_temporal() { 6 } else { 0 })?).ok()
    };
    let ticks = items.iter().map(tick).collect::<Option<Vec<_>>>().filter(|ticks| to_array(ticks, data_type).is_ok());
    let ticks = ticks.ok_or_else(|| broken(&format!("holds something that is not a {}", type_name(data_type))))?;
    if ticks.is_sorted_by(|a, b| a < b) { Ok(ticks) } else { Err(broken("is not in ascending order")) }
}
