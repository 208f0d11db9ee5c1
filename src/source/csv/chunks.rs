//! Cuts a file into chunks of whole records, so that threads can parse them apart.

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
use crate::source::{MAX_FIELD, Progress};
use crate::types::MAX_COLUMNS;
use crate::{Error, Result};

/// The header is looked for in the first bytes. Only a file that has few lines there is read further for it.
const HEAD_BYTES: usize = 256 << 10;
const MAX_HEAD_BYTES: usize = 4 << 20;
const MAX_RECORD: usize = 4 * MAX_FIELD;

pub struct Chunker<'a> {
    file: &'a Readable,
    text: WithoutTrailer,
    pub dialect: Dialect,
    /// Read and not yet handed out. It starts at a record, on line `line`.
    pending: Vec<u8>,
    line: usize,
    /// All of the file has been read, though some of it may be pending.
    ended: bool,
    /// A line with a stray quote is a chunk of its own, and no error.
    sets_strays_aside: bool,
}

/// What has been put into a chunk.
pub struct Piece {
    pub first_line: usize,
    /// It is one line, which cannot be split into fields.
    pub has_stray_quote: bool,
    pub quotes: Quotes,
}

/// What is known of a file once all of it has been read.
pub struct FileEnd {
    pub read: SourceFile,
    /// How many fields its rows have.
    pub width: usize,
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
        // DOS marks the end of a text with Ctrl-Z.
        buffer.pop_if(|last| *last == 0x1a);
    }
    Ok(read < count)
}

