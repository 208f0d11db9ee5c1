//! Finds a file's separator and header from its first lines.

use std::ops::Range;

use super::quotes::{Quotes, Syntax, count_lines, without_padding};
use super::records::Records;
use crate::config::{CsvOptions, Separator};
use crate::message::{Message, message};
use crate::source::intake::expect::{Expect, too_many_columns};
use crate::source::intake::tail::{Line, has_only_figures, is_figure};
use crate::text::{bare_name, excerpt, has_name, is_id_name, same_name, yaml_scalar};
use crate::types::MAX_COLUMNS;
use crate::{Error, Result};

const DELIMITERS: [Separator; 4] =
    [Separator::of_sign(b','), Separator::of_sign(b';'), Separator::of_sign(b'\t'), Separator::of_sign(b'|')];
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

pub fn delimiter_name(delimiter: Separator) -> String {
    match delimiter.as_bytes() {
        b"," => "comma".into(),
        b";" => "semicolon".into(),
        b"\t" => "tab".into(),
        b"|" => "pipe".into(),
        _ => format!("`{}`", delimiter.text()),
    }
}

fn after_line(bytes: &[u8]) -> usize {
    let end = memchr::memchr2(b'\n', b'\r', bytes);
    end.map_or(bytes.len(), |end| end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")))
}

fn first_with_most(counted: impl DoubleEndedIterator<Item = (usize, usize)>) -> (usize, usize) {
    counted.rev().max_by_key(|(_, count)| *count).unwrap_or_default()
}

/// The first rows, split at one separator.
struct Trial {
    syntax: Syntax,
    records: Records,
    /// The row in which most fields are names that the table knows, and how many are.
    known_row: usize,
    known_names: usize,
    /// The most common number of fields, and how many rows have it.
    usual_width: usize,
    usual_rows: usize,
}

impl Trial {
    fn new(head: &[u8], syntax: Syntax, expect: &Expect) -> Self {
        let mut records = Records::default();
        records.parse(head, syntax, SAMPLE_ROWS);
        let knows =
            |field: &&[u8]| field.len() < 1000 && expect.knows(String::from_utf8_lossy(field).trim().trim_matches('"'));
        let names_in = |row| (row, records.fields(row).take(MAX_COLUMNS).filter(knows).count());
        let widths = (0..records.len()).map(|row| records.width(row));
        let rows_with = |width| (width, widths.clone().filter(|&other| other == width).count());
        let (known_row, known_names) = first_with_most((0..records.len().min(MAX_TITLE_ROWS)).map(names_in));
        let (usual_width, usual_rows) = first_with_most(widths.clone().map(rows_with));
        Self { syntax, records, known_row, known_names, usual_width, usual_rows }
    }

    /// Known names count most, then a first row that splits, then rows that agree with it.
    fn score(&self) -> impl Ord + use<> {
        let first = if self.records.len() == 0 { 0 } else { self.records.width(self.known_row) };
        let agreeing = (0..self.records.len()).filter(|&row| self.records.width(row) == first).count();
        let splits_below = self.known_names == 0 && self.usual_width > 1 && self.usual_rows * 2 > self.records.len();
        (self.known_names, splits_below && first > 1, splits_below, first > 1, agreeing, first)
    }

    /// How many fields a row has, up to its last that is not empty.
    fn named(&self, row: usize) -> usize {
        let is_filled = |&column: &usize| !self.records.field(row, column).trim_ascii().is_empty();
        (0..self.records.width(row)).rfind(is_filled).map_or(0, |last| last + 1)
    }

    /// Whether a row is names, each once, above a column of figures. No row of data is like that.
    fn is_names_above_figures(&self, row: usize, head: &[u8]) -> bool {
        let lines = self.records.lines(head, row..self.records.len().min(row + 10));
        let Some((Line { fields, .. }, below)) = lines.split_first() else { return false };
        let names = &fields[..self.named(row)];
        let is_name = |at: usize| !is_figure(&names[at]) && !names[..at].contains(&names[at]);
        (0..names.len()).all(is_name) && (0..names.len()).any(|column| has_only_figures(below, column))
    }

    /// For `new`, which knows no name: a header below a title that is as wide.
    ///
    /// A row of units is also names above figures. So either the first row must be no header, or this one must have an id.
    fn header_below_wide_title(&self, head: &[u8]) -> Option<usize> {
        let row = (0..self.records.len().min(5)).rfind(|&row| self.is_names_above_figures(row, head))?;
        let lines = self.records.lines(head, 0..row + 1);
        let has_id = |line: &Line| line.fields.iter().any(|name| is_id_name(name));
        let is_title = lines[0].fields.iter().any(|field| is_figure(field) || field.trim().is_empty());
        (row > 0 && !has_id(&lines[0]) && (is_title || has_id(&lines[row]))).then_some(row)
    }

    /// The row that is the header if those above it are titles: the first that has as many values as rows have.
    fn likely_header(&self) -> Option<usize> {
        let usual = (1..self.records.len()).filter(|&row| self.records.width(row) == self.usual_width);
        let fullest = usual.map(|row| self.named(row)).max()?;
        let looks_like_title = self.named(0) < fullest && (self.named(0) == 1 || self.named(0) + 1 < fullest);
        (1..self.records.len().min(MAX_TITLE_ROWS)).find(|&row| looks_like_title && self.named(row) == fullest)
    }

    /// The row that has names which the table knows.
    fn known_header(&self, head: &[u8]) -> Option<usize> {
        let row = self.known_row;
        // A header whose key is missing must not lose to a row with a value that happens to be a column's name.
        let is_clear = self.known_names > 1 || (0..row).all(|above| self.named(above) < self.named(row));
        (self.known_names > 0 && (is_clear || self.is_names_above_figures(row, head))).then_some(row)
    }
}

/// `head` is the start of the file, in whole lines.
pub fn find(head: &[u8], options: &CsvOptions, expect: &Expect) -> Result<Dialect> {
    refuse_binary(head)?;

    // Excel names the separator in a first line such as `sep=;`.
    let stated = head[..after_line(head)].trim_ascii_start().strip_prefix(b"\"").unwrap_or(head);
    let stated = stated.split_first_chunk::<5>().filter(|(line, rest)| {
        line[..4].eq_ignore_ascii_case(b"sep=")
            && line[4].is_ascii()
            && rest[..after_line(rest)].iter().all(|b| *b == line[4] || b"\"\r\n".contains(b))
    });
    let skipped = options.skip_rows.unwrap_or(0).max(usize::from(stated.is_some())).min(head.len());
    let start = (0..skipped).fold(0, |start, _| start + after_line(&head[start..]));
    let body = &head[start..];

    let given = options.delimiter.or(stated.map(|(line, _)| Separator::of_sign(line[4])));
    let delimiters = given.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
    let trials = delimiters.iter().rev().map(|&delimiter| Trial::new(body, Syntax::new(delimiter, options), expect));
    if let Some(names) = &options.header {
        let best = trials.max_by_key(|trial| (trial.usual_width == names.len(), trial.score()));
        let plain = best.map_or(Syntax::new(DELIMITERS[0], options), |trial| trial.syntax);
        let syntax = with_padding(body, plain);
        let mut records = Records::default();
        records.parse(&without_padding(body, syntax), plain, SAMPLE_ROWS);
        let width = usual_width(&records, 0..records.len(), names.len(), names.len());
        records.parse(&head[..start], plain, SAMPLE_ROWS);
        if let Some(last) = records.len().checked_sub(1) {
            let skipped: Vec<_> = records.fields(last).map(|field| String::from_utf8_lossy(field).into()).collect();
            check_replaced_header(names, &skipped)?;
            let skipped = records.lines(&head[..start], last..last + 1);
            records.parse(body, plain, 10);
            check_is_no_row(names, &skipped[0], &records.lines(body, 0..records.len()))?;
        }
        return Ok(Dialect { syntax, names: names.clone(), width, header_end: start, title_lines: 0 });
    }
    let trial = trials.max_by_key(Trial::score).filter(|trial| trial.records.len() > 0).ok_or_else(|| {
        Error::source("it is empty: there is no header")
            .with_help("an extract without rows still has its header; check the delivery and `skip_rows`")
    })?;

    let header = match trial.likely_header() {
        _ if options.skip_rows.is_some() => 0,
        _ if let Some(row) = trial.known_header(body) => row,
        Some(row) if expect.guesses_titles => row,
        None if expect.guesses_titles => trial.header_below_wide_title(body).unwrap_or(0),
        Some(row) => {
            let lines = count_lines(&head[..start]) + trial.records.lines_before(row, body);
            let title = Message::quote(&String::from_utf8_lossy(trial.records.field(0, 0)));
            let fact = message!["the first line, ", title, ", has fewer names than the rows have fields"];
            return Err(Error::source(fact).with_help(format!(
                "if it is a title, set `skip_rows: {lines}` on the system; otherwise check the header and `delimiter`"
            )));
        }
        None => 0,
    };
    let header_start = start + header.checked_sub(1).map_or(0, |title| trial.records.end(title, body));
    let title_lines =
        if header > 0 { count_lines(&head[..start]) + trial.records.lines_before(header, body) } else { 0 };
    let dialect = read_header(&head[header_start..], trial.syntax)?;
    if given.is_none() && expect.is_first_load() && dialect.has_doubled_separators() {
        let [single, double] = [1, 2].map(|times| yaml_scalar(&dialect.syntax.delimiter.text().repeat(times)));
        return Err(Error::source("each separator in the header is doubled").with_help(format!(
            "set `delimiter: {double}` on the system; or `delimiter: {single}`, if there are unnamed columns between the others"
        )));
    }
    Ok(Dialect { header_end: header_start + dialect.header_end, title_lines, ..dialect })
}

/// `header` goes by place, so columns that have changed places in the file would swap their values.
///
/// `skipped` are the fields of the last line that `skip_rows` passes over, which may be the file's own header.
pub fn check_replaced_header(given: &[String], skipped: &[String]) -> Result<()> {
    for ((place, name), own) in (1..).zip(given).zip(skipped) {
        let elsewhere = (1..).zip(skipped).find(|(_, other)| same_name(bare_name(other), name));
        if !same_name(bare_name(own), name)
            && let Some((other_place, _)) = elsewhere
        {
            let fault = format!(
                "its own header has `{}` as column {other_place}, and `header` has it as column {place}",
                excerpt(name)
            );
            let help = "list `header` in the file's order; or remove it and `skip_rows`, to match the columns by name";
            return Err(Error::source(fault).with_help(help));
        }
    }
    Ok(())
}

/// With `header`, nothing else would show that a file lacks the line that `skip_rows` is for, and loses its first row.
pub fn check_is_no_row(given: &[String], skipped: &Line, rows: &[Line]) -> Result<()> {
    let has_a_name = skipped.fields.iter().any(|field| has_name(given, field));
    if has_a_name || skipped.fields.len() < given.len() || !skipped.fits(rows) || !skipped.shares_figures_with(rows) {
        return Ok(());
    }
    Err(Error::source(message!["`skip_rows` would leave out ", Message::quote(&skipped.text), ", which looks like a row"])
        .with_help("if the file has no header line, lower `skip_rows`; if that line is its header, give one of its names in `header`"))
}

impl Dialect {
    fn has_doubled_separators(&self) -> bool {
        self.names.len() >= 3 && self.names.iter().enumerate().all(|(at, name)| name.is_empty() == (at % 2 == 1))
    }
}

fn refuse_binary(head: &[u8]) -> Result<()> {
    let (what, help) = match head {
        [b'P', b'A', b'R', b'1', 0x15, ..] => ("a Parquet file", "use `type: parquet`"),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => (
            "a workbook or a zip archive",
            "read a workbook with `type: excel`; the name of an archive must end in .zip",
        ),
        _ if head[..after_line(head)].contains(&0) => {
            ("not UTF-8 text", "if it is UTF-16 without a byte order mark, set `encoding: utf-16le` or `utf-16be`")
        }
        _ => return Ok(()),
    };
    Err(Error::source(format!("it is {what}")).with_help(help))
}

/// The syntax that allows a space after each separator, if it can have one.
fn allowing_padding(plain: Syntax) -> Syntax {
    Syntax { padded: plain.plain_sign().is_some_and(|sign| sign != b' '), ..plain }
}

/// That syntax if the text has such spaces throughout, and otherwise the plain one.
fn with_padding(text: &[u8], plain: Syntax) -> Syntax {
    let sample = &text[..text.len().min(1 << 20)];
    let padded = allowing_padding(plain);
    let quotes = Quotes::scan(sample, padded);
    let mut following =
        quotes.separators(sample, plain.delimiter).take(5000).map(|at| sample.get(at + 1).copied().unwrap_or(b'\n'));
    let is_padded = following.next() == Some(b' ')
        && following
            .all(|next| [plain.delimiter.sign(), plain.quote].contains(&Some(next)) || b" \r\n".contains(&next));
    if is_padded { padded } else { plain }
}

/// `text` starts at the header, or at blank lines above it.
fn read_header(text: &[u8], plain: Syntax) -> Result<Dialect> {
    let syntax = with_padding(text, plain);
    let padded = allowing_padding(plain);
    let mut records = Records::default();
    records.parse(text, plain, 1);
    let header_end = if records.len() == 0 { text.len() } else { records.end(0, text) };
    let quotes = Quotes::scan(&text[..header_end], padded);
    if quotes.unclosed.is_some() || quotes.stray.is_some() {
        return Err(Error::source("the header has a quote that does not close at the end of its name")
            .with_help("have it delivered again; if quotes are plain text in this file, set `quote: \"\"`"));
    }
    records.parse(&without_padding(text, padded), plain, SAMPLE_ROWS);
    if records.len() == 0 {
        return Err(Error::source("it is empty: there is no header"));
    }
    if records.width(0) > MAX_COLUMNS + 1 {
        return Err(too_many_columns());
    }
    let name = |field| {
        std::str::from_utf8(field)
            .map(|name| bare_name(name).to_owned())
            .map_err(|_| super::chunks::wrong_encoding(field).at("the header"))
    };
    let mut names = records.fields(0).map(name).collect::<Result<Vec<_>>>()?;
    let in_header = names.len();
    while names.pop_if(|name| name.is_empty()).is_some() {}
    let width = usual_width(&records, 1..records.len(), names.len(), in_header);
    Ok(Dialect { syntax, names, width, header_end, title_lines: 0 })
}

/// An exporter may end only the header with a separator, or only the rows. If it is only some rows, they are wrong.
fn usual_width(records: &Records, rows: Range<usize>, named: usize, in_header: usize) -> usize {
    let ends_empty = |row| records.fields(row).skip(named).all(|field| field.trim_ascii().is_empty());
    let rows_with = |width| rows.clone().filter(|&row| records.width(row) == width && ends_empty(row)).count();
    match rows_with(in_header + 1) {
        all if all > 0 && all == rows.len() => in_header + 1,
        _ if rows_with(named) > rows_with(in_header) => named,
        _ => in_header,
    }
}
