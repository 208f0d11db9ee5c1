//! What the threads of one pass find besides rows, gathered chunk by chunk.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::decide::CsvContext;
use super::evidence::{Evidence, Witness};
use super::fields::{Fields, FileShape};
use super::fitting::{SHORTENED, shortened_help};
use crate::Result;
use crate::source::Shortened;
use crate::source::intake::tail::{self, Line};
use crate::types::parse::number::is_spreadsheet_exponent;

/// This many values in exponent form are held against the stored rows. A spreadsheet shortens all codes of a column.
const MAX_SHORTENED: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub evidence: Vec<Evidence>,
    pub null_words: Vec<usize>,
    /// Some value did not fit its column's reading, so not all rows have been staged.
    pub any_misfit: bool,
    /// For each file the last rows of its last chunks, by the first line of each chunk.
    last_rows: BTreeMap<usize, BTreeMap<usize, Vec<Line>>>,
    /// The first of each column, by its place, its file and its line.
    shortened: BTreeMap<usize, BTreeMap<(usize, usize), Shortened>>,
}

/// A value with its column, its file and its line.
type PlacedValue = (usize, (usize, usize), Shortened);

impl Findings {
    pub fn new(evidence: Vec<Evidence>) -> Self {
        Self { null_words: vec![0; evidence.len()], evidence, ..Self::default() }
    }

    /// Takes in what a task has found in other parts of the extract.
    pub fn merge(&mut self, other: Self) {
        for (own, other) in self.evidence.iter_mut().zip(other.evidence) {
            own.merge(other);
        }
        for (own, other) in self.null_words.iter_mut().zip(other.null_words) {
            *own += other;
        }
        self.any_misfit |= other.any_misfit;
        for (file, chunks) in other.last_rows {
            for (first_line, rows) in chunks {
                self.add_last_rows((file, first_line), rows);
            }
        }
        for (column, values) in other.shortened {
            self.add_shortened(values.into_iter().map(|(place, value)| (column, place, value)).collect());
        }
    }

    pub fn last_rows_of(chunk: &Fields<'_>) -> Vec<Line> {
        let rows = chunk.records.len();
        chunk.records.lines(chunk.bytes, rows.saturating_sub(tail::ROWS)..rows)
    }

    pub fn add_last_rows(&mut self, (file, first_line): (usize, usize), rows: Vec<Line>) {
        let chunks = self.last_rows.entry(file).or_default();
        chunks.insert(first_line, rows);
        while chunks.values().skip(1).map(Vec::len).sum::<usize>() >= tail::ROWS {
            chunks.pop_first();
        }
    }

    /// The last rows of a file, however it was cut into chunks.
    pub fn last_rows(&self, file: usize) -> Vec<Line> {
        let mut rows: Vec<_> =
            self.last_rows.get(&file).into_iter().flat_map(BTreeMap::values).flatten().cloned().collect();
        rows.split_off(rows.len().saturating_sub(tail::ROWS))
    }

    /// The values of a chunk that a spreadsheet may have shortened. In a key, such a value is an error in any case.
    pub fn shortened_in(chunk: &Fields<'_>, context: &CsvContext<'_>) -> Result<Vec<PlacedValue>> {
        let &FileShape { number: file, ref header, ref places, .. } = chunk.file;
        let mut found = Vec::new();
        if memchr::memmem::find(chunk.bytes, b"E+").is_none() {
            return Ok(found);
        }
        for (column, ((_, spec), &place)) in header.specs.iter().zip(places).enumerate() {
            // In a column of whole numbers it is a bad value of its row.
            let is_typed_key = spec.is_key && spec.stored.as_ref().is_some_and(|stored| *stored != crate::types::TEXT);
            if spec.pinned.is_some() || is_typed_key {
                continue;
            }
            let mut fields = chunk.values(place);
            fields.retain(|(_, field)| is_spreadsheet_exponent(field));
            fields.truncate(MAX_SHORTENED);
            for (line, (_, field)) in chunk.lines(fields.iter().map(|(row, _)| *row)).into_iter().zip(&fields) {
                let witness = Witness { file, line, value: String::from_utf8_lossy(field).into_owned() };
                let is_number = spec.stored.as_ref().is_some_and(arrow::datatypes::DataType::is_numeric);
                let help = shortened_help(spec, if is_number { "double" } else { "string" });
                let error = context.error(spec, Some(&witness), SHORTENED).with_help(help);
                if spec.is_key {
                    return Err(error);
                }
                let error = error.with_detail("the table has a code that a spreadsheet would shorten to this");
                if let Some(value) = Shortened::new(&spec.name, &witness.value, error) {
                    found.push((column, (file, line), value));
                }
            }
        }
        Ok(found)
    }

    pub fn add_shortened(&mut self, values: Vec<PlacedValue>) {
        for (column, place, value) in values {
            let first = self.shortened.entry(column).or_default();
            first.insert(place, value);
            if first.len() > MAX_SHORTENED {
                first.pop_last();
            }
        }
    }

    pub fn shortened(&self) -> Vec<Shortened> {
        self.shortened.values().flat_map(BTreeMap::values).cloned().collect()
    }
}
