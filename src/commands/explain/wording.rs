//! Values, lists and places, as the sentences of `explain` have them.

use serde_json::Value;

use super::DeliveredRow;
use crate::model::row_change::Row;
use crate::text::{excerpt, show_json, some_of};

pub fn show(value: &Value) -> String {
    excerpt(&show_json(value))
}

pub fn show_key(key: &Row) -> String {
    show_values(key, key.keys())
}

/// `city = Riga, tier = 2`
pub fn show_values<'a>(row: &Row, columns: impl IntoIterator<Item = &'a String>) -> String {
    let pair = |column: &String| Some(format!("{column} = {}", show(row.get(column)?)));
    some_of(&Vec::from_iter(columns.into_iter().filter_map(pair)))
}

/// Those of the columns in which two rows differ.
pub fn differing<'a>(one: &Row, other: &Row, columns: &'a [String]) -> Vec<&'a String> {
    let value = |row: &'_ Row, column: &String| row.get(column).cloned().unwrap_or_default();
    columns.iter().filter(|column| value(one, column) != value(other, column)).collect()
}

/// `city Oslo → Riga`
pub fn show_change(column: &str, old: &Value, new: &Value) -> String {
    format!("{column} {} → {}", show(old), show(new))
}

/// `a, b and c`
pub fn listed<T: AsRef<str>>(items: &[T]) -> String {
    match items {
        [first @ .., last] if (1..8).contains(&first.len()) => format!("{} and {}", some_of(first), last.as_ref()),
        _ => some_of(items),
    }
}

/// A comment of a template as the end of a sentence.
pub fn as_clause(sentence: &str) -> String {
    let mut letters = sentence.trim_end_matches('.').chars();
    letters.next().map(|first| first.to_lowercase().chain(letters).collect()).unwrap_or_default()
}

/// `lines 12 and 13`, for some rows of one file. `None` if they have no places.
pub fn show_places(rows: &[&DeliveredRow]) -> Option<String> {
    let numbers: Option<Vec<_>> = rows.iter().map(|row| Some(row.line.or(row.row)?.to_string())).collect();
    let unit = if rows.first()?.line.is_some() { "line" } else { "row" };
    Some(format!("{unit}{} {}", if rows.len() > 1 { "s" } else { "" }, listed(&numbers?)))
}
