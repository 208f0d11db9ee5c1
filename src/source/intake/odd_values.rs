//! Notes on a first load's text columns that would be numbers or dates but for a few values.
//!
//! One `n/a` in a million amounts makes the column text for good, and nobody notices until a sum fails.

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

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
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct OddValues(Vec<[Tally; 2]>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Tally {
    all: usize,
    odd: usize,
    examples: Vec<String>,
    is_ruled_out: bool,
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
            if self.odd > most || self.is_ruled_out {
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
    /// Those of a slice of the extract, in the columns whose values decide their type.
    pub fn of_new_columns(columns: &[Column], rows: &Staged, expect: &Expect) -> Result<Self> {
        let mut all = Self::default();
        all.add(columns, rows, expect)?;
        Ok(all)
    }

    /// Takes in another slice.
    pub fn add(&mut self, columns: &[Column], rows: &Staged, expect: &Expect) -> Result<()> {
        self.0.resize_with(columns.len(), Default::default);
        for (at, column) in columns.iter().enumerate() {
            if column.data_type == TEXT && expect.is_guessed_anew(&column.name) {
                for (tally, (_, fits)) in self.0[at].iter_mut().zip(KINDS) {
                    tally.add(rows, at, fits, MOST)?;
                }
            }
        }
        Ok(())
    }

    /// A start for the next slice, which is not looked at in the columns that have too many odd values already.
    pub fn without_counts(&self) -> Self {
        let anew = |tally: &Tally| Tally { is_ruled_out: tally.is_ruled_out || tally.odd > MOST, ..Tally::default() };
        Self(self.0.iter().map(|tallies| tallies.each_ref().map(anew)).collect())
    }

    /// Takes in those of a later slice.
    pub fn merge(&mut self, later: Self) {
        self.0.resize_with(self.0.len().max(later.0.len()), Default::default);
        for (own, later) in self.0.iter_mut().flatten().zip(later.0.into_iter().flatten()) {
            own.all += later.all;
            own.odd += later.odd;
            for example in later.examples {
                if own.examples.len() < NAMED && !own.examples.contains(&example) {
                    own.examples.push(example);
                }
            }
        }
    }
}

pub fn notes(extract: &Extract, expect: &Expect) -> Result<Vec<Note>> {
    let most = MOST.min(extract.readable_rows() / ONE_IN);
    let mut notes = Vec::new();
    for (at, column) in extract.delivered.columns.iter().enumerate() {
        if column.data_type != TEXT || !expect.is_guessed_anew(&column.name) {
            continue;
        }
        let of_tasks = extract.elsewhere.as_ref().map(|elsewhere| &elsewhere.odd_values);
        let of_slices =
            of_tasks.or(extract.sifted.as_ref().map(|sifted| &sifted.odd_values)).and_then(|odd| odd.0.get(at));
        for (mut tally, (kind, fits)) in of_slices.cloned().unwrap_or_default().into_iter().zip(KINDS) {
            tally.add(&extract.rows, at, fits, most)?;
            let Tally { all, odd, examples, .. } = tally;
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
