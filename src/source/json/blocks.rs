//! Cuts a JSON file into blocks of whole rows, which can be parsed side by side.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde::de::{DeserializeSeed, Deserializer, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::message::{Message, message};
use crate::model::thresholds;
use crate::source::MAX_FIELD;
use crate::source::find::file::Readable;
use crate::source::intake::bytes::Text;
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

/// Where a block begins in its file: after so many lines, and so many bytes into the next.
#[derive(Clone, Copy, Default)]
pub struct Start {
    pub lines: usize,
    bytes: usize,
}

/// Some whole JSON values, with nothing but white space between them.
pub struct Block {
    pub bytes: Vec<u8>,
    pub start: Start,
    pub is_from_array: bool,
}

/// A block is large enough to give a full batch of most rows.
fn block_bytes() -> usize {
    4 * thresholds().chunk_bytes
}

pub fn not_whole(file: &Readable, cause: &serde_json::Error, start: Start) -> Error {
    let mut fault = cause.to_string();
    if let Some((what, _)) = fault.rsplit_once(" at line ") {
        let column = cause.column() + if cause.line() == 1 { start.bytes } else { 0 };
        fault = format!("{what} at line {} column {column}", start.lines + cause.line());
    }
    Error::source(format!("{} is not whole JSON: {fault}", file.shown))
        .with_help("have it delivered again, as one object to a line or one array of objects, in UTF-8")
}

fn too_long(file: &Readable, place: &str) -> Error {
    Error::source(format!("{}: {place} is longer than the limit of 64 MiB", file.shown))
        .with_help("deliver smaller rows; if the rows are an array inside one object, name that with `records`")
}

/// `records` is the path to the rows, if they are in an envelope.
pub fn each_block(
    file: &Readable,
    records: Option<&str>,
    text: &mut Text,
    take: impl FnMut(Block) -> Result<()>,
) -> Result<()> {
    let mut input = BufReader::with_capacity(64 << 10, text);
    match input.fill_buf().map_err(|cause| file.unreadable(&cause))?.trim_ascii_start().first() {
        None => Err(not_whole(file, &serde_json::Error::custom("it is empty"), Start::default())),
        Some(first) if *first == b'[' || records.is_some() => blocks_of_arrays(file, records, &mut input, take),
        Some(_) => blocks_of_lines(file, &mut input, take),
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

fn blocks_of_lines(file: &Readable, input: &mut dyn Read, mut take: impl FnMut(Block) -> Result<()>) -> Result<()> {
    let mut bytes = Vec::new();
    let mut start = Start::default();
    loop {
        // A long row doubles what is read, so that it is not searched again and again.
        let wanted = block_bytes().max(bytes.len()).min(MAX_ROW + 1 - bytes.len());
        bytes.reserve(wanted);
        if input.take(wanted as u64).read_to_end(&mut bytes).map_err(|cause| file.unreadable(&cause))? < wanted {
            return take(Block { bytes, start, is_from_array: false });
        }
        let Some(end) = last_line_between_objects(&bytes).or_else(|| end_of_last_value(&bytes)) else {
            if bytes.len() > MAX_ROW {
                return Err(too_long(file, &format!("the row at line {}", start.lines + 1)));
            }
            continue;
        };
        let rest = bytes.split_off(end);
        let next = Start {
            lines: start.lines + memchr::memchr_iter(b'\n', &bytes).count(),
            bytes: memchr::memrchr(b'\n', &bytes).map_or(start.bytes + end, |last| end - last - 1),
        };
        take(Block { bytes, start, is_from_array: false })?;
        (bytes, start) = (rest, next);
    }
}

/// Only a parser can tell where the items of an array end.
fn blocks_of_arrays(
    file: &Readable,
    records: Option<&str>,
    input: &mut dyn Read,
    mut take: impl FnMut(Block) -> Result<()>,
) -> Result<()> {
    let row_bytes = AtomicUsize::new(0);
    let mut rows = 0;
    let mut bytes = Vec::new();
    let mut failure = None;
    let block_of =
        |bytes: &mut Vec<u8>| Block { bytes: std::mem::take(bytes), start: Start::default(), is_from_array: true };
    let mut visit = |row: &RawValue| {
        row_bytes.store(0, Relaxed);
        rows += 1;
        bytes.extend(row.get().as_bytes());
        bytes.push(b'\n');
        if bytes.len() >= block_bytes() {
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
            Err(too_long(file, &format!("row {}", rows + 1)))
        }
        Err(cause) if cause.is_io() => Err(file.unreadable(&cause.into())),
        Err(cause) if cause.is_data() && records.is_some() => {
            let fault =
                message![&file.shown, " has no array where `records` says: ", Message::value(cause.to_string())];
            Err(Error::source(fault)
                .with_help("check the delivery, and that `records` is the path to the rows, such as data.items"))
        }
        Err(cause) => Err(not_whole(file, &cause, Start::default())),
    }
}
