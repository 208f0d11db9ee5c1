//! Opens a file, and says where its records end, so that threads can parse it in chunks.

use std::io::Read;

use super::dialect;
use super::dialect::Dialect;
use super::quotes::{Quotes, count_lines, without_padding};
use super::records::Records;
use super::trailer::WithoutTrailer;
use crate::config::CsvOptions;
use crate::message::{Message, message};
use crate::model::{SourceFile, thresholds};
use crate::source::changes::dms;
use crate::source::find::file::Readable;
use crate::source::intake::bytes::Text;
use crate::source::intake::expect::{Expect, too_many_columns};
use crate::source::intake::tail::Line;
use crate::source::pieces::{Body, Cutter, Spot, Stream};
use crate::source::{MAX_FIELD, Progress};
use crate::types::MAX_COLUMNS;
use crate::{Error, Result};

/// The header is looked for in the first bytes. Only a file that has few lines there is read further for it.
const HEAD_BYTES: usize = 256 << 10;
const MAX_HEAD_BYTES: usize = 4 << 20;
const MAX_RECORD: usize = 4 * MAX_FIELD;

/// DOS marks the end of a text with Ctrl-Z.
const END_MARK: u8 = 0x1a;

/// How one file is cut.
#[derive(Clone)]
pub struct Chunker {
    shown: String,
    pub dialect: Dialect,
    /// A line with a stray quote is a chunk of its own, and no error.
    sets_strays_aside: bool,
}

/// What cutting has shown of a chunk.
pub struct Marks {
    /// It is one line, which cannot be split into fields.
    pub has_stray_quote: bool,
    /// It ends with the mark that ends the file, which is no part of a record.
    has_end_mark: bool,
    pub quotes: Quotes,
}

/// A file after its header.
pub struct Rest<'a> {
    file: &'a Readable,
    text: WithoutTrailer,
    /// Read and not yet handed out. It starts at a record, after so many `lines`.
    pending: Vec<u8>,
    lines: usize,
    /// Where in the text the records begin, unless some of the file's are left out.
    offset: Option<usize>,
}

/// What is known of a file's last lines once all of it has been read.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct FileEnd {
    pub skipped: Vec<Line>,
    pub ends_abruptly: bool,
    pub refusal: Option<Error>,
}

/// `bytes` holds something that is not UTF-8.
pub fn wrong_encoding(bytes: &[u8]) -> Error {
    Error::source(message![Message::quote(&String::from_utf8_lossy(bytes)), " is not in the expected encoding"])
        .with_help("files are UTF-8 unless the system says otherwise; set `encoding`, such as `encoding: windows-1252`")
        .needing("encoding")
}

pub fn too_long() -> Error {
    Error::source("a field is longer than the limit of 64 MiB")
        .with_help("look for a quote that is never closed, and check `delimiter` and `quote`")
}

/// Appends up to `count` bytes, and tells whether the file has ended.
fn fill(text: &mut WithoutTrailer, buffer: &mut Vec<u8>, count: usize, file: &Readable) -> Result<bool> {
    buffer.reserve(count);
    let read = text.take(count as u64).read_to_end(buffer).map_err(|cause| file.unreadable(&cause))?;
    if read < count {
        buffer.pop_if(|last| *last == END_MARK);
    }
    Ok(read < count)
}

/// Reads a file's header.
pub fn open<'a>(
    file: &'a Readable,
    options: &CsvOptions,
    expect: &Expect,
    progress: Progress,
) -> Result<(Chunker, Rest<'a>)> {
    let trailer_lines = options.skip_last_rows.unwrap_or(0);
    let mut text = WithoutTrailer::new(Text::open(file, options.encoding, progress)?, trailer_lines);
    let mut pending = Vec::new();
    let mut ended = fill(&mut text, &mut pending, HEAD_BYTES, file)?;
    while !ended
        && count_lines(&pending) < options.skip_rows.unwrap_or(0).saturating_add(3)
        && pending.len() < MAX_HEAD_BYTES
    {
        ended = fill(&mut text, &mut pending, 4 * HEAD_BYTES, file)?;
    }
    let whole_lines = if ended {
        Some(pending.len())
    } else {
        memchr::memrchr2(b'\n', b'\r', &pending[..pending.len() - 1]).map(|end| end + 1)
    };
    let Some(whole_lines) = whole_lines else {
        let has_many = b",;\t|".iter().any(|mark| memchr::memchr_iter(*mark, &pending).count() > MAX_COLUMNS);
        let endless = Error::source("its first line does not end within 4 MiB, which is past the limit for a header")
            .with_help("check that it is a CSV file");
        return Err(if has_many { too_many_columns() } else { endless }.at(&file.shown));
    };
    let whole_lines =
        whole_lines + usize::from(pending[..whole_lines].ends_with(b"\r") && pending.get(whole_lines) == Some(&b'\n'));
    let options = &*dms::options_for(file, options, &pending);
    let dialect = dialect::find(&pending[..whole_lines], options, expect).map_err(|error| error.at(&file.shown))?;
    let header_end = dialect.header_end;
    let lines = count_lines(&pending[..header_end]);
    pending.drain(..header_end);

    let has_all = trailer_lines == 0 && file.grown_from.is_none();
    let mut rest = Rest { file, text, pending, lines, offset: has_all.then_some(header_end) };
    let loaded = Text::measure_loaded_part(file, options.encoding, |text| {
        let length = std::io::copy(text, &mut std::io::sink()).map_err(|cause| file.unreadable(&cause))?;
        Ok(usize::try_from(length).unwrap_or(usize::MAX))
    })?;
    if loaded > header_end {
        rest.pass_over(loaded - header_end)?;
    }
    Ok((Chunker { shown: file.shown.clone(), dialect, sets_strays_aside: expect.quarantines }, rest))
}

