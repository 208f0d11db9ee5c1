//! Finds a file's separator and header from its first lines.

use super::quotes::{Quotes, Syntax, count_lines, without_padding};
use super::records::Records;
use crate::config::CsvOptions;
use crate::source::expect::{Expect, too_many_columns};
use crate::text::excerpt;
use crate::types::MAX_COLUMNS;
use crate::{Error, Result};

const DELIMITERS: [u8; 4] = *b",;\t|";
const SAMPLE_ROWS: usize = 100;
const MAX_TITLE_ROWS: usize = 30;

#[derive(Debug, Clone)]
pub struct Dialect {
    pub syntax: Syntax,
    /// The header, without unnamed columns at its end.
    pub names: Vec<String>,
    /// The fields that each row has. Those past `names` must be empty.
    pub width: usize,
    /// The bytes up to the first row.
    pub header_end: usize,
    /// The lines above the header, if any of them is a title that the config does not skip.
    pub title_lines: usize,
}

pub fn delimiter_name(delimiter: u8) -> String {
    match delimiter {
        b',' => "comma".into(),
        b';' => "semicolon".into(),
        b'\t' => "tab".into(),
        b'|' => "pipe".into(),
        other => format!("`{}`", char::from(other)),
    }
}

fn after_line(bytes: &[u8]) -> usize {
    let end = memchr::memchr2(b'\n', b'\r', bytes);
    end.map_or(bytes.len(), |end| end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")))
}

/// The first rows, split at one separator.
struct Trial {
    syntax: Syntax,
    records: Records,
    /// The row in which most fields are names that the table knows, and how many are.
    known: (usize, usize),
    /// The most common number of fields, and how many rows have it.
    usual: (usize, usize),
}

impl Trial {
    fn new(head: &[u8], syntax: Syntax, expect: &Expect) -> Self {
        let mut records = Records::default();
        records.parse(head, syntax, SAMPLE_ROWS);
        let rows = 0..records.len();
        let knows =
            |field: &&[u8]| field.len() < 1000 && expect.knows(String::from_utf8_lossy(field).trim().trim_matches('"'));
        let known = rows
            .clone()
            .take(MAX_TITLE_ROWS)
            .map(|row| (row, records.fields(row).take(MAX_COLUMNS).filter(knows).count()));
        let known = known.rev().max_by_key(|(_, count)| *count).unwrap_or_default();
        let sharing = |row| {
            (records.width(row), rows.clone().filter(|&other| records.width(other) == records.width(row)).count())
        };
        let usual = rows.clone().map(sharing).rev().max_by_key(|(_, count)| *count).unwrap_or_default();
        Self { syntax, records, known, usual }
    }

    /// Known names count most, then a first row that splits, then rows that agree with it.
    fn score(&self) -> impl Ord + use<> {
        let first = if self.records.len() == 0 { 0 } else { self.records.width(self.known.0) };
        let agreeing = (0..self.records.len()).filter(|&row| self.records.width(row) == first).count();
        let splits_below = self.known.1 == 0 && self.usual.0 > 1 && self.usual.1 * 2 > self.records.len();
        (self.known.1, splits_below && first > 1, splits_below, first > 1, agreeing, first)
    }

    fn named(&self, row: usize) -> usize {
        self.records
            .fields(row)
            .enumerate()
            .filter(|(_, name)| !name.trim_ascii().is_empty())
            .last()
            .map_or(0, |(at, _)| at + 1)
    }

    /// The row that is the header if those above it are titles: the first that has as many values as rows have.
    fn likely_header(&self) -> Option<usize> {
        let fullest = (1..self.records.len())
            .filter(|&row| self.records.width(row) == self.usual.0)
            .map(|row| self.named(row))
            .max()?;
        let looks_like_title = self.named(0) < fullest && (self.named(0) == 1 || self.named(0) + 1 < fullest);
        (1..self.records.len().min(MAX_TITLE_ROWS)).find(|&row| self.named(row) == fullest).filter(|_| looks_like_title)
    }
}

/// `head` is the start of the file, in whole lines.
pub fn find(head: &[u8], options: &CsvOptions, expect: &Expect) -> Result<Dialect> {
    refuse_binary(head)?;
    let stated = head[..after_line(head)].trim_ascii_start().strip_prefix(b"\"").unwrap_or(head);
    let stated = stated.split_first_chunk::<5>().filter(|(line, rest)| {
        line[..4].eq_ignore_ascii_case(b"sep=")
            && line[4].is_ascii()
            && rest[..after_line(rest)].iter().all(|b| *b == line[4] || b"\"\r\n".contains(b))
    });
    let skipped = options.skip_rows.unwrap_or(0).max(usize::from(stated.is_some())).min(head.len());
    let start = (0..skipped).fold(0, |start, _| start + after_line(&head[start..]));
    let body = &head[start..];

    let given = options.delimiter.or(stated.map(|(line, _)| line[4]));
    let delimiters = given.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
    let trials = delimiters
        .iter()
        .rev()
        .map(|&delimiter| Trial::new(body, Syntax { delimiter, quote: options.quote, padded: false }, expect));
    let trial = trials.max_by_key(Trial::score).filter(|trial| trial.records.len() > 0).ok_or_else(|| {
        Error::source("it is empty: there is no header")
            .with_help("an extract without rows still has its header; check the delivery and `skip_rows`")
    })?;

    let header = match trial.likely_header() {
        _ if options.skip_rows.is_some() => 0,
        _ if trial.known.1 > 0 && trial.known.0 == 0 => 0,
        // A header whose key is missing must not lose to a row with a value that happens to be a column's name.
        _ if trial.known.1 > 0
            && (0..trial.known.0).all(|row| trial.named(row) < trial.named(trial.known.0) || trial.known.1 > 1) =>
        {
            trial.known.0
        }
        Some(row) if expect.guesses_titles => row,
        Some(row) => {
            let lines = count_lines(&head[..start]) + trial.records.lines_before(row, body);
            let title = excerpt(&String::from_utf8_lossy(trial.records.field(0, 0)));
            return Err(Error::source(format!("the first line, `{title}`, has fewer names than the rows have fields"))
                .with_help(format!("if it is a title, set `skip_rows: {lines}` on the system; otherwise check the header and `delimiter`")));
        }
        None => 0,
    };
    let header_start = start + header.checked_sub(1).map_or(0, |title| trial.records.end(title, body));
    let title_lines =
        if header > 0 { count_lines(&head[..start]) + trial.records.lines_before(header, body) } else { 0 };
    let dialect = read_header(&head[header_start..], trial.syntax)?;
    Ok(Dialect { header_end: header_start + dialect.header_end, title_lines, ..dialect })
}

fn refuse_binary(head: &[u8]) -> Result<()> {
    let (what, help) = match head {
        [b'P', b'A', b'R', b'1', 0x15, ..] => ("a Parquet file", "use `type: parquet`"),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            ("a workbook or a zip archive", "save it as CSV, plain or packed as .gz or .zst")
        }
        _ if head[..after_line(head)].contains(&0) => {
            ("not UTF-8 text", "if it is UTF-16 without a byte order mark, set `encoding: utf-16le` or `utf-16be`")
        }
        _ => return Ok(()),
    };
    Err(Error::source(format!("it is {what}")).with_help(help))
}

