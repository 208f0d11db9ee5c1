//! Kafka Connect's schemas, and how JSON has the values of their logical types.

use std::collections::HashMap;

use arrow::datatypes::{DataType, TimeUnit, i256};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, SecondsFormat};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::types::{TEXT, timestamptz};

#[derive(Deserialize)]
pub struct Schema {
    #[serde(rename = "type")]
    plain_type: String,
    /// The name of its logical type.
    name: Option<String>,
    /// Its name in the struct around it.
    pub field: Option<String>,
    #[serde(default)]
    pub fields: Vec<Schema>,
    items: Option<Box<Schema>>,
    #[serde(default)]
    parameters: HashMap<String, String>,
}

/// How a value is spelled that does not stand for itself. Each number is how many of its units make a second.
#[derive(Debug, Clone, PartialEq)]
pub enum Encoding {
    /// Base64 of the digits as one number in two's complement. This many of them are decimals.
    Decimal(i32),
    /// An object that has such a `value` and its `scale`.
    VariableDecimal,
    /// Days since 1970.
    Date,
    Timestamp(i64),
    /// A time of day, or in MySQL any length of time.
    Time(i64),
    List(Box<Encoding>),
}

const MILLIS: i64 = 1_000;
const MICROS: i64 = 1_000_000;
const NANOS: i64 = 1_000_000_000;

impl Schema {
    fn logical_name(&self) -> &str {
        let name = self.name.as_deref().unwrap_or_default();
        let packages = ["io.debezium.time.", "io.debezium.data.", "org.apache.kafka.connect.data."];
        packages.iter().find_map(|package| name.strip_prefix(package)).unwrap_or_default()
    }

    fn parameter(&self, name: &str) -> Option<i32> {
        self.parameters.get(name)?.parse().ok()
    }

    pub fn encoding(&self) -> Option<Encoding> {
        Some(match self.logical_name() {
            "Decimal" => Encoding::Decimal(self.parameter("scale").unwrap_or(0)),
            "VariableScaleDecimal" => Encoding::VariableDecimal,
            "Date" => Encoding::Date,
            "Timestamp" => Encoding::Timestamp(MILLIS),
            "MicroTimestamp" => Encoding::Timestamp(MICROS),
            "NanoTimestamp" => Encoding::Timestamp(NANOS),
            "Time" => Encoding::Time(MILLIS),
            "MicroTime" => Encoding::Time(MICROS),
            "NanoTime" => Encoding::Time(NANOS),
            _ => Encoding::List(Box::new(self.items.as_ref()?.encoding()?)),
        })
    }

    /// The type of its decoded values. `None` if those are to decide it.
    pub fn data_type(&self) -> Option<DataType> {
        Some(match (self.encoding(), self.plain_type.as_str()) {
            (Some(Encoding::Decimal(scale)), _) => {
                let precision = self.parameter("connect.decimal.precision").unwrap_or(38) - scale.min(0);
                let scale = scale.clamp(0, 38);
                DataType::Decimal128(u8::try_from(precision.clamp(scale.max(1), 38)).ok()?, i8::try_from(scale).ok()?)
            }
            (Some(Encoding::Date), _) => DataType::Date32,
            (Some(Encoding::Timestamp(_)), _) => DataType::Timestamp(TimeUnit::Microsecond, None),
            (Some(Encoding::Time(_)), _) => TEXT,
            (Some(Encoding::List(_)), _) => DataType::new_list(self.items.as_ref()?.data_type()?, true),
            _ if self.logical_name() == "ZonedTimestamp" => timestamptz(),
            (_, "int8" | "int16" | "int32" | "int64") => DataType::Int64,
            (_, "float" | "double") => DataType::Float64,
            (_, "boolean") => DataType::Boolean,
            (_, "string" | "bytes") => TEXT,
            _ => return None,
        })
    }
}

#[derive(Deserialize)]
struct ScaledValue {
    scale: i32,
    value: String,
}

impl Encoding {
    /// The JSON that stands for the value itself. `None` if the value is not spelled in this way, as NULL is not.
    pub fn decode(&self, json: &str) -> Option<String> {
        let quoted = |text: String| format!("\"{text}\"");
        Some(match self {
            Self::Decimal(scale) if json.starts_with('"') => {
                quoted(decimal(&serde_json::from_str::<String>(json).ok()?, *scale)?)
            }
            Self::Decimal(_) => return None,
            Self::VariableDecimal => {
                let ScaledValue { scale, value } = serde_json::from_str(json).ok()?;
                decimal(&value, scale)?
            }
            Self::Date => {
                let midnight = json.parse::<i64>().ok()?.checked_mul(86_400).and_then(DateTime::from_timestamp_secs);
                quoted(midnight.map_or_else(|| infinity(json), |time| time.date_naive().to_string()))
            }
            Self::Timestamp(unit) => {
                let count: i64 = json.parse().ok()?;
                let nanos = u32::try_from(count.rem_euclid(*unit) * (NANOS / unit)).ok()?;
                let time = DateTime::from_timestamp(count.div_euclid(*unit), nanos);
                let text =
                    time.map_or_else(|| infinity(json), |time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true));
                quoted(text.replace('Z', ""))
            }
            Self::Time(unit) => quoted(time_of_day(json.parse().ok()?, *unit)),
            Self::List(item) => {
                let mut items = Vec::new();
                for raw in serde_json::from_str::<Vec<&RawValue>>(json).ok()? {
                    items.push(item.decode(raw.get()).unwrap_or_else(|| raw.get().to_owned()));
                }
                format!("[{}]", items.join(","))
            }
        })
    }
}

/// Debezium has numbers beyond any calendar for PostgreSQL's `infinity`.
fn infinity(number: &str) -> String {
    if number.starts_with('-') { "-infinity" } else { "infinity" }.to_owned()
}

pub fn is_base64(text: &str) -> bool {
    !text.is_empty() && BASE64_STANDARD.decode(text).is_ok()
}

fn decimal(base64: &str, scale: i32) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(base64).ok()?;
    let mut wide = [if *bytes.first()? >= 0x80 { 0xff } else { 0 }; 32];
    wide[32_usize.checked_sub(bytes.len())?..].copy_from_slice(&bytes);
    let whole = i256::from_be_bytes(wide).to_string();
    let (sign, digits) = whole.split_at(usize::from(whole.starts_with('-')));
    let places = usize::try_from(scale.unsigned_abs()).ok().filter(|places| *places <= 1000)?;
    if scale <= 0 {
        return Some(if digits == "0" { whole.clone() } else { format!("{whole}{}", "0".repeat(places)) });
    }
    let padded = format!("{digits:0>width$}", width = places + 1);
    let (before, after) = padded.split_at(padded.len() - places);
    Some(format!("{sign}{before}.{after}"))
}

fn time_of_day(count: i64, unit: i64) -> String {
    let sign = if count < 0 { "-" } else { "" };
    let (count, unit) = (count.unsigned_abs(), unit.unsigned_abs());
    let seconds = count / unit;
    let fraction = format!(".{:09}", count % unit * (NANOS.unsigned_abs() / unit));
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
