//! The types that JSON values have, and their text for a column that is pinned to `string`.

use std::borrow::Cow;
use std::fmt;

use arrow::datatypes::{DataType, Field};
use indexmap::IndexMap;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::message::{Message, message};
use crate::source::intake::expect::too_many_members;
use crate::text::{excerpt, yaml_scalar};
use crate::types::MAX_COLUMNS;
use crate::types::parse::number::{Number, NumberStyle};
use crate::{Error, Result};

const MAX_DEPTH: usize = 32;

/// What the table wants of a member of the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Nothing,
    Text,
    /// Values that are not nested. One that is counts as text, so that it is a bad value of its row alone.
    Plain,
    Values,
}

/// What the values at one place have been so far.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Shape {
    #[default]
    Null,
    Boolean,
    Number {
        bigint: bool,
        double: bool,
        /// Each is a double as programs print one, perhaps with more digits than it needs.
        printed_double: bool,
        whole: u32,
        scale: u32,
    },
    Text,
    List(Box<Self>),
    Object(IndexMap<String, Self>),
}

/// An object's members, in order and with repeats.
pub struct Members<'a>(Vec<Member<'a>>);

pub type Member<'a> = (Cow<'a, str>, &'a RawValue);

/// A name is borrowed unless it has an escape.
#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Members<'a> {
    pub fn of(object: &'a str) -> Result<Vec<Member<'a>>> {
        let members: Self = serde_json::from_str(object).map_err(|_| {
            Error::source(message![Message::quote(object), " is not an object"])
                .with_help("each row must be a JSON object")
        })?;
        Ok(members.0)
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((Name(name), value)) = members.next_entry()? {
            self.0.push((name, value));
        }
        Ok(self)
    }
}

impl Shape {
    /// `columns` counts the plain parts of all shapes.
    fn add(&mut self, value: &str, depth: usize, columns: &mut usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if matches!(self, Self::Null) {
            *self = match value.as_bytes().first() {
                Some(b'{') => Self::Object(IndexMap::new()),
                Some(b'[') => Self::List(Box::default()),
                Some(b't' | b'f') => Self::Boolean,
                Some(b'"') => Self::Text,
                Some(b'n') | None => Self::Null,
                Some(_) => Self::Number { bigint: true, double: true, printed_double: true, whole: 0, scale: 0 },
            };
        }
        match (&mut *self, value.as_bytes().first()) {
            (_, Some(b'n') | None) | (Self::Boolean, Some(b't' | b'f')) => {}
            (Self::Object(shapes), Some(b'{')) => add_members(shapes, value, depth, columns, |_, _| Wanted::Values)?,
            (Self::List(item), Some(b'[')) => {
                for value in serde_json::from_str::<Vec<&RawValue>>(value).map_err(broken)? {
                    item.add(value.get(), depth + 1, columns)?;
                }
            }
            (Self::Object(_) | Self::List(_), _) | (_, Some(b'{' | b'[')) => {
                let fault = message![Message::quote(value), " is of another kind than the values before it"];
                return Err(Error::source(fault));
            }
            // Most numbers are whole ones that both a bigint and a double hold.
            (Self::Number { whole, .. }, Some(b'1'..=b'9'))
                if value.parse::<u64>().is_ok_and(|number| number < 1 << 53) =>
            {
                *whole = (*whole).max(value.len() as u32);
            }
            (Self::Number { bigint, double, printed_double, whole, scale }, Some(b'-' | b'0'..=b'9')) => {
                let number = Number::parse(value.as_bytes(), NumberStyle::POINT);
                let (before, after) = number.and_then(|number| number.width()).unwrap_or((u32::MAX, 0));
                *bigint &= value.parse::<i64>().is_ok();
                *double &=
                    number.is_some_and(|number| before.saturating_add(after) <= 15 || number.exact_double().is_some());
                *printed_double &= *double || number.is_some_and(|number| number.printed_double().is_some());
                (*whole, *scale) = (before.max(*whole), after.max(*scale));
            }
            _ => *self = Self::Text,
        }
        Ok(())
    }

