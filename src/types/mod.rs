//! The column types that tables have, and their names.
//!
//! In memory a type is an Arrow type in one fixed spelling, so that equal types compare equal: [`TEXT`] for strings,
//! microseconds for timestamps, and nullable fields throughout.

mod convert;
pub mod members;
mod normalize;
pub mod parse;
pub mod parts;
pub mod placeholder;
pub mod sent_value;
mod validate;
mod widen;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use datafusion::scalar::ScalarValue;
use serde::{Deserialize, Serialize};

pub use convert::{Misfit, Strictness, convert, convert_epochs, show_value};
pub use normalize::{is_map, normalize};
pub use validate::validate;
pub use widen::common_type;

use crate::clock::Time;
use crate::text::{fold, same_name};

/// A string column. Views are cheaper than `Utf8` to copy through joins, and have no 2 GiB limit.
pub const TEXT: DataType = DataType::Utf8View;

/// A time without a zone.
pub const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

/// The most columns that an extract may have, with each plain part of a nested one counting as one.
pub const MAX_COLUMNS: usize = 2000;

/// The type names that `columns:` takes.
pub const TYPE_NAMES: &str = "string, bigint, int, double, decimal(10,2), boolean, date, timestamp, timestamptz";

/// An instant, kept in UTC.
pub fn timestamptz() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

/// A time as a value of that type.
pub fn time_value(time: Option<Time>) -> ScalarValue {
    ScalarValue::TimestampMicrosecond(time.map(|time| time.timestamp_micros()), Some("UTC".into()))
}

/// A named and typed column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub data_type: DataType,
    /// No value has come yet. The column is a string until its first values decide.
    pub undecided: bool,
    /// The same for the parts of a nested column.
    pub undecided_parts: Vec<parts::Path>,
}

impl Column {
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type, undecided: false, undecided_parts: Vec::new() }
    }

    pub fn undecided(name: impl Into<String>) -> Self {
        Self { undecided: true, ..Self::new(name, TEXT) }
    }
}

/// Finds a column by name, in any letter case.
pub fn find<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
    columns.iter().find(|c| c.name == name).or_else(|| columns.iter().find(|c| same_name(&c.name, name)))
}

/// The place among `others` of the member that is the same as `field`, which is one of `own`.
///
/// That is the one of its name. Letter case and surrounding spaces are passed over only if that leaves no doubt.
pub fn partner(field: &Field, own: &Fields, others: &Fields) -> Option<usize> {
    if let Some((place, _)) = others.find(field.name()) {
        return Some(place);
    }
    let name = fold(field.name());
    let alike = |fields: &Fields| (0..fields.len()).filter(|&at| fold(fields[at].name()) == name).collect::<Vec<_>>();
    match alike(others)[..] {
        [place] if alike(own).len() == 1 => Some(place),
        _ => None,
    }
}

/// Two members of one struct inside the type whose names differ only by letter case, which Delta does not allow.
pub fn clashing_members(data_type: &DataType) -> Option<(&str, &str)> {
    match data_type {
        DataType::List(item) | DataType::Map(item, _) => clashing_members(item.data_type()),
        DataType::Struct(fields) => {
            let mut seen = std::collections::HashMap::new();
            fields.iter().find_map(|field| match seen.insert(field.name().to_lowercase(), field.name().as_str()) {
                Some(first) => Some((first, field.name().as_str())),
                None => clashing_members(field.data_type()),
            })
        }
        _ => None,
    }
}

/// How many plain parts a type has. Each is a column in a Parquet file, and in memory.
pub fn leaf_count(data_type: &DataType) -> usize {
    match data_type {
        DataType::List(item) | DataType::Map(item, _) => leaf_count(item.data_type()),
        DataType::Struct(fields) => fields.iter().map(|field| leaf_count(field.data_type())).sum(),
        _ => 1,
    }
}

pub fn names(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| column.name.clone()).collect()
}

pub fn schema_of(columns: &[Column]) -> SchemaRef {
    Arc::new(Schema::new(columns.iter().map(|c| Field::new(&c.name, c.data_type.clone(), true)).collect::<Fields>()))
}

pub fn columns_of(schema: &Schema) -> Vec<Column> {
    schema.fields().iter().map(|field| Column::new(field.name(), field.data_type().clone())).collect()
}

