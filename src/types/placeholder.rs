//! The text that stands for "as before", in the spellings that it has in columns of each type.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::show_value;

/// What Debezium sends for a long value that PostgreSQL has left out of its log.
const DEBEZIUM: &str = "__debezium_unavailable_value";

/// What it sends in an array of UUIDs. That is the name-based UUID of the text.
const DEBEZIUM_UUID: &str = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";

/// What stands for such a value where pipetree reads that log itself. A source's rows may really have Debezium's.
pub const OF_THE_LOG: &str = "__pipetree_as_before_5f0c3e9a71d24b68";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Placeholder {
    /// In a column of text. The first is the text itself and the shortest, and the others are how JSON has it for bytes, a map and a list.
    texts: Vec<String>,
    /// The items of a list, with commas between them.
    lists: Vec<String>,
}

impl Placeholder {
    /// Without a text it is Debezium's.
    pub fn new(text: Option<&str>) -> Self {
        let text = text.unwrap_or(DEBEZIUM);
        let mut own = Self { texts: vec![text.to_owned()], lists: vec![text.to_owned()] };
        if own.has_numbers() {
            let bytes: Vec<_> = text.bytes().map(|byte| byte.to_string()).collect();
            // In a list of floating-point numbers, each byte is shown with a fraction.
            own.lists.extend([bytes.join(","), bytes.join(".0,") + ".0"]);
            own.texts.extend([
                BASE64_STANDARD.encode(text),
                json!({ text: text }).to_string(),
                json!([text]).to_string(),
                json!(text.as_bytes()).to_string(),
            ]);
        }
        if text == DEBEZIUM {
            own.lists.push(DEBEZIUM_UUID.to_owned());
            own.texts.push(json!([DEBEZIUM_UUID]).to_string());
        }
        own
    }

    pub fn text(&self) -> &str {
        &self.texts[0]
    }

    /// Whether a list of numbers can have it, as the numbers of its bytes.
    pub fn has_numbers(&self) -> bool {
        [DEBEZIUM, OF_THE_LOG].contains(&self.text())
    }

    /// Those that a column of this type can have. For a list, each is its items with commas between them.
    pub fn spellings(&self, data_type: &DataType) -> Vec<String> {
        match data_type {
            DataType::List(_) => self.lists.clone(),
            DataType::Binary | DataType::BinaryView => self.texts[..1].to_vec(),
            _ => self.texts.clone(),
        }
    }

    /// Whether it is this JSON value.
    pub fn is_json(&self, json: &str) -> bool {
        let text = serde_json::from_str::<String>(json);
        self.texts.iter().any(|spelling| spelling == text.as_deref().unwrap_or(json))
    }

    pub fn is_in(&self, values: &ArrayRef) -> bool {
        // Almost no text has the length of a spelling, and that is known without looking at the text.
        let lengths: Vec<_> = self.texts.iter().map(String::len).collect();
        let shortest = self.text().len();
        let is_it =
            |(row, length): (usize, usize)| length >= shortest && lengths.contains(&length) && self.is_at(values, row);
        match values.data_type() {
            DataType::Utf8View => {
                values.as_string_view().lengths().map(|length| length as usize).enumerate().any(is_it)
            }
            DataType::Utf8 => values.as_string::<i32>().offsets().lengths().enumerate().any(is_it),
            DataType::Binary | DataType::BinaryView | DataType::List(_) => {
                (0..values.len()).any(|row| self.is_at(values, row))
            }
            _ => false,
        }
    }

    pub fn is_at(&self, values: &ArrayRef, row: usize) -> bool {
        let is_spelling = |text: &str| self.texts.iter().any(|spelling| spelling == text);
        match values.data_type() {
            _ if values.is_null(row) => false,
            DataType::Utf8View => is_spelling(values.as_string_view().value(row)),
            DataType::Utf8 => is_spelling(values.as_string::<i32>().value(row)),
            DataType::Binary => values.as_binary::<i32>().value(row) == self.text().as_bytes(),
            DataType::BinaryView => values.as_binary_view().value(row) == self.text().as_bytes(),
            DataType::List(item) if !item.data_type().is_nested() => {
                let list = values.as_list::<i32>();
                if ![1, self.text().len()].contains(&usize::try_from(list.value_length(row)).unwrap_or(0)) {
                    return false;
                }
                let items = list.value(row);
                let shown: Option<Vec<_>> = (0..items.len()).map(|at| show_value(&items, at)).collect();
                shown.is_some_and(|shown| self.lists.contains(&shown.join(",")))
            }
            _ => false,
        }
    }
}