/// `text` starts at the header, or at blank lines above it.
fn read_header(text: &[u8], plain: Syntax) -> Result<Dialect> {
    let sample = &text[..text.len().min(1 << 20)];
    let padded = Syntax { padded: plain.delimiter != b' ', ..plain };
    let quotes = Quotes::scan(sample, padded);
    let mut following =
        quotes.separators(sample, plain.delimiter).take(5000).map(|at| sample.get(at + 1).copied().unwrap_or(b'\n'));
    let is_padded = following.next() == Some(b' ')
        && following.all(|next| next == plain.delimiter || Some(next) == plain.quote || b" \r\n".contains(&next));
    let syntax = if is_padded { padded } else { plain };

    let mut records = Records::default();
    records.parse(text, plain, 1);
    let header_end = if records.len() == 0 { text.len() } else { records.end(0, text) };
    let quotes = Quotes::scan(&text[..header_end], padded);
    if quotes.unclosed.is_some() || quotes.stray.is_some() {
        return Err(Error::source("the header has a quote that does not close at the end of its name")
            .with_help("have it delivered again; if quotes are plain text in this file, set `quote: \"\"`"));
    }
    records.parse(&without_padding(text, padded), plain, SAMPLE_ROWS);
    if records.len() == 0 || records.width(0) > MAX_COLUMNS + 1 {
        return Err(if records.len() == 0 {
            Error::source("it is empty: there is no header")
        } else {
            too_many_columns()
        });
    }
    let name = |field| {
        std::str::from_utf8(field)
            .map(|name| name.trim().to_owned())
            .map_err(|_| super::chunks::wrong_encoding(field).at("the header"))
    };
    let mut names = records.fields(0).map(name).collect::<Result<Vec<_>>>()?;
    let in_header = names.len();
    while names.pop_if(|name| name.is_empty()).is_some() {}
    // An exporter may end only the header with a separator, or only the rows. If it is only some rows, they are wrong.
    let ends_empty = |row| records.fields(row).skip(names.len()).all(|field| field.trim_ascii().is_empty());
    let rows_with = |width| (1..records.len()).filter(|&row| records.width(row) == width && ends_empty(row)).count();
    let width = match rows_with(in_header + 1) {
        all if all > 0 && all == records.len() - 1 => in_header + 1,
        _ if rows_with(names.len()) > rows_with(in_header) => names.len(),
        _ => in_header,
    };
    Ok(Dialect { syntax, names, width, header_end, title_lines: 0 })
}
