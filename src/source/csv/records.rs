//! Splits whole records into fields.
//!
//! One pass that the compiler vectorises marks every byte that can end a field. A second hops from mark to mark, and
//! looks closer only at fields that start with a quote.

use std::ops::Range;

use memchr::memchr;

use super::quotes::{Syntax, count_lines};
use crate::config::CsvOptions;
use crate::source::intake::tail::Line;

mod bytewise;
#[cfg(test)]
mod tests;

/// The records of a piece of CSV, without blank lines and lines of bare separators.
#[derive(Default)]
pub struct Records {
    /// The input, with the fields unquoted where they stand. It is UTF-8 if they all are.
    text: Vec<u8>,
    /// A bit for each byte of the input: set for a separator or a line break, and past the end.
    ends: Vec<u64>,
    fields: Vec<[u32; 2]>,
    rows: Vec<RecordBounds>,
    /// Where the fields start that would be taken for NULL and are not. They have quotes around them, and so fit no type.
    literals: Vec<u32>,
    /// The values that all rows share, which are the columns from [`FIRST_SHARED`] on.
    shared: Vec<Range<usize>>,
}

/// No file has this many columns.
pub const FIRST_SHARED: usize = 1 << 30;

#[derive(Clone, Copy)]
struct RecordBounds {
    first_field: u32,
    width: u32,
    /// Where it starts and ends in the input.
    start: u32,
    end: u32,
}

fn is_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// A line with any other byte is a record.
pub fn is_filler(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || b" \t\r\n\x1a".contains(&byte)
}

/// The bits of [`Records::ends`] for 64 bytes.
#[inline]
fn ends_in(block: &[u8; 64], delimiter: u8) -> u64 {
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(byte == delimiter) | u8::from(byte == b'\n') | u8::from(byte == b'\r');
    }
    // The product has the lowest bit of each byte in its highest byte.
    let gather = |eight: [u8; 8]| (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    u64::from_le_bytes(std::array::from_fn(|at| gather(flags.as_chunks::<8>().0[at])))
}

/// Goes through the separators and line breaks of the input, and then gives its end.
///
/// The word at hand stays in a register, so that finding one field's end does not wait for the field before it.
struct Ends<'a> {
    words: &'a [u64],
    word: usize,
    /// The bits of that word which have not been passed yet.
    bits: u64,
}

impl Ends<'_> {
    /// Goes on from this byte.
    #[inline]
    fn seek(&mut self, at: usize) {
        self.word = at / 64;
        self.bits = self.words[self.word] & (u64::MAX << (at % 64));
    }

    #[inline]
    fn next(&mut self) -> usize {
        while self.bits == 0 {
            self.word += 1;
            self.bits = self.words[self.word];
        }
        let end = 64 * self.word + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        end
    }
}

/// Unquotes the field that opens at `open`, and tells where its value is and where it ends.
///
/// Text after the closing quote is part of the value, and a quote that never closes reaches the end of the input.
#[inline]
fn unquote(text: &mut [u8], ends: &mut Ends<'_>, open: usize) -> (Range<usize>, usize) {
    let quote = text[open];
    let mut read = open + 1;
    let mut written = open + 1;
    let mut keep = |text: &mut [u8], part: Range<usize>| {
        if written < part.start {
            text.copy_within(part.clone(), written);
        }
        written += part.len();
    };
    let end = loop {
        let Some(close) = memchr(quote, &text[read..]).map(|at| read + at) else {
            keep(text, read..text.len());
            break text.len();
        };
        let is_doubled = text.get(close + 1) == Some(&quote);
        keep(text, read..close + usize::from(is_doubled));
        if !is_doubled {
            ends.seek(close + 1);
            let end = ends.next();
            if end > close + 1 {
                keep(text, close + 1..end);
            }
            break end;
        }
        read = close + 2;
    };
    // What was moved must not leave half a character behind.
    text[written..end].iter_mut().for_each(|byte| *byte &= 0x7f);
    (open + 1..written, end)
}

impl Records {
    /// Parses at most `limit` records of less than 4 GiB of input.
    ///
    /// The buffers are used again, as a chunk's worth of fresh memory is slow to get.
    pub fn parse(&mut self, input: &[u8], syntax: Syntax, limit: usize) {
        self.parse_values(input, syntax, &CsvOptions::default(), limit);
    }

    /// The same for rows, in which quotes and escapes may decide what is NULL.
    pub fn parse_values(&mut self, input: &[u8], syntax: Syntax, options: &CsvOptions, limit: usize) {
        self.fields.clear();
        self.rows.clear();
        self.literals.clear();
        self.shared.clear();
        match syntax.plain_sign() {
            Some(delimiter) if options.quoted_nulls => self.split(input, delimiter, syntax.quote, limit),
            _ => self.split_bytewise(input, syntax, options, limit),
        }
    }

