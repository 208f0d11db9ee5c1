//! Finds the quoted fields of a piece of CSV without parsing it. That tells where records end, and whether quotes pair up.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem, memrchr2};

use crate::config::{CsvOptions, Separator};

/// How fields are written in one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Syntax {
    pub delimiter: Separator,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    /// A space follows each separator, and is no part of the value.
    pub padded: bool,
}

impl Syntax {
    pub fn new(delimiter: Separator, options: &CsvOptions) -> Self {
        Self { delimiter, quote: options.quote, escape: options.escape, padded: false }
    }

    /// The separator, if it is one byte and nothing is escaped. Such a file is split much faster.
    pub fn plain_sign(&self) -> Option<u8> {
        if self.escape.is_none() { self.delimiter.sign() } else { None }
    }
}

/// How many bytes the escape at the start of `bytes` takes. An escaped CRLF is one line end.
pub fn escape_length(bytes: &[u8]) -> usize {
    if bytes[1..].starts_with(b"\r\n") { 3 } else { bytes.len().min(2) }
}

#[derive(Debug, Default)]
pub struct Quotes {
    /// Each quoted field with its quotes, and each escape outside those. The last may reach the end without closing.
    spans: Vec<Range<usize>>,
    /// Where the quote is that does not close.
    pub unclosed: Option<usize>,
    /// The first closing quote that text follows. The scan stops at its field.
    pub stray: Option<Range<usize>>,
}

impl Quotes {
    /// `bytes` starts at a record.
    pub fn scan(bytes: &[u8], syntax: Syntax) -> Self {
        let Some(delimiter) = syntax.plain_sign() else { return Self::scan_bytewise(bytes, syntax) };
        let mut found = Self::default();
        let Some(quote) = syntax.quote else { return found };
        let ends_field = |byte: u8| byte == delimiter || byte == b'\n' || byte == b'\r';
        let mut from = 0;
        while let Some(open) = memchr(quote, &bytes[from..]).map(|at| from + at) {
            from = open + 1;
            let starts_field = open == 0
                || ends_field(bytes[open - 1])
                || (syntax.padded && bytes[..open].ends_with(&[delimiter, b' ']));
            if !starts_field {
                continue;
            }
            loop {
                let Some(close) = memchr(quote, &bytes[from..]).map(|at| from + at) else {
                    found.unclosed = Some(open);
                    found.spans.push(open..bytes.len());
                    return found;
                };
                from = close + 1;
                match bytes.get(from) {
                    Some(&next) if next == quote => from += 1,
                    Some(&next) if !ends_field(next) => {
                        found.stray = Some(open..close);
                        found.spans.push(open..bytes.len());
                        return found;
                    }
                    _ => break,
                }
            }
            found.spans.push(open..from);
        }
        found
    }

    /// The same for a file with escapes or a long separator.
    fn scan_bytewise(bytes: &[u8], syntax: Syntax) -> Self {
        let mut found = Self::default();
        let delimiter = syntax.delimiter.as_bytes();
        let mut at = 0;
        let mut field_start = 0;
        let mut is_quoted = false;
        while let rest @ [byte, after @ ..] = &bytes[at..] {
            let is_quote = Some(*byte) == syntax.quote;
            let mut length = 1;
            if Some(*byte) == syntax.escape {
                length = escape_length(rest);
                found.spans.extend((!is_quoted).then_some(at..at + length));
            } else if is_quote && !is_quoted {
                is_quoted = at == field_start;
            } else if is_quote && after.first() == Some(byte) {
                length = 2;
            } else if is_quote {
                // The bytes may end within the separator.
                let ends_field =
                    after.starts_with(delimiter) || delimiter.starts_with(after) || b"\r\n".contains(&after[0]);
                if !ends_field {
                    found.stray = Some(field_start..at);
                    found.spans.push(field_start..bytes.len());
                    return found;
                }
                found.spans.push(field_start..at + 1);
                is_quoted = false;
            } else if !is_quoted && rest.starts_with(delimiter) {
                length = delimiter.len();
                field_start = at + length;
            } else if !is_quoted && b"\r\n".contains(byte) {
                field_start = at + 1;
            }
            at += length;
        }
        if is_quoted {
            found.unclosed = Some(field_start);
            found.spans.push(field_start..bytes.len());
        }
        found
    }

    fn holding(&self, at: usize) -> Option<&Range<usize>> {
        self.spans.get(self.spans.partition_point(|span| span.end <= at)).filter(|span| span.contains(&at))
    }

    /// The length of the whole records at the start of `bytes`. A CR at the very end may still get its LF.
    pub fn whole_records(&self, bytes: &[u8]) -> Option<usize> {
        let mut before = bytes.len() - usize::from(bytes.ends_with(b"\r"));
        loop {
            let end = memrchr2(b'\n', b'\r', &bytes[..before])?;
            match self.holding(end) {
                Some(span) => before = span.start,
                None => return Some(end + 1),
            }
        }
    }

    /// Where each line ends, after its LF. An LF inside quotes ends none.
    pub fn line_ends(&self, bytes: &[u8]) -> Vec<usize> {
        let mut ends = Vec::new();
        let mut spans = self.spans.iter().peekable();
        for at in memchr_iter(b'\n', bytes) {
            while spans.next_if(|span| span.end <= at).is_some() {}
            if spans.peek().is_none_or(|span| at < span.start) {
                ends.push(at + 1);
            }
        }
        ends
    }

    /// Where the separators are that are not inside quotes.
    pub fn separators<'a>(&'a self, bytes: &'a [u8], delimiter: Separator) -> impl Iterator<Item = usize> + 'a {
        memmem::find_iter(bytes, delimiter.as_bytes()).into_owned().filter(|&at| self.holding(at).is_none())
    }
}

/// The bytes without the space after each separator, if the syntax has one.
pub fn without_padding(bytes: &[u8], syntax: Syntax) -> Cow<'_, [u8]> {
    if !syntax.padded {
        return bytes.into();
    }
    let mut plain = Vec::with_capacity(bytes.len());
    let mut from = 0;
    for at in
        Quotes::scan(bytes, syntax).separators(bytes, syntax.delimiter).filter(|&at| bytes.get(at + 1) == Some(&b' '))
    {
        plain.extend_from_slice(&bytes[from..=at]);
        from = at + 2;
    }
    plain.extend_from_slice(&bytes[from..]);
    plain.into()
}

/// LF, CRLF and CR each end one line.
pub fn count_lines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
        + memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count()
}
