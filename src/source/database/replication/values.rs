//! The log spells each value as text. This turns those into what a query through the driver gives for the same values.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, ListArray, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{cast, nullif};
use arrow::datatypes::{DataType, Field};

use crate::Result;
use crate::source::Expect;
use crate::source::database::postgres::type_name;
use crate::types::TEXT;
use crate::types::placeholder::Placeholder;

/// How one column's values are read.
#[derive(Clone)]
pub struct Reading {
    /// PostgreSQL's name of its type.
    pub type_name: String,
    /// The type in which the driver gives it.
    pub fetched_as: DataType,
}

/// Whether something can stand for an unchanged long value in this column. Only text, bytes and arrays are ever long.
pub fn has_placeholder(column: &Field, expect: &Expect) -> bool {
    let Some(item) = type_name(column).and_then(|name| name.strip_prefix('_')) else { return true };
    if expect.spec_for(column.name()).is_some_and(|spec| spec.pinned == Some(TEXT)) {
        return true;
    }
    match item {
        "bool" | "bytea" | "date" | "timestamp" | "timestamptz" => false,
        "int2" | "int4" | "int8" | "float4" | "float8" => {
            expect.placeholder.as_ref().is_some_and(Placeholder::has_numbers)
        }
        _ => true,
    }
}

impl Reading {
    /// The placeholder, as the log would spell it in this column. `None` if its type has none.
    pub fn placeholder(&self, text: &str) -> Option<String> {
        match &self.fetched_as {
            DataType::Binary => Some(format!("\\x{}", hex::encode(text))),
            DataType::List(item) if item.data_type().is_numeric() => {
                Some(format!("{{{}}}", text.bytes().map(|byte| byte.to_string()).collect::<Vec<_>>().join(",")))
            }
            DataType::List(item) if *item.data_type() == DataType::Utf8 => {
                Some(format!("{{\"{}\"}}", text.replace('\\', "\\\\").replace('"', "\\\"")))
            }
            DataType::Utf8 if !["numeric", "money"].contains(&self.type_name.as_str()) => Some(text.to_owned()),
            _ => None,
        }
    }

    /// A value that cannot be read becomes NULL.
    pub fn decode(&self, texts: &StringArray) -> Result<ArrayRef> {
        let DataType::List(item) = &self.fetched_as else {
            return plain_values(texts, &self.type_name, &self.fetched_as);
        };
        let item_type = self.type_name.strip_prefix('_').unwrap_or_default();
        let separator = if item_type == "box" { ';' } else { ',' };
        let lists: Vec<_> = texts.iter().map(|text| items_of(text?, separator)).collect();
        let spelled: StringArray = lists.iter().flatten().flatten().map(Option::as_deref).collect();
        // An array of these is fetched with the items as they are spelled.
        let item_type = if ["numeric", "money"].contains(&item_type) { "text" } else { item_type };
        let items = plain_values(&spelled, item_type, item.data_type())?;

        let offsets = OffsetBuffer::<i32>::from_lengths(lists.iter().map(|list| list.as_ref().map_or(0, Vec::len)));
        let has_lost_item =
            |ends: &[i32]| (ends[0]..ends[1]).any(|at| items.is_null(at as usize) != spelled.is_null(at as usize));
        let is_broken = offsets.windows(2).map(|ends| Some(has_lost_item(ends))).collect();
        let is_there: NullBuffer = lists.iter().map(Option::is_some).collect();
        Ok(nullif(&ListArray::try_new(item.clone(), offsets, items.clone(), Some(is_there))?, &is_broken)?)
    }
}

fn plain_values(texts: &StringArray, type_name: &str, fetched_as: &DataType) -> Result<ArrayRef> {
    match fetched_as {
        DataType::Binary => {
            Ok(Arc::new(texts.iter().map(|text| hex::decode(text?.strip_prefix("\\x")?).ok()).collect::<BinaryArray>()))
        }
        DataType::Utf8 if ["bool", "inet", "money", "numeric"].contains(&type_name) => {
            Ok(Arc::new(texts.iter().map(|text| Some(as_fetched(text?, type_name))).collect::<StringArray>()))
        }
        _ => Ok(cast(texts, fetched_as)?),
    }
}

/// A few types have another spelling in a cast, or in the driver.
fn as_fetched<'a>(text: &'a str, type_name: &str) -> Cow<'a, str> {
    let is_address = || text.parse::<std::net::IpAddr>().is_ok();
    match (type_name, text) {
        ("bool", "t") => "true".into(),
        ("bool", "f") => "false".into(),
        ("numeric", "NaN") => "nan".into(),
        ("numeric", "Infinity") => "inf".into(),
        ("numeric", "-Infinity") => "-inf".into(),
        ("inet", _) if is_address() => format!("{text}/{}", if text.contains(':') { 128 } else { 32 }).into(),
        ("money", _) if text.trim_start_matches('-').starts_with('$') => text.replace(['$', ','], "").into(),
        _ => text.into(),
    }
}

/// The items of an array such as `{1,NULL,"a \"b\""}`. `None` if it has several dimensions.
fn items_of(array: &str, separator: char) -> Option<Vec<Option<String>>> {
    // An array that does not count from 1 begins with its bounds.
    let inner = array[array.find('{')? + 1..].strip_suffix('}')?;
    let mut items = Vec::new();
    let mut letters = inner.chars().peekable();
    while letters.peek().is_some() {
        let is_quoted = letters.next_if_eq(&'"').is_some();
        let mut item = String::new();
        while let Some(letter) = letters.next() {
            match letter {
                '\\' => item.push(letters.next()?),
                '"' if is_quoted => {
                    letters.next();
                    break;
                }
                '{' if !is_quoted => return None,
                _ if letter == separator && !is_quoted => break,
                _ => item.push(letter),
            }
        }
        items.push((is_quoted || item != "NULL").then_some(item));
    }
    Some(items)
}

#[cfg(test)]
mod tests {
    use super::items_of;

    #[test]
    fn an_array_has_its_items_whatever_they_hold() {
        let items = items_of(r#"[0:4]={a,NULL,"NULL","","{b}, \"c\" \\"}"#, ',').unwrap();
        let expected = [Some("a"), None, Some("NULL"), Some(""), Some(r#"{b}, "c" \"#)];
        assert_eq!(items.iter().map(Option::as_deref).collect::<Vec<_>>(), expected);
        assert_eq!(items_of("{}", ','), Some(Vec::new()));
        assert_eq!(items_of("{{1},{2}}", ','), None);
    }
}
