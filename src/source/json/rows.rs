//! Opens JSON files, and splits their blocks into rows.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::blocks::{Block, JsonCutter, Rest, not_whole};
use crate::message::Message;
use crate::source::changes::debezium::{Events, no_event};
use crate::source::find::file::Readable;
use crate::source::intake::bytes::Text;
use crate::source::pieces::{Relay, Stretch};
use crate::source::{Progress, Reader};
use crate::{Error, ErrorKind, Result};

/// Some rows that follow each other in one file.
#[derive(Default)]
pub struct Rows<'a> {
    /// The number of that file.
    pub part: usize,
    /// How many of its rows come before them.
    pub before: usize,
    text: Cow<'a, str>,
    places: Vec<Range<usize>>,
    /// The line on which each begins. There are none in an array, or unless the reader wants its rows' origins.
    pub lines: Vec<usize>,
}

/// What is wrong with the row after some others.
enum Fault {
    /// It says where it is.
    InSyntax(Error),
    InRow(Error),
}

impl Fault {
    fn in_file(self, file: &Readable, row: usize) -> Error {
        match self {
            Self::InSyntax(error) => error,
            Self::InRow(error) => in_row(error, file, row),
        }
    }
}

impl Rows<'_> {
    /// Takes the rows out of the events in a text. `starts` gets the place of each row's event.
    fn add_events(
        &mut self,
        text: &str,
        events: &Events<'_>,
        starts: &mut Vec<usize>,
        broken: impl Fn(serde_json::Error) -> Fault,
    ) -> Result<(), Fault> {
        let mut unwrapper = events.unwrapper();
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        loop {
            let start = text.len() - text[values.byte_offset()..].trim_ascii_start().len();
            let Some(event) = values.next() else { return Ok(()) };
            let event = event.map_err(|cause| match cause.is_data() {
                true => Fault::InRow(no_event(Message::value(cause.to_string()))),
                false => broken(cause),
            })?;
            let take = |row: &str| {
                self.places.push(self.text.len()..self.text.len() + row.len());
                self.text.to_mut().push_str(row);
                starts.push(start);
            };
            unwrapper.rows_of(event, take).map_err(Fault::InRow)?;
        }
    }

    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.places.iter().map(|place| &self.text[place.clone()])
    }

    /// Hands over each row, and says where a fault of the source is.
    pub fn each(&self, file: &Readable, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
        for (number, row) in (self.before + 1..).zip(self.texts()) {
            take(row).map_err(|error| in_row(error, file, number))?;
        }
        Ok(())
    }
}

pub fn in_row(error: Error, file: &Readable, number: usize) -> Error {
    if error.kind() == ErrorKind::Source { error.at(format!("{}: row {number}", file.shown)) } else { error }
}

/// The files of one extract.
pub struct JsonFiles<'a> {
    pub reader: &'a Reader,
    /// The path to the rows, if they are in an envelope.
    pub records: Option<&'a str>,
    /// It is set if each row is inside a Debezium event.
    pub events: Option<&'a Events<'a>>,
    pub files: &'a [Readable],
    /// For each file, how many of its rows have been loaded before.
    loaded: Vec<OnceLock<usize>>,
}

/// What it takes to number the rows of one stretch.
pub struct RowCounter {
    pub part: usize,
    loaded: usize,
    /// How many of the file's rows come before the next block.
    pub counted: Arc<Relay<usize>>,
}

impl<'a> JsonFiles<'a> {
    pub fn new(
        reader: &'a Reader,
        records: Option<&'a str>,
        events: Option<&'a Events<'a>>,
        files: &'a [Readable],
    ) -> Self {
        Self { reader, records, events, files, loaded: vec![OnceLock::new(); files.len()] }
    }

