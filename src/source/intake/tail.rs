//! Tells the last rows of a CSV file or a sheet from totals, trailers and footnotes.
//!
//! Both mistakes are refused: a total that would become a row, and a row that would be skipped as the trailer.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::CsvOptions;
use crate::message::{Message, message};
use crate::source::csv::is_null_word;
use crate::text::yaml_scalar;

/// How many of a file's last rows are looked at.
pub const ROWS: usize = 12;

const TOTAL_WORDS: &str = r"(grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt(summe|ergebnis)?|trl|trailer|footer|eof|end of \w+|(row|record) ?count";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// A field that is nothing but such a word, perhaps with a count.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let count = r"[\d.,]+( (rows?|records?))?";
    regex(&format!(r"(?i)^[\s#*(=-]*(({TOTAL_WORDS})([\s:=]+{count})?|\d+ (rows?|records?)( \w+)?)[\s:.)*=-]*$"))
});
/// One that only begins so, as `Total sales` and `TRL0002` do, and as a name or a code may.
static LABEL_START: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"(?i)^[\s#*(=-]*({TOTAL_WORDS})(\b|\d)")));
/// These begin the label of a total only if its numbers add up.
static WEAK_LABEL: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)^(all|alle|overall|insgesamt|ergebnis|ensemble)\b"));
/// A figure that reports give below their total.
static STATISTIC: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)^(average|avg|mean|median|min(imum)?|max(imum)?|count|durchschnitt|mittelwert)[\s:.]*$")
});
static FOOTNOTE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)^(\*+ ?\w|©|(sources?|notes?|quelle|stand) ?:|(generated|exported|printed|created) (on|at|by)\b|as of\b)",
    )
});

/// A row, or what is read as one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Line {
    pub text: String,
    pub fields: Vec<String>,
}

/// Whether a field is a number, a date or a time in any spelling.
pub fn is_figure(field: &str) -> bool {
    field.contains(|c: char| c.is_ascii_digit())
        && field.chars().all(|c| c.is_ascii_digit() || "+-.,:/ TZ%".contains(c))
}

fn is_filled(field: &str) -> bool {
    !field.trim().is_empty() && !is_null_word(field.trim().as_bytes())
}

/// Whether these rows have figures in a column, and nothing else.
pub fn has_only_figures(rows: &[Line], column: usize) -> bool {
    let mut fields = rows.iter().filter_map(|row| row.fields.get(column)).filter(|field| is_filled(field)).peekable();
    fields.peek().is_some() && fields.all(|field| is_figure(field))
}

impl Line {
    fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.fields.iter().map(|field| field.trim()).enumerate().filter(|(_, field)| is_filled(field))
    }

    /// Whether it has figures wherever these rows have nothing else.
    pub fn fits(&self, rows: &[Line]) -> bool {
        self.filled().all(|(column, field)| is_figure(field) || !has_only_figures(rows, column))
    }

    /// Whether it has a figure in at least one such place.
    pub fn shares_figures_with(&self, rows: &[Line]) -> bool {
        self.filled().any(|(column, field)| is_figure(field) && has_only_figures(rows, column))
    }

    /// Whether it has only its first field, where rows have several.
    fn stands_alone(&self, width: usize) -> bool {
        width > 1 && self.filled().map(|(column, _)| column).eq([0])
    }

    fn has_label(&self, rows: &[Line], width: usize) -> bool {
        let Some((_, first)) = self.filled().next() else { return false };
        let is_no_row = self.fields.len() < width || !self.fits(rows) || self.stands_alone(width);
        // `TRL,Turkish lira` is a row of a table of codes.
        let has_only_words =
            width > 1 && self.filled().count() == width && !self.text.contains(|c: char| c.is_ascii_digit());
        (LABEL.is_match(first) && !has_only_words) || (LABEL_START.is_match(first) && is_no_row)
    }

    /// Whether it begins as a footnote does, and lacks what a row has.
    fn is_footnote(&self, width: usize) -> bool {
        let lacks_fields = self.filled().count() < width && !self.filled().any(|(_, field)| is_figure(field));
        lacks_fields && self.fields.first().is_some_and(|first| FOOTNOTE.is_match(first.trim()))
    }

    /// Whether it may stand below a total.
    fn may_follow_total(&self, width: usize) -> bool {
        self.stands_alone(width) || self.is_footnote(width) || self.is_statistic()
    }

    fn is_statistic(&self) -> bool {
        self.filled().next().is_some_and(|(_, first)| STATISTIC.is_match(first)) && !self.has_more_text()
    }

    /// Whether it has text besides its first, as a row has and a total has not.
    fn has_more_text(&self) -> bool {
        self.filled().skip(1).any(|(_, field)| field.contains(char::is_alphabetic))
    }

    /// Whether it is a total if its numbers add up: it has no label, or one that could be a name.
    fn may_be_sums(&self, rows: &[Line]) -> bool {
        let has_first = |line: &Line| line.fields.first().is_some_and(|first| is_filled(first));
        let is_bare =
            !has_first(self) && rows.iter().all(has_first) && self.filled().all(|(_, field)| is_figure(field));
        is_bare
            || self.filled().next().is_some_and(|(_, first)| LABEL_START.is_match(first) || WEAK_LABEL.is_match(first))
    }
}