impl Rest<'_> {
    /// Drops the next bytes, which have been loaded before.
    fn pass_over(&mut self, mut count: usize) -> Result<()> {
        let mut last = b'\n';
        while count > 0 && self.has_pending()? {
            let bytes: Vec<_> = self.pending.drain(..count.min(self.pending.len())).collect();
            let is_split_break = last == b'\r' && bytes.starts_with(b"\n");
            self.lines += count_lines(&bytes) - usize::from(is_split_break);
            count -= bytes.len();
            last = bytes.last().copied().unwrap_or(last);
        }
        if !b"\r\n".contains(&last) && self.has_pending()? && !b"\r\n".contains(&self.pending[0]) {
            let line = self.lines + 1;
            let message = format!("{}: line {line} has grown, so it was cut off when it was loaded", self.file.shown);
            let help = "go back to before that load with `pipetree restore`, or load the table anew with --init; then run it again";
            return Err(Error::source(message).with_help(help));
        }
        Ok(())
    }

    /// Reads on if nothing is pending, and tells whether the file has had more.
    fn has_pending(&mut self) -> Result<bool> {
        if self.pending.is_empty() {
            fill(&mut self.text, &mut self.pending, HEAD_BYTES, self.file)?;
        }
        Ok(!self.pending.is_empty())
    }

    pub fn encoding(&self) -> &'static str {
        self.text.text().encoding.name()
    }

    fn spot(&self) -> Spot {
        Spot { lines: self.lines, column: 0 }
    }

    pub fn body(&self) -> Option<Body> {
        self.text.text().body(self.offset?, self.spot())
    }

    pub fn stream(&mut self) -> Stream<'_> {
        Stream { start: std::mem::take(&mut self.pending), spot: self.spot(), input: &mut self.text }
    }

    /// The first chunk of about what was read with the header, which is enough for a sample. `None` if it has no record.
    pub fn sample(mut self, chunker: &Chunker) -> Result<Option<(Vec<u8>, Spot, Marks)>> {
        loop {
            let wanted = self.pending.len().clamp(1, 16 << 20);
            let has_ended = fill(&mut self.text, &mut self.pending, wanted, self.file)?;
            if let Some((length, marks)) = chunker.cut(&self.pending, self.spot(), has_ended)? {
                let spot = self.spot();
                self.pending.truncate(length);
                return Ok(Some((self.pending, spot, marks)));
            }
            if has_ended {
                return Ok(None);
            }
        }
    }

    /// All of it has been read.
    pub fn finish(self, chunker: &Chunker) -> Result<(SourceFile, FileEnd)> {
        let syntax = chunker.dialect.syntax;
        let mut skipped = Vec::new();
        let mut records = Records::default();
        for line in self.text.skipped() {
            let line = without_padding(line, syntax);
            records.parse(&line, syntax, 1);
            skipped.extend(records.lines(&line, 0..records.len()));
        }
        let ends_abruptly = self.text.ends_abruptly();
        let refusal = self.text.text().refusal_of_encoding(self.file);
        Ok((self.text.into_text().finish(self.file)?, FileEnd { skipped, ends_abruptly, refusal }))
    }
}

impl Marks {
    /// The records of the chunk that has these marks.
    pub fn records<'a>(&self, chunk: &'a [u8]) -> &'a [u8] {
        &chunk[..chunk.len() - usize::from(self.has_end_mark)]
    }
}

impl Cutter for Chunker {
    type Marks = Marks;

    fn piece_bytes() -> usize {
        thresholds().chunk_bytes
    }

