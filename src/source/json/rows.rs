//! Finds the rows of a JSON file, one at a time.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde::de::{DeserializeSeed, Deserializer, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::message::{Message, message};
use crate::model::SourceFile;
use crate::source::changes::debezium::Events;
use crate::source::find::file::Readable;
use crate::source::intake::bytes::Text;
use crate::source::{MAX_FIELD, Reader};
use crate::text::{excerpt, some_of};
use crate::{Error, ErrorKind, Result};

/// Fails once one row has taken more bytes than a field may have, before they are all in memory.
struct Limited<'a>(&'a mut Text, &'a AtomicUsize);

impl Read for Limited<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.1.fetch_add(count, Relaxed) > MAX_FIELD + (1 << 20) {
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

pub struct FileRows<'a> {
    reader: &'a Reader,
    /// The path to the rows, if they are in an envelope.
    records: Option<&'a str>,
    /// It is set if each row is inside a Debezium event.
    events: Option<&'a Events<'a>>,
    file: &'a Readable,
    /// How many rows a grown file had when it was loaded. That is 0 for any other file.
    pub loaded: usize,
}

impl<'a> FileRows<'a> {
    pub fn new(
        reader: &'a Reader,
        records: Option<&'a str>,
        events: Option<&'a Events<'a>>,
        file: &'a Readable,
    ) -> Result<Self> {
        let all = Self { reader, records, events, file, loaded: 0 };
        Ok(Self { loaded: Text::measure_loaded_part(file, None, |text| each_row(&all, text, |_| Ok(())))?, ..all })
    }

    /// Hands over the text of each row after those that are loaded.
    pub fn each_new(&self, take: impl FnMut(&str) -> Result<()>) -> Result<SourceFile> {
        let progress = self.reader.progress.clone();
        let mut text = Text::open(self.file, None, Arc::new(move |bytes| progress(bytes / 2)))?;
        each_row(self, &mut text, take)?;
        text.finish(self.file)
    }
}

/// It tells how many rows there are in all.
fn each_row(of: &FileRows<'_>, text: &mut Text, mut take: impl FnMut(&str) -> Result<()>) -> Result<usize> {
    let FileRows { reader, records, events, file, loaded } = *of;
    let mut unwrapper = events.map(Events::unwrapper);
    let mut take = |text: &str| match &mut unwrapper {
        Some(unwrapper) => unwrapper.row_of(text)?.map_or(Ok(()), &mut take),
        None => take(text),
    };
    let row_bytes = AtomicUsize::new(0);
    let mut rows = 0;
    let mut failure = None;
    let mut input = BufReader::with_capacity(64 << 10, Limited(text, &row_bytes));
    let first = input.fill_buf().map_err(|cause| file.unreadable(&cause))?.trim_ascii_start().first().copied();
    let mut visit = |row: &RawValue| {
        row_bytes.store(0, Relaxed);
        rows += 1;
        let taken = if rows > loaded { take(row.get()) } else { Ok(()) };
        failure = reader.resources.check_not_stopped().and(taken).err();
        failure.is_none()
    };
    let mut parser = serde_json::Deserializer::from_reader(input);
    let parsed = match first {
        None => Err(serde_json::Error::custom("it is empty")),
        // The pages of an API may follow each other in one file.
        Some(_) if records.is_some() => loop {
            match (Envelope { path: records, take: &mut visit }).deserialize(&mut parser).map(|()| parser.end()) {
                Ok(Err(more)) if more.is_syntax() => {}
                Ok(ended) => break ended,
                failed => break failed.map(drop),
            }
        },
        Some(b'[') => parser.deserialize_seq(EachRow(&mut visit)).and_then(|()| parser.end()),
        Some(_) => parser.into_iter::<Option<Box<RawValue>>>().try_for_each(|row| match row? {
            Some(row) if !visit(&row) => Err(serde_json::Error::custom("stopped")),
            Some(_) => Ok(()),
            // A line `null` is no row. Kafka has one after each delete.
            None => {
                row_bytes.store(0, Relaxed);
                Ok(())
            }
        }),
    };
    match (failure, parsed) {
        (Some(error), _) if error.kind() == ErrorKind::Source => Err(error.at(format!("{}: row {rows}", file.shown))),
        (Some(error), _) => Err(error),
        (None, Err(cause)) if cause.io_error_kind() == Some(std::io::ErrorKind::FileTooLarge) => {
            let fault = format!("{}: row {} is longer than the limit of 64 MiB", file.shown, rows + 1);
            let help = "deliver smaller rows; if the rows are an array inside one object, name that with `records`";
            Err(Error::source(fault).with_help(help))
        }
        (None, Err(cause)) if cause.is_io() => Err(file.unreadable(&cause.into())),
        (None, Err(cause)) if cause.is_data() && records.is_some() => Err(Error::source(message![
            &file.shown,
            " has no array where `records` says: ",
            Message::value(cause.to_string())
        ])
        .with_help("check the delivery, and that `records` is the path to the rows, such as data.items")),
        (None, Err(cause)) => Err(Error::source(format!("{} is not whole JSON: {cause}", file.shown))
            .with_help("have it delivered again, as one object to a line or one array of objects, in UTF-8")),
        (None, Ok(())) => Ok(rows),
    }
}
