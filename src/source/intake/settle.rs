//! The type that a table's column gets from a source that brings its own types, and the error for a value that does not fit it.

use arrow::datatypes::DataType;

use super::expect::ColumnSpec;
use crate::config::SchemaPolicy;
use crate::message::{Message, message};
use crate::text::excerpt;
use crate::types::parse::date::DateStyle;
use crate::types::parts::{self, filled};
use crate::types::{self, Column, Misfit, type_name};
use crate::{Error, Result};

pub const HELP_ON_EPOCHS: &str =
    "check the unit in `timestamp_format`; for times without an offset, pin the column to timestamp";

/// A nested type can take a page to spell.
fn short_name(data_type: &DataType) -> String {
    excerpt(&type_name(data_type))
}

pub fn misfit_error(spec: &ColumnSpec, from: &DataType, to: &DataType, misfit: &Misfit) -> Error {
    let help = match (from, to) {
        _ if spec.epoch.is_some() => HELP_ON_EPOCHS.to_owned(),
        _ if spec.pinned.is_some() => "correct the value, or pin a type that holds it under `columns:`".to_owned(),
        (_, DataType::Timestamp(_, None) | DataType::Date32) if has_zone(&misfit.value) && !from.is_temporal() => {
            spec.help_on_zone()
        }
        (DataType::Timestamp(..), DataType::Timestamp(..)) => {
            format!("to drop the digits past the microsecond, pin it: {}", spec.pin(&type_name(to)))
        }
        (DataType::Decimal256(..), DataType::Decimal128(..)) | (DataType::Utf8, DataType::Decimal128(38, _)) => {
            format!(
                "a table's decimals have 38 digits; pin a scale that holds it, such as {}, or string",
                spec.pin("\"decimal(38,6)\"")
            )
        }
        _ if spec.is_sequence => {
            let wider = if to.is_temporal() { "timestamp" } else { "\"decimal(38,6)\"" };
            format!("correct the value, or pin a type that holds it and keeps its order, such as {}", spec.pin(wider))
        }
        _ => format!(
            "pin a type that holds it, such as {}; only `schema_policy: evolve` widens by itself",
            spec.pin("string")
        ),
    };
    let problem = match &misfit.path[..] {
        [] => format!(" does not fit {} exactly", short_name(to)),
        path => format!(" does not fit the type of {}{} exactly", spec.name, excerpt(&parts::show(path))),
    };
    Error::schema(message![Message::quote(&misfit.value), problem]).with_help(help)
}

pub fn has_zone(text: &str) -> bool {
    DateStyle::default().parse(text.trim().as_bytes()).is_some_and(|moment| moment.zoned)
}

/// The type that the table's column gets, from the types that the files deliver.
pub fn settle<'a>(
    spec: &ColumnSpec,
    delivered: impl IntoIterator<Item = (&'a str, &'a DataType)>,
    policy: SchemaPolicy,
) -> Result<Column> {
    if let Some(pinned) = &spec.pinned {
        return Ok(Column::new(&spec.name, pinned.clone()));
    }
    let mut settled = spec.stored.clone();
    let mut undecided_parts = spec.undecided_parts.clone();
    for (file, data_type) in delivered {
        let data_type = parts::without_empty_objects(data_type);
        // The text of a sequence is read as the numbers or the times that the table has.
        let is_spelled_out =
            spec.is_sequence && spec.stored.is_some() && types::plain_type(&data_type) == Some(types::TEXT);
        if data_type.is_null() || is_spelled_out {
            continue;
        }
        let wrong = |path: &[String], message: String, help: String| {
            let place = format!("{file}: column {}{}", spec.name, excerpt(&parts::show(path)));
            Error::schema(message).with_help(help).at(place)
        };
        let plain_type = |data_type: &DataType| {
            types::plain_type(data_type).ok_or_else(|| {
                let help = format!("exclude the column, or pin it: {}", spec.pin("string"));
                wrong(&[], format!("Delta has no type for {}", excerpt(&data_type.to_string())), help)
            })
        };

        // Each side takes the other's type for the parts in which it has had no value.
        let known = settled.as_ref().map(|settled| parts::reopened(settled, &undecided_parts));
        let own = filled(&data_type, known.as_ref());
        let before = known.map(|known| filled(&known, Some(&data_type)));
        undecided_parts.clear();
        for side in before.iter().chain([&own]) {
            parts::add_undecided(side, &mut undecided_parts);
        }
        let plain = plain_type(&own)?;
        let before = before.as_ref().map(plain_type).transpose()?;

        let joined = before.as_ref().and_then(|before| types::common_type(before, &plain));
        if let Some((one, other)) = types::clashing_members(joined.as_ref().unwrap_or(&plain)) {
            let (one, other) = (excerpt(one), excerpt(other));
            let message = format!("it has the members `{one}` and `{other}`, which a table cannot tell apart");
            return Err(wrong(&[], message, "have them delivered in one spelling, or exclude the column".into()));
        }
        let Some(before) = before else {
            settled = Some(plain);
            continue;
        };
        let (path, here, was) = parts::clash(&plain, &before);
        let change = format!("it is a {} here, and was a {}", short_name(here), short_name(was));
        let Some(common) = joined else {
            let help = match (&before, &plain) {
                (DataType::Timestamp(_, None) | DataType::Date32, DataType::Timestamp(_, Some(_))) => {
                    spec.help_on_zone()
                }
                (DataType::Timestamp(_, Some(_)), DataType::Timestamp(_, None)) => {
                    format!("its times have lost their zone; if they are in UTC, pin it: {}", spec.pin("timestamptz"))
                }
                _ => format!("correct the extract, or pin one type for both, such as {}", spec.pin("string")),
            };
            return Err(wrong(&path, change, help));
        };
        settled = Some(match policy {
            _ if spec.stored.is_none() || common == before => common,
            SchemaPolicy::Fail => {
                let help = "accept it with `schema_policy: evolve`".into();
                return Err(wrong(&[], format!("{change}; schema_policy is fail"), help));
            }
            SchemaPolicy::Evolve if !(spec.is_key && common.is_floating()) => common,
            _ => before,
        });
    }
    Ok(match settled {
        Some(data_type) => Column { undecided_parts, ..Column::new(&spec.name, data_type) },
        None => Column::undecided(&spec.name),
    })
}
