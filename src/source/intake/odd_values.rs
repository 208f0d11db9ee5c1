//! Notes on a first load's text columns that would be numbers or dates but for a few values.
//!
//! One `n/a` in a million amounts makes the column text for good, and nobody notices until a sum fails.

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;

use crate::Result;
use crate::message::{Message, message};
use crate::model::{Note, Warning};
use crate::source::csv::is_null_word;
use crate::source::{Expect, Extract};
use crate::text::excerpt;
use crate::types::TEXT;
use crate::types::parse::date::{DayOrder, parse_iso, parse_spelled};
use crate::types::parse::number::{Number, NumberStyle};

/// A column gets a note if at most one in this many of its values is odd.
const ONE_IN: usize = 100;
const NAMED: usize = 3;

fn is_number(text: &[u8]) -> bool {
    let comma = NumberStyle { decimal: ',', thousands: None };
    [NumberStyle::POINT, comma].into_iter().any(|style| Number::parse(text, style).is_some())
}

fn is_date(text: &[u8]) -> bool {
    let orders = [DayOrder::DayFirst, DayOrder::MonthFirst];
    parse_iso(text).is_some() || orders.into_iter().any(|order| parse_spelled(text, Some(order)).is_some())
}

pub fn notes(extract: &Extract, expect: &Expect) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    for (at, column) in extract.delivered.columns.iter().enumerate() {
        if column.data_type != TEXT || !expect.is_guessed_anew(&column.name) {
            continue;
        }
        for (kind, fits) in [("numbers", is_number as fn(&[u8]) -> bool), ("dates", is_date)] {
            if let Some((count, examples)) = odd_values(extract, at, fits)? {
                let mut said =
                    Message::from(format!("{} is kept as text, as {count} of its values are not {kind}", column.name));
                for (at, example) in examples.iter().enumerate() {
                    said = message![said, if at == 0 { ": " } else { ", " }, Message::quote(example)];
                }
                let advice = "; if they are faults, pin its type under `columns`, set `on_bad_row: quarantine`, and load it anew with --init";
                notes.push(Note::warning(Warning::Reading, message![said, advice]));
            }
        }
    }
    Ok(notes)
}

/// How many values do not fit, and the first few. `None` unless they are a few among many.
fn odd_values(extract: &Extract, column: usize, fits: fn(&[u8]) -> bool) -> Result<Option<(usize, Vec<String>)>> {
    let mut all = 0;
    let mut odd = 0;
    let mut examples = Vec::new();
    for values in extract.rows.column(column) {
        let values = cast(&values?, &DataType::Utf8)?;
        for value in values.as_string::<i32>().iter().flatten().map(str::trim) {
            if value.is_empty() || is_null_word(value.as_bytes()) {
                continue;
            }
            all += 1;
            if fits(value.as_bytes()) {
                continue;
            }
            odd += 1;
            if examples.len() < NAMED && !examples.contains(&excerpt(value)) {
                examples.push(excerpt(value));
            }
        }
        if odd * ONE_IN > extract.rows.rows() {
            return Ok(None);
        }
    }
    Ok((odd > 0 && odd * ONE_IN <= all).then_some((odd, examples)))
}