/// Reads a type as `columns:` spells it.
pub fn parse_type(text: &str) -> Option<DataType> {
    let text = text.to_lowercase().replace(' ', "");
    Some(match text.as_str() {
        "string" => TEXT,
        "bigint" => DataType::Int64,
        "int" => DataType::Int32,
        "smallint" => DataType::Int16,
        "tinyint" => DataType::Int8,
        "double" => DataType::Float64,
        "float" => DataType::Float32,
        "boolean" => DataType::Boolean,
        "date" => DataType::Date32,
        "timestamp" => TIMESTAMP,
        "timestamptz" => timestamptz(),
        _ => {
            let digits = text.strip_prefix("decimal(")?.strip_suffix(')')?;
            let (precision, scale) = digits.split_once(',').unwrap_or((digits, "0"));
            let (precision, scale) = (precision.parse::<u8>().ok()?, scale.parse::<u8>().ok()?);
            if !(1..=38).contains(&precision) || scale > precision {
                return None;
            }
            DataType::Decimal128(precision, scale.cast_signed())
        }
    })
}

/// A type as the config and the messages spell it.
pub fn type_name(data_type: &DataType) -> String {
    let list =
        |fields: &Fields, show: fn(&Field) -> String| fields.iter().map(|f| show(f)).collect::<Vec<_>>().join(", ");
    match data_type {
        DataType::Utf8 | DataType::Utf8View | DataType::LargeUtf8 => "string".into(),
        DataType::Int64 => "bigint".into(),
        DataType::Int32 => "int".into(),
        DataType::Int16 => "smallint".into(),
        DataType::Int8 => "tinyint".into(),
        DataType::Float64 => "double".into(),
        DataType::Float32 => "float".into(),
        DataType::Date32 => "date".into(),
        DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        DataType::Timestamp(_, None) => "timestamp".into(),
        DataType::Timestamp(_, Some(_)) => "timestamptz".into(),
        DataType::List(item) => format!("list<{}>", type_name(item.data_type())),
        DataType::Struct(fields) => {
            format!("struct<{}>", list(fields, |f| format!("{}: {}", f.name(), type_name(f.data_type()))))
        }
        DataType::Map(entries, _) => match entries.data_type() {
            DataType::Struct(pair) => format!("map<{}>", list(pair, |f| type_name(f.data_type()))),
            other => type_name(other),
        },
        other => other.to_string().to_lowercase(),
    }
}

/// A type as it is written under `columns:`. A nested column can be pinned only as its JSON text.
pub fn pin_name(data_type: &DataType) -> String {
    match type_name(data_type) {
        name if parse_type(&name).is_none() => "string".into(),
        name if name.contains(',') => format!("\"{name}\""),
        name => name,
    }
}

/// The table type that holds values of any Arrow type, if Delta has one.
pub fn plain_type(data_type: &DataType) -> Option<DataType> {
    nested_type(data_type).map(|plain| if plain == DataType::Utf8 { TEXT } else { plain })
}

fn nested_type(data_type: &DataType) -> Option<DataType> {
    use DataType::*;
    let field =
        |name: &str, of: &Field, nullable| Some(Arc::new(Field::new(name, nested_type(of.data_type())?, nullable)));
    Some(match data_type {
        Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Date32 => data_type.clone(),
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Null | Utf8 | LargeUtf8 | Utf8View | Time32(_) | Time64(_) => Utf8,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        Date64 => Date32,
        Timestamp(_, None) => TIMESTAMP,
        Timestamp(_, Some(_)) => timestamptz(),
        // Keeping such a scale, as that of BigQuery's BIGNUMERIC, would leave hardly a digit before the point.
        Decimal256(39.., 31..) => Decimal128(38, 18),
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) if (0..=38).contains(s) => {
            Decimal128((*p).min(38), *s)
        }
        Dictionary(_, values) => nested_type(values)?,
        RunEndEncoded(_, values) => nested_type(values.data_type())?,
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            List(field("element", item, true)?)
        }
        Struct(fields) if !fields.is_empty() => {
            Struct(fields.iter().map(|f| field(f.name(), f, true)).collect::<Option<Fields>>()?)
        }
        Map(entries, _) => match entries.data_type() {
            Struct(pair) if pair.len() == 2 => {
                let pair = [field("key", &pair[0], false)?, field("value", &pair[1], true)?];
                Map(Arc::new(Field::new("key_value", Struct(pair.into()), false)), false)
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// Whether the type, or one inside it, passes the test.
pub fn holds(data_type: &DataType, test: &impl Fn(&DataType) -> bool) -> bool {
    test(data_type)
        || match data_type {
            DataType::List(item) | DataType::Map(item, _) => holds(item.data_type(), test),
            DataType::Struct(fields) => fields.iter().any(|field| holds(field.data_type(), test)),
            _ => false,
        }
}

/// A batch that has its number of rows even if it has no columns.
pub fn batch_of(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> crate::Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}