    fn cut(&self, text: &[u8], spot: Spot, is_last: bool) -> Result<Option<(usize, Marks)>> {
        let bytes = if is_last { text.strip_suffix(&[END_MARK]).unwrap_or(text) } else { text };
        if bytes.is_empty() {
            return Ok(None);
        }
        let quotes = Quotes::scan(bytes, self.dialect.syntax);
        if is_last && quotes.unclosed.is_none() && quotes.stray.is_none() {
            return Ok(Some((
                text.len(),
                Marks { has_stray_quote: false, has_end_mark: bytes.len() < text.len(), quotes },
            )));
        }
        // Records before a fault go first, so that errors come in the order of the file.
        if let Some(length) = quotes.whole_records(bytes) {
            return Ok(Some((length, Marks { has_stray_quote: false, has_end_mark: false, quotes })));
        }
        // The file's end mark would look like text after a closing quote.
        if !is_last && bytes.ends_with(&[END_MARK]) {
            return Ok(None);
        }
        if self.sets_strays_aside && quotes.stray.is_some() {
            if let Some(length) = self.line_with_stray_quote(bytes, &quotes, is_last) {
                return Ok(Some((length, Marks { has_stray_quote: true, has_end_mark: false, quotes })));
            }
            // The text may end within that line.
            if !is_last && count_lines(bytes) <= 1 && bytes.len() <= MAX_FIELD {
                return Ok(None);
            }
        }
        self.check_unfinished(bytes, &quotes, spot, is_last).map(|()| None)
    }

    /// A quote counts only at the start of a field, so a scan that begins inside one finds its way back as a rule.
    fn likely_end(&self, text: &[u8]) -> Option<usize> {
        Quotes::scan(text, self.dialect.syntax).whole_records(text)
    }

    fn extent(text: &[u8]) -> Spot {
        Spot { lines: count_lines(text), column: 0 }
    }
}

impl Chunker {
    /// The length of the first line, if it has the stray quote and is a whole row. Otherwise nothing tells where rows begin.
    fn line_with_stray_quote(&self, bytes: &[u8], quotes: &Quotes, is_last: bool) -> Option<usize> {
        let field = quotes.stray.as_ref()?;
        let end = memchr::memchr2(b'\n', b'\r', bytes).filter(|end| field.start < *end)?;
        let separators = memchr::memmem::find_iter(&bytes[..end], self.dialect.syntax.delimiter.as_bytes()).count();
        let is_whole = field.end < end || separators + 1 == self.dialect.width;
        let may_get_its_lf = &bytes[end..] == b"\r" && !is_last;
        (is_whole && !may_get_its_lf).then(|| end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")))
    }

    /// Fails if the one record in `bytes` cannot become a good one by reading on.
    fn check_unfinished(&self, bytes: &[u8], quotes: &Quotes, spot: Spot, is_last: bool) -> Result<()> {
        let separators = || quotes.separators(bytes, self.dialect.syntax.delimiter);
        let at = |offset: usize| {
            let column = self.dialect.names.get(separators().take_while(|&at| at < offset).count());
            let column = column.map(|name| format!(", column {name}")).unwrap_or_default();
            format!("{}: line {}{column}", self.shown, spot.lines + 1 + count_lines(&bytes[..offset]))
        };
        let shown = |from: usize| {
            Message::quote(
                String::from_utf8_lossy(&bytes[from..bytes.len().min(from + 240)]).lines().next().unwrap_or_default(),
            )
        };
        let advice = "have the file delivered again; if quotes are plain text in it, set `quote: \"\"`";
        if let Some(field) = &quotes.stray {
            let message = message!["the quote that opens ", shown(field.start), " is not closed at the end of a field"];
            let syntax = self.dialect.syntax;
            let is_escaped = |quote| memchr::memmem::find(&bytes[field.start..], &[b'\\', quote]).is_some();
            let help = if syntax.escape.is_none() && syntax.quote.is_some_and(is_escaped) {
                r#"if a backslash escapes the quotes in this file, set `escape: "\\"` on the system"#.to_owned()
            } else {
                format!("a quote inside quotes is written twice; {advice}")
            };
            return Err(Error::source(message).with_help(help).at(at(field.start)));
        }
        if is_last && let Some(open) = quotes.unclosed {
            let fault = message!["the quote that opens ", shown(open), " is never closed, so the file may be cut off"];
            return Err(Error::source(fault).with_help(advice).at(at(open)));
        }
        if separators().nth(MAX_COLUMNS + 1).is_some() {
            return Err(too_many_columns().at(at(0)));
        }
        let last_field = separators().last().map_or(0, |at| at + 1);
        if bytes.len() - last_field > MAX_FIELD + 2 || bytes.len() > MAX_RECORD {
            Err(too_long().at(at(last_field)))
        } else {
            Ok(())
        }
    }
}
