//! The fields of one parsed chunk: checked, and then given out column by column.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringBuilder};
use siphasher::sip128::SipHasher13;

use super::chunks::{too_long, wrong_encoding};
use super::dialect::Dialect;
use super::evidence::{Evidence, is_null_word};
use super::faults::Faults;
use super::quotes::count_lines;
use super::records::Records;
use crate::config::CsvOptions;
use crate::message::{Message, message};
use crate::source::MAX_FIELD;
use crate::source::find::partitions::FolderColumn;
use crate::source::intake::expect::Header;
use crate::types::parse::{Reading, parse_column};
use crate::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How one file's fields map to the extract's columns.
pub struct FileShape {
    /// Its number among the extract's files.
    pub number: usize,
    pub shown: String,
    pub dialect: Dialect,
    pub folders: Vec<FolderColumn>,
    /// The extract's columns, where the file has each, and what is known of each before the pass.
    pub header: Header,
    pub places: Vec<usize>,
    pub evidence: Vec<Evidence>,
    pub faults: Arc<Faults>,
    /// It is set if its records get fingerprints of their bytes.
    pub hasher: Option<SipHasher13>,
}

pub struct Fields<'a> {
    pub bytes: &'a [u8],
    pub records: &'a Records,
    pub options: &'a CsvOptions,
    pub file: &'a FileShape,
    pub first_line: usize,
}

impl<'a> Fields<'a> {
    pub fn line(&self, row: usize) -> usize {
        self.first_line + self.records.lines_before(row, self.bytes)
    }

    /// The lines of some rows, which are in ascending order.
    pub fn lines(&self, rows: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut lines = Vec::new();
        let mut line = self.first_line;
        let mut counted = 0;
        for start in rows.map(|row| self.records.span(row, self.bytes).start) {
            line += count_lines(&self.bytes[counted..start]);
            counted = start;
            lines.push(line);
        }
        lines
    }

    /// The place of a row or of one of its fields, for a message.
    pub fn place(&self, line: usize, column: usize) -> String {
        let column = self.file.dialect.names.get(column).map(|name| format!(", column {name}")).unwrap_or_default();
        format!("{}: line {line}{column}", self.file.shown)
    }

    fn is_listed(&self, field: &[u8]) -> bool {
        self.options.lists_as_null(field)
    }

    /// The fields of a column that are neither empty nor among `null_values`, each with its row.
    pub fn values(&self, place: usize) -> Vec<(usize, &'a [u8])> {
        let fields = (0..self.records.len()).map(|row| (row, self.records.field(row, place)));
        fields.filter(|(_, field)| !field.is_empty() && !self.is_listed(field)).collect()
    }

    /// Whether a field stands for a value, and not for NULL.
    pub fn is_value(&self, field: &[u8]) -> bool {
        let trimmed = field.trim_ascii();
        let is_null = match self.options.null_values {
            Some(_) => self.is_listed(field) || self.is_listed(trimmed),
            None => is_null_word(trimmed),
        };
        !trimmed.is_empty() && !is_null
    }

    /// The column as its reading's type, if all values fit or are `bad`. Those are NULL.
    ///
    /// `null_words` counts the values such as N/A.
    pub fn typed(
        &self,
        place: usize,
        reading: &Reading,
        null_words: &mut usize,
        mut is_bad: impl FnMut(&[u8]) -> bool,
    ) -> Option<ArrayRef> {
        let text = self.records.text();
        let fields = self.records.column(place).map(|range| text.get(range));
        if self.options.null_values.is_some() {
            let unlisted = fields.map(|field| field.filter(|field| !self.is_listed(field)).map(<[u8]>::trim_ascii));
            return parse_column(reading, unlisted, |field| self.is_listed(field) || is_bad(field)).ok();
        }
        let becomes_null = |field: &[u8]| {
            let is_word = is_null_word(field);
            *null_words += usize::from(is_word);
            is_word || is_bad(field)
        };
        parse_column(reading, fields.map(|field| field.map(<[u8]>::trim_ascii)), becomes_null).ok()
    }

