//! Cuts a JSON file into blocks of whole rows, which can be parsed side by side.

use std::fmt;
use std::io::{BufReader, Read};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde::de::{DeserializeSeed, Deserializer, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::message::{Message, message};
use crate::model::thresholds;
use crate::source::MAX_FIELD;
use crate::source::find::file::Readable;
use crate::source::intake::bytes::Text;
use crate::source::pieces::{Body, Cutter, Piece, Spot, Stream, Take, cut_stream};
use crate::text::{excerpt, some_of};
use crate::{Error, Result};

/// The most bytes in one row. It has room for the longest field and a little more.
const MAX_ROW: usize = MAX_FIELD + (1 << 20);

/// Fails once one row has taken more bytes than a field may have, before they are all in memory.
struct Limited<'a>(&'a mut dyn Read, &'a AtomicUsize);

impl Read for Limited<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.1.fetch_add(count, Relaxed) > MAX_ROW {
            Err(std::io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(count)
        }
    }
}

struct EachRow<'a>(&'a mut dyn FnMut(&RawValue) -> bool);

impl<'de> Visitor<'de> for EachRow<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        while let Some(row) = rows.next_element::<Box<RawValue>>()? {
            if !self.0(&row) {
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}

/// Goes down through an envelope to its rows. `path` is the rest of the way, and `None` once they are reached.
struct Envelope<'a> {
    path: Option<&'a str>,
    take: &'a mut dyn FnMut(&RawValue) -> bool,
}

impl<'de> DeserializeSeed<'de> for Envelope<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        if self.path.is_some() { value.deserialize_map(self) } else { value.deserialize_seq(EachRow(self.take)) }
    }
}

impl<'de> Visitor<'de> for Envelope<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let path = self.path.unwrap_or_default();
        let mut others = Vec::new();
        let mut is_found = false;
        while let Some(name) = members.next_key::<String>()? {
            // A member's own name may have a dot.
            match path.strip_prefix(&name).filter(|rest| rest.is_empty() || rest.starts_with('.')) {
                Some(_) if is_found => return Err(A::Error::custom(format!("an object has `{name}` twice"))),
                Some(rest) => {
                    members.next_value_seed(Envelope { path: rest.strip_prefix('.'), take: self.take })?;
                    is_found = true;
                }
                None => {
                    members.next_value::<IgnoredAny>()?;
                    others.push(excerpt(&name));
                }
            }
        }
        // An error message in place of the rows must not pass for an extract without any.
        if !is_found {
            return Err(A::Error::custom(format!("the object with [{}] has no `{path}`", some_of(&others))));
        }
        Ok(())
    }
}

/// Some whole JSON values, with nothing but white space between them.
pub type Block = Piece<JsonCutter>;

pub struct Marks {
    pub is_from_array: bool,
}

pub fn not_whole(file: &str, cause: &serde_json::Error, start: Spot) -> Error {
    let mut fault = cause.to_string();
    if let Some((what, _)) = fault.rsplit_once(" at line ") {
        let column = cause.column() + if cause.line() == 1 { start.column } else { 0 };
        fault = format!("{what} at line {} column {column}", start.lines + cause.line());
    }
    Error::source(format!("{file} is not whole JSON: {fault}"))
        .with_help("have it delivered again, as one object to a line or one array of objects, in UTF-8")
}

fn too_long(file: &str, place: &str) -> Error {
    Error::source(format!("{file}: {place} is longer than the limit of 64 MiB"))
        .with_help("deliver smaller rows; if the rows are an array inside one object, name that with `records`")
}

/// A file whose first bytes have been read.
pub struct Rest<T = Text> {
    pub text: T,
    start: Vec<u8>,
    is_array: bool,
    /// The path to the rows, if they are in an envelope.
    records: Option<String>,
}

impl<T: Read> Rest<T> {
    pub fn open(file: &Readable, records: Option<&str>, mut text: T) -> Result<Self> {
        let mut start = Vec::new();
        text.by_ref().take(64 << 10).read_to_end(&mut start).map_err(|cause| file.unreadable(&cause))?;
        let Some(&first) = start.trim_ascii_start().first() else {
            return Err(not_whole(&file.shown, &serde_json::Error::custom("it is empty"), Spot::default()));
        };
        Ok(Self { text, start, is_array: first == b'[' || records.is_some(), records: records.map(str::to_owned) })
    }

    /// Cuts all of the file into blocks.
    pub fn cut(&mut self, file: &Readable, take: Take<'_, JsonCutter>) -> Result<()> {
        let start = std::mem::take(&mut self.start);
        if self.is_array {
            return blocks_of_arrays(file, self.records.as_deref(), &mut start.as_slice().chain(&mut self.text), take);
        }
        let stream = Stream { start, spot: Spot::default(), input: &mut self.text };
        cut_stream(&JsonCutter::of(file), file, stream, true, take).map(drop)
    }
}

impl Rest {
    pub fn body(&self) -> Option<Body> {
        self.text.body(0, Spot::default()).filter(|_| !self.is_array)
    }
}