    fn split(&mut self, input: &[u8], delimiter: u8, quote: Option<u8>, limit: usize) {
        self.mark_ends(input, delimiter);
        let Self { text, ends, fields, rows, .. } = self;
        input.clone_into(text);
        let mut ends = Ends { words: ends, word: 0, bits: 0 };
        let mut at = 0;
        while rows.len() < limit {
            let start = at;
            let first_field = fields.len();
            while input.get(at).copied().is_some_and(is_break) {
                at += 1;
            }
            if at >= input.len() {
                break;
            }
            ends.seek(at);
            loop {
                let (value, end) = match input.get(at) {
                    Some(&first) if Some(first) == quote => unquote(text, &mut ends, at),
                    _ => {
                        let end = ends.next();
                        (at..end, end)
                    }
                };
                fields.push([value.start as u32, value.end as u32]);
                at = end + 1;
                if input.get(end) != Some(&delimiter) {
                    break;
                }
            }
            at = at.min(input.len());
            let own = &fields[first_field..];
            let has_spaces = || own.len() > 1 && own.iter().any(|[start, end]| start < end);
            if !input[start..at].iter().all(|&byte| is_filler(byte, delimiter)) || has_spaces() {
                let [first_field, width, start, end] = [first_field, own.len(), start, at].map(|number| number as u32);
                rows.push(RecordBounds { first_field, width, start, end });
            }
        }
        text.truncate(at);
    }

    fn mark_ends(&mut self, input: &[u8], delimiter: u8) {
        let (blocks, rest) = input.as_chunks::<64>();
        let mut last = [b'\n'; 64];
        last[..rest.len()].copy_from_slice(rest);
        self.ends.clear();
        self.ends.extend(blocks.iter().map(|block| ends_in(block, delimiter)));
        self.ends.push(ends_in(&last, delimiter));
    }

    /// Gives all rows one more value.
    pub fn share(&mut self, value: &str) {
        self.shared.push(self.text.len()..self.text.len() + value.len());
        self.text.extend_from_slice(value.as_bytes());
    }

    pub fn has_literals(&self) -> bool {
        !self.literals.is_empty()
    }

    /// Where the text of a field is that must not be NULL, if it is such a field.
    pub fn literal(&self, field: &Range<usize>) -> Option<Range<usize>> {
        let is_literal = !field.is_empty() && self.literals.binary_search(&(field.start as u32)).is_ok();
        is_literal.then(|| field.start + 1..field.end - 1)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self, row: usize) -> usize {
        self.rows[row].width as usize
    }

    /// Where a field is in [`Records::text`]. One past the end of a short row is empty.
    #[inline]
    fn range(&self, row: &RecordBounds, column: usize) -> Range<usize> {
        match self.fields.get(row.first_field as usize + column) {
            Some(&[start, end]) if column < row.width as usize => start as usize..end as usize,
            _ => column.checked_sub(FIRST_SHARED).and_then(|at| self.shared.get(at).cloned()).unwrap_or(0..0),
        }
    }

    #[inline]
    pub fn field(&self, row: usize, column: usize) -> &[u8] {
        &self.text[self.range(&self.rows[row], column)]
    }

    /// Where one column's fields are in [`Records::text`].
    #[inline]
    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        self.rows.iter().map(move |row| self.range(row, column))
    }

    pub fn fields(&self, row: usize) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.width(row)).map(move |column| self.field(row, column))
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The bytes of `input` up to the end of a row and of its line.
    pub fn end(&self, row: usize, input: &[u8]) -> usize {
        let end = self.rows[row].end as usize;
        end + usize::from(input[..end].ends_with(b"\r") && input.get(end) == Some(&b'\n'))
    }

    /// Where a row stands in `input`, without the line breaks around it.
    pub fn span(&self, row: usize, input: &[u8]) -> Range<usize> {
        let (start, end) = (self.rows[row].start as usize, self.rows[row].end as usize);
        let start = start + input[start..].iter().take_while(|byte| is_break(**byte)).count();
        start..end - usize::from(is_break(input[end - 1]))
    }

    /// How many lines of `input` come before a row.
    pub fn lines_before(&self, row: usize, input: &[u8]) -> usize {
        count_lines(&input[..self.span(row, input).start])
    }

    /// The start of some rows of `input` and of each of their fields, as text.
    pub fn lines(&self, input: &[u8], rows: Range<usize>) -> Vec<Line> {
        let start_of = |bytes: &[u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(240)]).into_owned();
        let line = |row| Line {
            text: start_of(&input[self.span(row, input)]),
            fields: self.fields(row).map(start_of).collect(),
        };
        rows.map(line).collect()
    }

    /// Takes out these rows, which are in ascending order.
    pub fn remove(&mut self, rows: &[usize]) {
        let mut removed = rows.iter().peekable();
        let mut numbers = 0..;
        self.rows.retain(|_| numbers.next().is_some_and(|row| removed.next_if_eq(&&row).is_none()));
    }
}