    /// `text` is the records' text, which has been checked. The strings are plain ones, which take less memory than views.
    pub fn text(&self, text: &str, place: usize) -> ArrayRef {
        let fields = self.records.column(place);
        let mut column = StringBuilder::with_capacity(fields.len(), fields.clone().map(|range| range.len()).sum());
        let has_list = self.options.null_values.is_some();
        let empty_is_null = !self.options.is_text_dump();
        let has_literals = self.records.has_literals();
        for range in fields {
            if has_literals && let Some(literal) = self.records.literal(&range) {
                column.append_option(text.get(literal));
                continue;
            }
            match text.get(range) {
                Some(field) if !(field.is_empty() && empty_is_null || has_list && self.is_listed(field.as_bytes())) => {
                    column.append_value(field)
                }
                _ => column.append_null(),
            }
        }
        Arc::new(column.finish())
    }

    /// Where files have been joined, the second header may have a byte order mark, and behind that its quotes.
    fn is_header(&self, row: usize) -> bool {
        let names = &self.file.dialect.names;
        let records = self.records;
        let first = records.field(row, 0);
        let marked = first.strip_prefix(BYTE_ORDER_MARK);
        let bare = marked
            .map_or(first, |name| name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")).unwrap_or(name));
        let has_others =
            || (1..names.len()).all(|column| records.field(row, column).trim_ascii() == names[column].as_bytes());
        (names.len() > 1 || marked.is_some())
            && names.first().is_some_and(|name| name.as_bytes() == bare)
            && has_others()
    }

    /// Refuses broken bytes and a second header, and gives the fields' text.
    pub fn checked_text(&self) -> Result<&'a str> {
        let records = self.records;
        let text = simdutf8::basic::from_utf8(records.text());
        let header_start = self.file.dialect.names.first().and_then(|name| name.as_bytes().first());
        let looks_closer = text.is_err() || self.bytes.len() > MAX_FIELD;
        for row in 0..records.len() {
            let is_broken = |field: &[u8]| field.len() > MAX_FIELD || std::str::from_utf8(field).is_err();
            if looks_closer && let Some(column) = records.fields(row).position(is_broken) {
                let field = records.field(row, column);
                let error = if field.len() > MAX_FIELD { too_long() } else { wrong_encoding(field) };
                return Err(error.at(self.place(self.line(row), column)));
            }
            // One byte rules out nearly every row.
            let start = records.field(row, 0).first();
            if (start == header_start || start == Some(&BYTE_ORDER_MARK[0])) && self.is_header(row) {
                let help = match self.options.header {
                    Some(_) => {
                        "`header` is for files without one; remove it, or pass over the file's own with `skip_rows: 1`"
                    }
                    None => {
                        "several exports seem to be joined in one file; deliver them as files of a folder, or with one header"
                    }
                };
                let place = self.place(self.line(row), usize::MAX);
                return Err(Error::source("the header comes again").with_help(help).at(place));
            }
        }
        text.map_err(|_| wrong_encoding(records.text()).at(&self.file.shown))
    }

    /// What is wrong with a row that has too many fields or too few.
    #[inline]
    pub fn raggedness(&self, row: usize) -> Option<Error> {
        let Dialect { names, width, .. } = &self.file.dialect;
        let records = self.records;
        let has = records.width(row);
        if has == *width && has == names.len() {
            return None;
        }
        let extra = records.fields(row).skip(names.len()).find(|field| !field.trim_ascii().is_empty());
        let last = || Message::quote(&String::from_utf8_lossy(extra.unwrap_or_else(|| records.field(row, has - 1))));
        if has > *width || extra.is_some() {
            let count = format!("the row has {has} fields and the header {} names; ", names.len());
            let message = message![count, last(), " belongs to no column"];
            let help = "a value that holds the separator needs quotes; check `delimiter` and `quote`, and set `skip_rows` if the first line is a title";
            return Some(Error::source(message).with_help(help));
        }
        (has < *width && !self.options.allow_short_rows).then(|| {
            let count = format!(", with {has} of {width} fields, so the file may be cut off");
            let message = message!["the row ends after ", last(), count];
            let help =
                "have it delivered again; if the exporter leaves out empty last fields, set `allow_short_rows: true`";
            Error::source(message).with_help(help)
        })
    }
}
