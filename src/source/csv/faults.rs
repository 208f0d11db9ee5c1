//! Finds the rows of a chunk that cannot be read, and tells a file that is cut off from one that has a bad row.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::decide::CsvContext;
use super::evidence::Witness;
use super::fields::{Fields, FileShape};
use super::fitting::misfit;
use crate::message::Message;
use crate::source::Reader;
use crate::source::intake::bad_rows::{BadRow, BadRows, as_json};
use crate::source::intake::expect::Header;
use crate::text::excerpt;
use crate::{Error, Result};

/// The bad rows of one pass.
pub struct Faults {
    pub bad_rows: BadRows,
    /// A ragged row is stored as it stands, unless that would store an excluded column.
    keeps_lines: bool,
    last_rows: Mutex<LastRows>,
}

/// For each file the line of its last row so far, and why that row looks cut off, if it does.
pub type LastRows = BTreeMap<usize, (usize, Option<Error>)>;

impl Faults {
    pub fn new(reader: &Reader, header: &Header) -> Self {
        let keeps_lines = !reader.expect.excludes_columns();
        Self { bad_rows: BadRows::new(reader, header), keeps_lines, last_rows: Mutex::default() }
    }

    pub fn last_rows(&self) -> LastRows {
        self.last_rows.lock().clone()
    }

    /// Takes in those of a task.
    pub fn add_last_rows(&self, others: LastRows) {
        for (file, (line, cut)) in others {
            self.note_last_row(file, line, cut);
        }
    }

    fn note_last_row(&self, file: usize, line: usize, cut: Option<Error>) {
        let mut last_rows = self.last_rows.lock();
        if last_rows.get(&file).is_none_or(|(last, _)| line >= *last) {
            last_rows.insert(file, (line, cut));
        }
    }

    /// The numbers of the rows that have too many fields or too few, and those rows for the quarantine.
    pub fn ragged_rows(&self, chunk: &Fields<'_>) -> (Vec<usize>, Vec<BadRow>) {
        let file = chunk.file.number;
        let records = chunk.records;
        let ragged: Vec<_> = (0..records.len()).filter_map(|row| Some((row, chunk.raggedness(row)?))).collect();
        if records.len() > 0 {
            self.note_last_row(file, chunk.first_line, None);
        }
        let mut rows = Vec::new();
        let mut bad = Vec::new();
        for (line, (row, error)) in chunk.lines(ragged.iter().map(|(row, _)| *row)).into_iter().zip(ragged) {
            let has = records.width(row);
            let width = chunk.file.dialect.width;
            let error = error.at(chunk.place(line, has));
            if has < width && row + 1 == records.len() {
                self.note_last_row(file, line, Some(error.clone()));
            }
            self.bad_rows.note((file, line, 0), || error);
            rows.push(row);
            let text = String::from_utf8_lossy(&chunk.bytes[records.span(row, chunk.bytes)]);
            bad.push(BadRow {
                parsed: None,
                misfits: Vec::new(),
                reason: format!("the row has {has} field(s) and the header {}", chunk.file.dialect.names.len()),
                line: Some(line),
                text: self.keeps_lines.then(|| text.into_owned()),
            });
        }
        (rows, bad)
    }

    /// The row for the quarantine that a line with a stray quote is.
    pub fn stray_row(&self, file: &FileShape, line: usize, bytes: &[u8]) -> BadRow {
        let reason = "the row has a quote that is not closed at the end of a field";
        self.note_last_row(file.number, line, None);
        self.bad_rows.note((file.number, line, 0), || Error::source(reason).at(format!("{}: line {line}", file.shown)));
        let text = self.keeps_lines.then(|| String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned());
        BadRow { parsed: None, misfits: Vec::new(), reason: reason.into(), line: Some(line), text }
    }

    /// Notes the values that do not fit, and gives their rows for the quarantine. `misfits` has their columns for each row.
    pub fn misfit_rows(
        &self,
        chunk: &Fields<'_>,
        misfits: BTreeMap<usize, Vec<usize>>,
        context: &CsvContext<'_>,
    ) -> Vec<BadRow> {
        let &FileShape { number: file, ref header, ref places, .. } = chunk.file;
        let mut bad = Vec::new();
        for (line, (row, columns)) in chunk.lines(misfits.keys().copied()).into_iter().zip(misfits) {
            let value_of = |column: usize| String::from_utf8_lossy(chunk.records.field(row, places[column]));
            let error_of = |column: usize| {
                let spec = &header.specs[column].1;
                let value = excerpt(value_of(column).trim());
                let data_type = spec.settled_type().unwrap_or(&crate::types::TEXT);
                misfit(spec, data_type, Some(&Witness { file, line, value }), context)
            };
            for &column in &columns {
                self.bad_rows.note((file, line, column), || error_of(column));
                let ends_chunk = chunk.records.span(row, chunk.bytes).end == chunk.bytes.len();
                if ends_chunk && places[column] + 1 == chunk.records.width(row) {
                    let cut = "the file ends in this value without a line break, so it may be cut off";
                    self.note_last_row(file, line, Some(error_of(column).with_detail(cut)));
                }
            }
            if self.bad_rows.quarantines {
                // A value that does not fit its column may be that of an excluded one.
                let is_shown = |column: usize| self.keeps_lines || !columns.contains(&column);
                let error = error_of(columns[0]);
                let place = format!("{}: line {line}, ", chunk.file.shown);
                let error = if self.keeps_lines { error } else { error.without_values() };
                let text = as_json(header, |column| match is_shown(column) {
                    true => Some(value_of(column).into_owned()).filter(|text| !text.is_empty()),
                    false => Some(Message::value(value_of(column).as_ref()).without_values().to_string()),
                });
                let reason = error.message().strip_prefix(&place).unwrap_or(error.message()).to_owned();
                bad.push(BadRow { parsed: Some(row), misfits: columns, reason, line: Some(line), text: Some(text) });
            }
        }
        bad
    }

    /// Fails if there are bad rows that are not quarantined, or if a file seems to be cut off. All rows have been read.
    pub fn check(&self) -> Result<()> {
        self.bad_rows.check()?;
        self.last_rows.lock().values().find_map(|(_, cut)| cut.clone()).map_or(Ok(()), Err)
    }
}
