//! Splits whole records into fields, with `csv-core`.

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::quotes::{Syntax, count_lines};

/// The records of a piece of CSV, without blank lines and lines of bare separators.
#[derive(Default)]
pub struct Records {
    /// All fields, unquoted and end to end.
    text: Vec<u8>,
    /// Field `n` is between the bounds `n` and `n + 1`.
    bounds: Vec<usize>,
    rows: Vec<Row>,
}

#[derive(Clone, Copy)]
struct Row {
    first_field: usize,
    width: usize,
    /// Where it starts and ends in the input.
    start: usize,
    end: usize,
}

impl Records {
    /// Parses at most `limit` records. The buffers are used again, as a chunk's worth of fresh memory is slow to get.
    pub fn parse(&mut self, input: &[u8], syntax: Syntax, limit: usize) {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(syntax.delimiter).quote(syntax.quote.unwrap_or(b'"')).quoting(syntax.quote.is_some());
        let mut parser = builder.build();
        // The parser would take a U+FEFF at the start of its first input for a byte order mark.
        parser.read_record(b"\n", &mut [0], &mut [0]);
        self.rows.clear();
        self.text.resize(self.text.len().max(input.len() + 1), 0);
        self.bounds.resize(self.bounds.len().max(1024), 0);
        let (mut read, mut written, mut fields) = (0, 0, 0);
        let (mut row, mut row_text) = (Row { first_field: 0, width: 0, start: 0, end: 0 }, 0);
        while self.rows.len() < limit {
            let (outcome, took, wrote, ended) =
                parser.read_record(&input[read..], &mut self.text[written..], &mut self.bounds[fields + 1..]);
            self.bounds[fields + 1..][..ended].iter_mut().for_each(|bound| *bound += row_text);
            (read, written, fields) = (read + took, written + wrote, fields + ended);
            match outcome {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.text.resize(self.text.len() * 2, 0),
                ReadRecordResult::OutputEndsFull => self.bounds.resize(self.bounds.len() * 2, 0),
                ReadRecordResult::End => break,
                ReadRecordResult::Record => {
                    (row.width, row.end) = (fields - row.first_field, read);
                    let is_filler = |byte: &u8| *byte == syntax.delimiter || b" \t\r\n\x1a".contains(byte);
                    let only_spaces = written > row_text && row.width > 1;
                    if only_spaces || !input[row.start..read].iter().all(is_filler) {
                        self.rows.push(row);
                    }
                    (row.first_field, row.start, row_text) = (fields, read, written);
                }
            }
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self, row: usize) -> usize {
        self.rows[row].width
    }

    /// Where a field is in [`Records::text`]. One past the end of a short row is empty.
    #[inline]
    pub fn range(&self, row: usize, column: usize) -> std::ops::Range<usize> {
        let row = &self.rows[row];
        if column < row.width {
            self.bounds[row.first_field + column]..self.bounds[row.first_field + column + 1]
        } else {
            0..0
        }
    }

    #[inline]
    pub fn field(&self, row: usize, column: usize) -> &[u8] {
        &self.text[self.range(row, column)]
    }

    /// Where one column's fields are in [`Records::text`].
    #[inline]
    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> + Clone {
        self.rows.iter().map(move |row| match self.bounds.get(row.first_field + column..) {
            Some([start, end, ..]) if column < row.width => *start..*end,
            _ => 0..0,
        })
    }

    pub fn fields(&self, row: usize) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.width(row)).map(move |column| self.field(row, column))
    }

    pub fn text(&self) -> &[u8] {
        &self.text[..self.rows.last().map_or(0, |row| self.bounds[row.first_field + row.width])]
    }

    /// The bytes of `input` up to the end of a row and of its line.
    pub fn end(&self, row: usize, input: &[u8]) -> usize {
        let end = self.rows[row].end;
        end + usize::from(input[..end].ends_with(b"\r") && input.get(end) == Some(&b'\n'))
    }

    /// How many lines of `input` come before a row.
    pub fn lines_before(&self, row: usize, input: &[u8]) -> usize {
        let start = self.rows[row].start;
        count_lines(&input[..start + input[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count()])
    }
}
