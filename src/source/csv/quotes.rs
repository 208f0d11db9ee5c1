//! Finds the quoted fields of a piece of CSV without parsing it. That tells where records end, and whether quotes pair up.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr2};

/// How fields are written in one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Syntax {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// A space follows each separator, and is no part of the value.
    pub padded: bool,
}

#[derive(Debug, Default)]
pub struct Quotes {
    /// Each quoted field with its quotes. The last may reach the end without closing.
    spans: Vec<Range<usize>>,
    /// Where the quote is that does not close.
    pub unclosed: Option<usize>,
    /// The first closing quote that text follows. The scan stops at its field.
    pub stray: Option<Range<usize>>,
}

impl Quotes {
    /// `bytes` starts at a record.
    pub fn scan(bytes: &[u8], syntax: Syntax) -> Self {
        let mut found = Self::default();
        let Some(quote) = syntax.quote else { return found };
        let ends_field = |byte: u8| byte == syntax.delimiter || byte == b'\n' || byte == b'\r';
        let mut from = 0;
        while let Some(open) = memchr(quote, &bytes[from..]).map(|at| from + at) {
            from = open + 1;
            let starts_field = open == 0
                || ends_field(bytes[open - 1])
                || (syntax.padded && bytes[..open].ends_with(&[syntax.delimiter, b' ']));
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

    /// Where the separators are that are not inside quotes.
    pub fn separators<'a>(&'a self, bytes: &'a [u8], delimiter: u8) -> impl Iterator<Item = usize> + 'a {
        memchr_iter(delimiter, bytes).filter(|&at| self.holding(at).is_none())
    }
}

/// The bytes without the space after each separator.
pub fn without_padding(bytes: &[u8], syntax: Syntax) -> Vec<u8> {
    let (mut plain, mut from) = (Vec::with_capacity(bytes.len()), 0);
    for at in
        Quotes::scan(bytes, syntax).separators(bytes, syntax.delimiter).filter(|&at| bytes.get(at + 1) == Some(&b' '))
    {
        plain.extend_from_slice(&bytes[from..=at]);
        from = at + 2;
    }
    plain.extend_from_slice(&bytes[from..]);
    plain
}

/// LF, CRLF and CR each end one line.
pub fn count_lines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
        + memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count()
}