/// Cuts a file whose values follow each other, as a rule one to a line.
pub struct JsonCutter {
    shown: String,
}

impl JsonCutter {
    pub fn of(file: &Readable) -> Self {
        Self { shown: file.shown.clone() }
    }
}

impl Cutter for JsonCutter {
    type Marks = Marks;

    /// A block is large enough to give a full batch of most rows.
    fn piece_bytes() -> usize {
        4 * thresholds().chunk_bytes
    }

    fn cut(&self, text: &[u8], spot: Spot, is_last: bool) -> Result<Option<(usize, Marks)>> {
        let bytes = &text[..text.len().min(MAX_ROW + 1)];
        let end = match is_last && bytes.len() <= MAX_ROW {
            true => Some(bytes.len()),
            false => last_line_between_objects(bytes).or_else(|| end_of_last_value(bytes)),
        };
        if end.is_none() && bytes.len() > MAX_ROW {
            return Err(too_long(&self.shown, &format!("the row at line {}", spot.lines + 1)));
        }
        Ok(end.map(|end| (end, Marks { is_from_array: false })))
    }

    fn likely_end(&self, text: &[u8]) -> Option<usize> {
        last_line_between_objects(text)
    }

    fn extent(text: &[u8]) -> Spot {
        let column = memchr::memrchr(b'\n', text).map_or(text.len(), |last| text.len() - last - 1);
        Spot { lines: memchr::memchr_iter(b'\n', text).count(), column }
    }
}

/// The end of the last whole value that is certain without parsing. Inside a value, `}` and `{` have a comma or a quote between them.
fn last_line_between_objects(bytes: &[u8]) -> Option<usize> {
    let is_between = |&end: &usize| bytes[..end].trim_ascii_end().ends_with(b"}") && bytes.get(end + 1) == Some(&b'{');
    memchr::memrchr_iter(b'\n', bytes).find(is_between).map(|end| end + 1)
}

/// The same by parsing. After a fault, that is the end of all, so that the block's reader tells of it.
fn end_of_last_value(bytes: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    let mut end = None;
    // To the parser, a number that is cut off after its sign, its point or its `e` is a wrong one.
    let is_in_last_number = |cause: &serde_json::Error| {
        let last_line = bytes.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        cause.line() > memchr::memchr_iter(b'\n', bytes).count() && cause.column() >= last_line.len()
    };
    while let Some(value) = values.next() {
        match value {
            // A number at the very end may go on.
            Ok(_) if values.byte_offset() < bytes.len() => end = Some(values.byte_offset()),
            Err(cause) if !cause.is_eof() && !is_in_last_number(&cause) => return Some(bytes.len()),
            _ => break,
        }
    }
    end
}

/// Only a parser can tell where the items of an array end.
fn blocks_of_arrays(
    file: &Readable,
    records: Option<&str>,
    input: &mut dyn Read,
    take: Take<'_, JsonCutter>,
) -> Result<()> {
    let row_bytes = AtomicUsize::new(0);
    let mut rows = 0;
    let mut bytes = Vec::new();
    let mut failure = None;
    let mut blocks = 0;
    let mut block_of = |bytes: &mut Vec<u8>| {
        blocks += 1;
        let text = std::mem::take(bytes).into();
        Block { number: blocks - 1, text, spot: Spot::default(), marks: Marks { is_from_array: true } }
    };
    let mut visit = |row: &RawValue| {
        row_bytes.store(0, Relaxed);
        rows += 1;
        bytes.extend(row.get().as_bytes());
        bytes.push(b'\n');
        if bytes.len() >= JsonCutter::piece_bytes() {
            failure = take(block_of(&mut bytes)).err();
        }
        failure.is_none()
    };
    let mut parser =
        serde_json::Deserializer::from_reader(BufReader::with_capacity(64 << 10, Limited(input, &row_bytes)));
    let parsed = match records {
        None => parser.deserialize_seq(EachRow(&mut visit)).and_then(|()| parser.end()),
        // The pages of an API may follow each other in one file.
        Some(_) => loop {
            match (Envelope { path: records, take: &mut visit }).deserialize(&mut parser).map(|()| parser.end()) {
                Ok(Err(more)) if more.is_syntax() => {}
                Ok(ended) => break ended,
                failed => break failed.map(drop),
            }
        },
    };
    failure.map_or_else(|| take(block_of(&mut bytes)), Err)?;
    match parsed {
        Ok(()) => Ok(()),
        Err(cause) if cause.io_error_kind() == Some(std::io::ErrorKind::FileTooLarge) => {
            Err(too_long(&file.shown, &format!("row {}", rows + 1)))
        }
        Err(cause) if cause.is_io() => Err(file.unreadable(&cause.into())),
        Err(cause) if cause.is_data() && records.is_some() => {
            let fault =
                message![&file.shown, " has no array where `records` says: ", Message::value(cause.to_string())];
            Err(Error::source(fault)
                .with_help("check the delivery, and that `records` is the path to the rows, such as data.items"))
        }
        Err(cause) => Err(not_whole(&file.shown, &cause, Spot::default())),
    }
}