    pub fn open(&self, stretch: &Stretch, progress: Progress) -> Result<(JsonCutter, RowCounter, Rest)> {
        let part = stretch.file;
        let file = &self.files[part];
        let loaded = match self.loaded[part].get() {
            Some(loaded) => *loaded,
            None => Text::measure_loaded_part(file, None, |text| self.count_rows(part, text))?,
        };
        self.loaded[part].get_or_init(|| loaded);
        let rest = Rest::open(file, self.records, Text::open(file, None, progress)?)?;
        let counted = Arc::new(Relay::new(stretch.part.as_ref().map_or(0, |own| own.rows_before)));
        Ok((JsonCutter::of(file), RowCounter { part, loaded, counted }, rest))
    }

    fn count_rows(&self, part: usize, text: &mut Text) -> Result<usize> {
        let file = &self.files[part];
        let mut count = 0;
        Rest::open(file, self.records, text)?.cut(file, &mut |block| {
            let (rows, fault) = self.split(part, &block);
            count += rows.places.len();
            fault.map_or(Ok(()), |fault| Err(fault.in_file(file, count + 1)))
        })?;
        Ok(count)
    }

    /// The rows of a block that have not been loaded before, and any fault that follows them.
    ///
    /// It waits until the blocks before this one have been split.
    pub fn rows_of<'b>(&self, counter: &RowCounter, block: &'b Block) -> (Rows<'b>, Result<()>) {
        let turn = counter.counted.turn(block.number);
        let (mut rows, fault) = self.split(counter.part, block);
        let count = rows.places.len();
        let before = turn.take(|counted| std::mem::replace(counted, *counted + count));
        let passed_over = counter.loaded.saturating_sub(before).min(count);
        rows.before = before + passed_over;
        rows.places.drain(..passed_over);
        rows.lines.drain(..passed_over.min(rows.lines.len()));
        (rows, fault.map_or(Ok(()), |fault| Err(fault.in_file(&self.files[counter.part], before + count + 1))))
    }

    /// A line `null` is no row. Kafka has one after each delete.
    fn split<'b>(&self, part: usize, block: &'b Block) -> (Rows<'b>, Option<Fault>) {
        let is_from_array = block.marks.is_from_array;
        let broken = |cause: serde_json::Error| Fault::InSyntax(not_whole(&self.files[part].shown, &cause, block.spot));
        let mut rows = Rows { part, ..Rows::default() };
        let Ok(text) = simdutf8::basic::from_utf8(&block.text) else {
            let values = serde_json::Deserializer::from_slice(&block.text).into_iter::<&RawValue>();
            let cause = values.filter_map(Result::err).next();
            return (rows, Some(broken(cause.unwrap_or_else(|| serde::de::Error::custom("it is not UTF-8")))));
        };

        // For each row, where in the text its value begins.
        let mut starts = Vec::new();
        let split = match self.events {
            Some(events) => rows.add_events(text, events, &mut starts, broken),
            None => values_of::<&RawValue>(text).try_for_each(|row| {
                let row = row.map_err(broken)?.get();
                let start = row.as_ptr().addr() - text.as_ptr().addr();
                if is_from_array || row != "null" {
                    rows.places.push(start..start + row.len());
                    starts.push(start);
                }
                Ok(())
            }),
        };
        if self.reader.wants_origins && !is_from_array {
            rows.lines = lines_at(&starts, text, block.spot.lines + 1);
        }
        if self.events.is_none() {
            rows.text = text.into();
        }
        (rows, split.err())
    }
}

/// The line of each of these places, which ascend.
fn lines_at(places: &[usize], text: &str, first_line: usize) -> Vec<usize> {
    let mut lines = Vec::new();
    let mut line = first_line;
    let mut counted = 0;
    for &place in places {
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..place]).count();
        counted = place;
        lines.push(line);
    }
    lines
}

fn values_of<'a, T: Deserialize<'a>>(text: &'a str) -> impl Iterator<Item = serde_json::Result<T>> {
    serde_json::Deserializer::from_str(text).into_iter()
}
