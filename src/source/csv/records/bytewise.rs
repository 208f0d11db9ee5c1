//! Splits the records that the bitmap cannot: those with escapes, a long separator, or quotes that keep a field from NULL.

use super::{RecordBounds, Records, is_break};
use crate::config::CsvOptions;
use crate::source::csv::evidence::is_null_word;
use crate::source::csv::quotes::{Syntax, escape_length};

/// One field as it is written.
struct Written<'a> {
    /// Without its quotes.
    raw: &'a [u8],
    is_quoted: bool,
    has_escapes: bool,
    /// Where it ends in the input.
    end: usize,
}

/// Appends what an escape stands for. One that no dump writes, such as the `\d` of `C:\data`, stays as it is.
fn unescape(escape: &[u8], value: &mut Vec<u8>) {
    match escape[1..] {
        [b't'] => value.push(b'\t'),
        [b'n'] => value.push(b'\n'),
        [b'r'] => value.push(b'\r'),
        [b'0'] => value.push(0),
        [b'b'] => value.push(0x08),
        [b'v'] => value.push(0x0b),
        [b'f'] => value.push(0x0c),
        [b'Z'] => value.push(0x1a),
        [other, ..] if !other.is_ascii_alphanumeric() => value.extend_from_slice(&escape[1..]),
        _ => value.extend_from_slice(escape),
    }
}

/// Appends the value of the field that starts at `start`.
fn read_field<'a>(input: &'a [u8], start: usize, syntax: Syntax, value: &mut Vec<u8>) -> Written<'a> {
    let is_quoted = syntax.quote.is_some() && input.get(start).copied() == syntax.quote;
    let first = start + usize::from(is_quoted);
    let delimiter = syntax.delimiter.as_bytes();
    let mut at = first;
    let mut is_inside = is_quoted;
    let mut has_escapes = false;
    let mut close = None;
    while let rest @ [byte, after @ ..] = &input[at..] {
        let mut length = 1;
        if Some(*byte) == syntax.escape {
            (length, has_escapes) = (escape_length(rest), true);
            unescape(&rest[..length], value);
        } else if is_inside && Some(*byte) == syntax.quote && after.first() == Some(byte) {
            length = 2;
            value.push(*byte);
        } else if is_inside && Some(*byte) == syntax.quote {
            (is_inside, close) = (false, Some(at));
        } else if !is_inside && (is_break(*byte) || (*byte == delimiter[0] && rest.starts_with(delimiter))) {
            break;
        } else {
            value.push(*byte);
        }
        at += length;
    }
    Written { raw: &input[first..close.unwrap_or(at)], is_quoted, has_escapes, end: at }
}

impl Records {
    pub(super) fn split_bytewise(&mut self, input: &[u8], syntax: Syntax, options: &CsvOptions, limit: usize) {
        let delimiter = syntax.delimiter.as_bytes();
        self.text.clear();
        let mut at = 0;
        while self.rows.len() < limit {
            let start = at;
            let first_field = self.fields.len();
            while input.get(at).copied().is_some_and(is_break) {
                at += 1;
            }
            if at >= input.len() {
                break;
            }
            let mut has_text = false;
            let mut has_spaces = false;
            loop {
                let value_start = self.text.len();
                let field = read_field(input, at, syntax, &mut self.text);
                has_text |= field.is_quoted || !field.raw.iter().all(|byte| b" \t\x1a".contains(byte));
                has_spaces |= !field.raw.is_empty();
                self.end_field(value_start, &field, options);
                if !input[field.end..].starts_with(delimiter) {
                    at = input.len().min(field.end + 1);
                    break;
                }
                at = field.end + delimiter.len();
            }
            let width = self.fields.len() - first_field;
            if has_text || (has_spaces && width > 1) {
                let [first_field, width, start, end] = [first_field, width, start, at].map(|number| number as u32);
                self.rows.push(RecordBounds { first_field, width, start, end });
            }
        }
    }

    /// Decides from how the field was written whether it is NULL, as its value alone no longer tells.
    fn end_field(&mut self, start: usize, field: &Written<'_>, options: &CsvOptions) {
        let is_never_null = field.is_quoted && !options.quoted_nulls;
        let is_escaped_null = field.has_escapes
            && (options.lists_as_null(field.raw) || (options.null_values.is_none() && matches!(field.raw, [_, b'N'])));
        let looks_null = |value: &[u8]| {
            let trimmed = value.trim_ascii();
            trimmed.is_empty()
                || is_null_word(trimmed)
                || options.lists_as_null(value)
                || options.lists_as_null(trimmed)
        };
        if is_escaped_null && !is_never_null {
            self.text.truncate(start);
        } else if (is_never_null || field.has_escapes) && looks_null(&self.text[start..]) {
            self.text.insert(start, b'"');
            self.text.push(b'"');
            self.literals.push(start as u32);
        }
        self.fields.push([start as u32, self.text.len() as u32]);
        // Two broken halves of a character must not pass for a whole one.
        self.text.push(b' ');
    }
}