    /// `settled` is the type that the table or a pin has for these values.
    pub fn data_type(&self, settled: Option<&DataType>) -> DataType {
        let prefers_decimal = matches!(settled, Some(DataType::Decimal128(..)));
        match self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Number { bigint: true, .. } => DataType::Int64,
            Self::Number { printed_double: true, .. } if settled == Some(&DataType::Float64) => DataType::Float64,
            Self::Number { double, whole, scale, .. } => {
                let fits_decimal = whole.saturating_add(*scale) <= 38;
                match i8::try_from(*scale) {
                    Ok(scale) if fits_decimal && (prefers_decimal || !double) => DataType::Decimal128(38, scale),
                    _ if *double => DataType::Float64,
                    _ => DataType::Utf8,
                }
            }
            Self::Text => DataType::Utf8,
            Self::List(item) => {
                let settled = if let Some(DataType::List(item)) = settled { Some(item.data_type()) } else { None };
                DataType::new_list(item.data_type(settled), true)
            }
            Self::Object(members) => {
                let settled = |name: &str| match settled {
                    Some(DataType::Struct(fields)) => Some(fields.find(name)?.1.data_type()),
                    _ => None,
                };
                let field = |(name, shape): (&String, &Self)| Field::new(name, shape.data_type(settled(name)), true);
                DataType::Struct(members.iter().map(field).collect())
            }
        }
    }
}

/// `wanted` is asked for each member, by its place in the object and its name.
pub fn add_members(
    shapes: &mut IndexMap<String, Shape>,
    object: &str,
    depth: usize,
    columns: &mut usize,
    mut wanted: impl FnMut(usize, &str) -> Wanted,
) -> Result<()> {
    let members = Members::of(object)?;
    let mut seen = vec![false; shapes.len() + members.len()];
    for (at, (name, value)) in members.into_iter().enumerate() {
        // As a rule each row has its members in the same order.
        let place = match shapes.get_index(at) {
            Some((usual, _)) if *usual == name => at,
            _ => match shapes.get_index_of(name.as_ref()) {
                Some(place) => place,
                None => {
                    // The first member of a nested object takes the object's own place in the count.
                    *columns += usize::from(depth == 0 || !shapes.is_empty());
                    if *columns > MAX_COLUMNS {
                        return Err(too_many_members());
                    }
                    shapes.insert_full(name.to_string(), Shape::Null).0
                }
            },
        };
        if std::mem::replace(&mut seen[place], true) {
            let fault = format!("an object has `{}` twice", excerpt(&name));
            return Err(Error::source(fault).with_help("correct the extract"));
        }
        let shape = &mut shapes[place];
        let located = |error: Error| {
            match depth {
            0 => error.at(format!("column {}", excerpt(&name))).or_help(format!(
                "a column holds objects, lists or plain values, not a mix; correct the extract, or keep its JSON text with `columns: {{ {}: string }}`",
                yaml_scalar(&name)
            )),
            _ => error.at(excerpt(&name)),
        }
        };
        match wanted(at, &name) {
            Wanted::Nothing => {}
            Wanted::Text if value.get() == "null" => {}
            Wanted::Text => *shape = Shape::Text,
            Wanted::Plain if value.get().starts_with(['{', '[']) => *shape = Shape::Text,
            Wanted::Plain | Wanted::Values => shape.add(value.get(), depth + 1, columns).map_err(located)?,
        }
    }
    Ok(())
}

fn broken(cause: serde_json::Error) -> Error {
    Error::source(Message::value(cause.to_string()))
}

fn too_deep() -> Error {
    Error::source(format!("it is nested deeper than {MAX_DEPTH} levels")).with_help("exclude the column")
}

/// The row in which the objects and arrays of some members are strings of their JSON text.
pub fn with_nested_as_text(row: &str, is_text: impl Fn(&str) -> bool) -> Result<String> {
    let mut members = Vec::new();
    for (name, value) in serde_json::from_str::<Members<'_>>(row).map_err(broken)?.0 {
        let mut value = value.get().to_owned();
        if value.starts_with(['{', '[']) && is_text(&name) {
            value = Value::from(compact(&value, 1).map_err(|error| error.at(excerpt(&name)))?).to_string();
        }
        members.push(format!("{}:{value}", Value::from(name)));
    }
    Ok(format!("{{{}}}", members.join(",")))
}

/// One spelling for a value, so that a change of layout is no change. Numbers keep their digits.
fn compact(value: &str, depth: usize) -> Result<String> {
    let mut parts = Vec::new();
    match value.as_bytes().first() {
        _ if depth > MAX_DEPTH => Err(too_deep()),
        Some(b'{') => {
            let Members(mut members) = serde_json::from_str(value).map_err(broken)?;
            members.sort_by(|one, other| one.0.cmp(&other.0));
            for (name, member) in members {
                parts.push(format!("{}:{}", Value::from(name), compact(member.get(), depth + 1)?));
            }
            Ok(format!("{{{}}}", parts.join(",")))
        }
        Some(b'[') => {
            for item in serde_json::from_str::<Vec<&RawValue>>(value).map_err(broken)? {
                parts.push(compact(item.get(), depth + 1)?);
            }
            Ok(format!("[{}]", parts.join(",")))
        }
        Some(b'"') => Ok(serde_json::from_str::<Value>(value).map_err(broken)?.to_string()),
        _ => Ok(value.to_owned()),
    }
}
