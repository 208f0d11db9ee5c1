//! Notes on a first load's text columns that would be numbers or dates but for a few values.
//!
//! One `n/a` in a million amounts makes the column text for good, and nobody notices until a sum fails.

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;

use crate::Result;
use crate::engine::Staged;
use crate::message::{Message, message};
use crate::model::{Note, Warning};
use crate::source::csv::is_null_word;
use crate::source::{Expect, Extract};
use crate::text::excerpt;
use crate::types::parse::date::{DayOrder, parse_iso, parse_spelled};
use crate::types::parse::number::{Number, NumberStyle};
use crate::types::{Column, TEXT};

/// A column gets a note if at most one in this many of its values is odd.
const ONE_IN: usize = 100;
const NAMED: usize = 3;
/// So many are no slip, however many rows there are. The search ends there.
const MOST: usize = 100_000;

const KINDS: [(&str, Test); 2] = [("numbers", is_number), ("dates", is_date)];

type Test = fn(&[u8]) -> bool;

/// What the text columns of an extract have had so far. There is a tally for each column and kind.
#[derive(Debug, Clone, Default)]
pub struct OddValues(Vec<[Tally; 2]>);

#[derive(Debug, Clone, Default)]
struct Tally {
    all: usize,
    odd: usize,
    examples: Vec<String>,
}

fn is_number(text: &[u8]) -> bool {
    let comma = NumberStyle { decimal: ',', thousands: None };
    [NumberStyle::POINT, comma].into_iter().any(|style| Number::parse(text, style).is_some())
}

fn is_date(text: &[u8]) -> bool {
    let orders = [DayOrder::DayFirst, DayOrder::MonthFirst];
    parse_iso(text).is_some() || orders.into_iter().any(|order| parse_spelled(text, Some(order)).is_some())
}

impl Tally {
    /// It stops once more than `most` are odd.
    fn add(&mut self, rows: &Staged, column: usize, fits: Test, most: usize) -> Result<()> {
        for values in rows.column(column) {
            if self.odd > most {
                break;
            }
            let values = cast(&values?, &DataType::Utf8)?;
            for value in values.as_string::<i32>().iter().flatten().map(str::trim) {
                if value.is_empty() || is_null_word(value.as_bytes()) {
                    continue;
                }
                self.all += 1;
                if fits(value.as_bytes()) {
                    continue;
                }
                self.odd += 1;
                if self.examples.len() < NAMED && !self.examples.contains(&excerpt(value)) {
                    self.examples.push(excerpt(value));
                }
            }
        }
        Ok(())
    }
}

impl OddValues {
    /// Takes in a slice of the extract.
    pub fn add(&mut self, columns: &[Column], rows: &Staged) -> Result<()> {
        self.0.resize_with(columns.len(), Default::default);
        for (at, _) in columns.iter().enumerate().filter(|(_, column)| column.data_type == TEXT) {
            for (tally, (_, fits)) in self.0[at].iter_mut().zip(KINDS) {
                tally.add(rows, at, fits, MOST)?;
            }
        }
        Ok(())
    }
}

pub fn notes(extract: &Extract, expect: &Expect) -> Result<Vec<Note>> {
    let most = MOST.min(extract.readable_rows() / ONE_IN);
    let mut notes = Vec::new();
    for (at, column) in extract.delivered.columns.iter().enumerate() {
        if column.data_type != TEXT || !expect.is_guessed_anew(&column.name) {
            continue;
        }
        let of_slices = extract.sifted.as_ref().and_then(|sifted| sifted.odd_values.0.get(at));
        for (mut tally, (kind, fits)) in of_slices.cloned().unwrap_or_default().into_iter().zip(KINDS) {
            tally.add(&extract.rows, at, fits, most)?;
            let Tally { all, odd, examples } = tally;
            if odd == 0 || odd > most || odd * ONE_IN > all {
                continue;
            }
            let mut said =
                Message::from(format!("{} is kept as text, as {odd} of its values are not {kind}", column.name));
            for (at, example) in examples.iter().enumerate() {
                said = message![said, if at == 0 { ": " } else { ", " }, Message::quote(example)];
            }
            let advice = "; if they are faults, pin its type under `columns`, set `on_bad_row: quarantine`, and load it anew with --init";
            notes.push(Note::warning(Warning::Reading, message![said, advice]));
        }
    }
    Ok(notes)
}