impl<'a> Chunker<'a> {
    pub fn open(file: &'a Readable, options: &CsvOptions, expect: &Expect, progress: Progress) -> Result<Self> {
        let mut text =
            WithoutTrailer::new(Text::open(file, options.encoding, progress)?, options.skip_last_rows.unwrap_or(0));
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
            let endless =
                Error::source("its first line does not end within 4 MiB, which is past the limit for a header")
                    .with_help("check that it is a CSV file");
            return Err(if has_many { too_many_columns() } else { endless }.at(&file.shown));
        };
        let whole_lines = whole_lines
            + usize::from(pending[..whole_lines].ends_with(b"\r") && pending.get(whole_lines) == Some(&b'\n'));
        let options = &*dms::options_for(file, options, &pending);
        let dialect = dialect::find(&pending[..whole_lines], options, expect).map_err(|error| error.at(&file.shown))?;
        let line = 1 + count_lines(&pending[..dialect.header_end]);
        pending.drain(..dialect.header_end);
        let header_end = dialect.header_end;
        let mut chunker = Self { file, text, dialect, pending, line, ended, sets_strays_aside: expect.quarantines };
        let loaded = Text::measure_loaded_part(file, options.encoding, |text| {
            let length = std::io::copy(text, &mut std::io::sink()).map_err(|cause| file.unreadable(&cause))?;
            Ok(usize::try_from(length).unwrap_or(usize::MAX))
        })?;
        if loaded > header_end {
            chunker.pass_over(loaded - header_end)?;
        }
        Ok(chunker)
    }

    /// Drops the next bytes, which have been loaded before.
    fn pass_over(&mut self, mut count: usize) -> Result<()> {
        let mut bytes = Vec::new();
        let mut last = b'\n';
        while count > 0 && !self.is_used_up() {
            bytes.clear();
            self.read_on(&mut bytes, count.min(HEAD_BYTES))?;
            let is_split_break = last == b'\r' && bytes.starts_with(b"\n");
            self.line += count_lines(&bytes) - usize::from(is_split_break);
            count -= bytes.len();
            last = bytes.last().copied().unwrap_or(last);
        }
        bytes.clear();
        self.read_on(&mut bytes, 1)?;
        if !b"\r\n".contains(&last) && bytes.first().is_some_and(|next| !b"\r\n".contains(next)) {
            let message =
                format!("{}: line {} has grown, so it was cut off when it was loaded", self.file.shown, self.line);
            let help = "go back to before that load with `pipetree restore`, or load the table anew with --init; then run it again";
            return Err(Error::source(message).with_help(help));
        }
        self.pending.splice(..0, bytes);
        Ok(())
    }

    pub fn encoding(&self) -> &'static str {
        self.text.text().encoding.name()
    }

    /// Puts the next records into `chunk`, or gives `None` at the end of the file.
    pub fn next(&mut self, chunk: &mut Vec<u8>) -> Result<Option<Piece>> {
        self.cut(chunk, thresholds().chunk_bytes)
    }

    /// The same for the records that were read with the header, which are enough for a sample.
    pub fn head(&mut self, chunk: &mut Vec<u8>) -> Result<Option<Piece>> {
        self.cut(chunk, self.pending.len())
    }

    /// Appends up to `count` bytes, the pending ones first.
    fn read_on(&mut self, chunk: &mut Vec<u8>, count: usize) -> Result<()> {
        let taken = count.min(self.pending.len());
        chunk.extend_from_slice(&self.pending[..taken]);
        self.pending.drain(..taken);
        if !self.ended && taken < count {
            self.ended = fill(&mut self.text, chunk, count - taken, self.file)?;
        }
        Ok(())
    }

    fn is_used_up(&self) -> bool {
        self.ended && self.pending.is_empty()
    }

    /// Takes the whole records among the next `wanted` bytes, or as many more bytes as the first record needs.
    fn cut(&mut self, chunk: &mut Vec<u8>, mut wanted: usize) -> Result<Option<Piece>> {
        chunk.clear();
        let mut has_stray_quote = false;
        let (length, quotes) = loop {
            self.read_on(chunk, wanted)?;
            let quotes = Quotes::scan(chunk, self.dialect.syntax);
            let is_whole = self.is_used_up() && quotes.unclosed.is_none() && quotes.stray.is_none();
            // Records before a fault go first, so that errors come in the order of the file.
            match if is_whole { Some(chunk.len()) } else { quotes.whole_records(chunk) } {
                Some(length) => break (length, quotes),
                None if self.sets_strays_aside && quotes.stray.is_some() => {
                    if let Some(length) = self.line_with_stray_quote(chunk, &quotes) {
                        has_stray_quote = true;
                        break (length, quotes);
                    }
                    // The chunk may end within that line.
                    if self.is_used_up() || count_lines(chunk) > 1 || chunk.len() > MAX_FIELD {
                        self.check_unfinished(chunk, &quotes)?;
                    }
                }
                None => self.check_unfinished(chunk, &quotes)?,
            }
            wanted = chunk.len().clamp(thresholds().chunk_bytes, 16 << 20);
        };
        self.pending.splice(..0, chunk.drain(length..));
        let first_line = self.line;
        self.line += count_lines(chunk);
        Ok((length > 0).then_some(Piece { first_line, has_stray_quote, quotes }))
    }

    /// The length of the first line, if it has the stray quote and is a whole row. Otherwise nothing tells where rows begin.
    fn line_with_stray_quote(&self, bytes: &[u8], quotes: &Quotes) -> Option<usize> {
        let field = quotes.stray.as_ref()?;
        let end = memchr::memchr2(b'\n', b'\r', bytes).filter(|end| field.start < *end)?;
        let separators = memchr::memmem::find_iter(&bytes[..end], self.dialect.syntax.delimiter.as_bytes()).count();
        let is_whole = field.end < end || separators + 1 == self.dialect.width;
        let may_get_its_lf = &bytes[end..] == b"\r" && !self.is_used_up();
        (is_whole && !may_get_its_lf).then(|| end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")))
    }

    /// Fails if the one record in `bytes` cannot become a good one by reading on.
    fn check_unfinished(&self, bytes: &[u8], quotes: &Quotes) -> Result<()> {
        let separators = || quotes.separators(bytes, self.dialect.syntax.delimiter);
        let at = |offset: usize| {
            let column = self.dialect.names.get(separators().take_while(|&at| at < offset).count());
            let column = column.map(|name| format!(", column {name}")).unwrap_or_default();
            format!("{}: line {}{column}", self.file.shown, self.line + count_lines(&bytes[..offset]))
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
        if self.is_used_up()
            && let Some(open) = quotes.unclosed
        {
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

    pub fn finish(self) -> Result<FileEnd> {
        let mut skipped = Vec::new();
        let mut records = Records::default();
        for line in self.text.skipped() {
            let line = without_padding(line, self.dialect.syntax);
            records.parse(&line, self.dialect.syntax, 1);
            skipped.extend(records.lines(&line, 0..records.len()));
        }
        let ends_abruptly = self.text.ends_abruptly();
        let refusal = self.text.text().refusal_of_encoding(self.file);
        let read = self.text.into_text().finish(self.file)?;
        Ok(FileEnd { read, width: self.dialect.width, skipped, ends_abruptly, refusal })
    }
}