/// The end of one file.
pub struct Tail<'a> {
    pub file: &'a str,
    /// How many fields a row has.
    pub width: usize,
    /// The last that are read.
    pub rows: &'a [Line],
    /// The lines that `skip_last_rows` leaves out.
    pub skipped: &'a [Line],
    /// No line break follows the last line, as in a file that is cut off.
    pub ends_abruptly: bool,
}

impl Tail<'_> {
    /// `adds_up` tells whether some row of the extract is the sum of the others.
    pub fn refusal(&self, options: &CsvOptions, adds_up: impl FnOnce() -> bool) -> Option<Error> {
        self.refusal_of_skipped(options)
            .or_else(|| self.refusal_of_total(options, adds_up))
            .map(|error| error.at(self.file))
    }

    fn refusal_of_total(&self, options: &CsvOptions, adds_up: impl FnOnce() -> bool) -> Option<Error> {
        if options.skip_last_rows == Some(0) || options.trailer.is_some() {
            return None;
        }
        // Go up past the lines that could be footnotes, to the last one that could be a row.
        let last_full = self.rows.iter().rposition(|line| !line.may_follow_total(self.width)).unwrap_or(0);
        let rows = &self.rows[..last_full];
        let is_total = |line: &Line| line.has_label(rows, self.width) || line.is_footnote(self.width);
        let first = match self.rows[last_full..].iter().position(is_total) {
            Some(0) => last_full,
            _ if self.rows.get(last_full)?.may_be_sums(rows) && adds_up() => last_full,
            found => last_full + found?,
        };

        let skipped = options.skip_last_rows.unwrap_or(0);
        let count = skipped + self.rows.len() - first;
        let otherwise =
            if skipped == 0 { "say so with `skip_last_rows: 0`" } else { "name the real trailer with `trailer`" };
        let message = message![
            "its last rows end with what looks like a total or a footnote, ",
            Message::quote(&self.rows[first].text)
        ];
        let help = format!("if it is no row, set `skip_last_rows: {count}` on the system; if it is one, {otherwise}");
        Some(Error::source(message).with_help(help).needing("skip_last_rows"))
    }

    fn refusal_of_skipped(&self, options: &CsvOptions) -> Option<Error> {
        let is_trailer = |line: &Line| options.trailer.as_ref().is_some_and(|pattern| pattern.is_match(&line.text));
        if options.trailer.is_some() && !self.skipped.iter().any(is_trailer) {
            return Some(
                Error::source("it does not end with a line that `trailer` matches, so it is cut off")
                    .with_help("have it delivered again, or correct `trailer` and `skip_last_rows`"),
            );
        }
        let row = self.skipped.iter().find(|line| !is_trailer(line) && self.looks_like_row(line))?;
        let start: String = row.text.chars().take_while(|c| c.is_alphabetic()).collect();
        let pattern = if start.is_empty() { r"^\d+$".to_owned() } else { format!(r"^{start}\b") };
        Some(
            Error::source(message![
                "`skip_last_rows` would leave out ",
                Message::quote(&row.text),
                ", which looks like a row"
            ])
            .with_help(message![
                "the file may be cut off, or lack its trailer: have it delivered again, or correct `skip_last_rows`; \
                 if that line is the trailer, give its pattern, as in `trailer: ",
                Message::value(yaml_scalar(&pattern)),
                "`"
            ]),
        )
    }

    fn looks_like_row(&self, line: &Line) -> bool {
        let is_whole = line.fields.len() == self.width;
        let is_cut = line.fields.len() < self.width && self.ends_abruptly && line.shares_figures_with(self.rows);
        let is_remark =
            line.stands_alone(self.width) && !is_figure(&line.fields[0]) && line.fields[0].trim().contains(' ');
        let is_total = line.has_label(self.rows, self.width) || (line.may_be_sums(self.rows) && !line.has_more_text());
        (is_whole || is_cut)
            && line.fits(self.rows)
            && !is_remark
            && !is_total
            && !line.is_statistic()
            && !line.is_footnote(self.width)
    }
}
