//! JSON extracts: one object to a line, or one array of objects, which may be inside an envelope.
//!
//! Its types lose no value, which Arrow's own inference does not promise. The rows are decoded in those of the first ones, while
//! all are surveyed. Only if later rows call for other types is the extract read again.

mod blocks;
mod envelope;
mod on_cluster;
mod pass;
mod rows;
mod shape;
mod survey;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use self::pass::{Found, Pass};
use self::rows::{JsonFiles, Rows};
use self::shape::with_nested_as_text;
use self::survey::{Shapes, Types};
use super::changes::debezium::Events;
use super::find::file::{Readable, replaced};
use super::intake::typed::{BatchPlace, Intake, Part, RowNumbers};
use super::pieces::{Cutter, Stretch};
use super::{Extract, Reader};
use crate::message::Message;
use crate::model::{SourceFile, thresholds};
use crate::text::yaml_scalar;
use crate::{Error, Result};

pub use blocks::{JsonCutter, Rest};
pub use envelope::arrays_in_envelope;
pub use on_cluster::JsonJob;
pub use shape::{Member, Members};

/// Each object takes room for every member that any object has, so a batch is also limited in those.
const BATCH_CELLS: usize = 1 << 20;

/// An escaped backslash, or a character that is escaped as a UTF-16 surrogate pair.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}").expect("the pattern is valid")
});

/// The row with its surrogate pairs as the characters themselves. Arrow's decoder gets those from U+20000 on wrong.
fn without_surrogate_pairs(row: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\\', row.as_bytes()).is_none() {
        return Cow::Borrowed(row);
    }
    ESCAPES.replace_all(row, |found: &Captures<'_>| match &found[0] {
        r"\\" => found[0].to_owned(),
        pair => serde_json::from_str(&format!("\"{pair}\"")).unwrap_or_else(|_| pair.to_owned()),
    })
}

/// What the first rows show. They are about one block, and the event that says which table all must be of is among them.
fn first_shapes(all: &JsonFiles<'_>) -> Result<Shapes> {
    let mut shapes = Shapes::default();
    let mut bytes = 0;
    let has_enough = |bytes: usize| bytes >= JsonCutter::piece_bytes() / 2 && all.events.is_none_or(Events::has_table);
    for stretch in Stretch::all(all.files.len()) {
        let (_, counter, mut rest) = all.open(&stretch, Arc::new(|_| ()))?;
        let mut has_stopped = false;
        let cut = rest.cut(&all.files[stretch.file], &mut |block| {
            all.reader.resources.check_not_stopped()?;
            let (rows, fault) = all.rows_of(&counter, &block);
            shapes.add(&rows, all).and(fault)?;
            bytes += rows.texts().map(str::len).sum::<usize>();
            has_stopped = has_enough(bytes);
            if has_stopped { Err(Error::interrupted()) } else { Ok(()) }
        });
        if has_stopped {
            break;
        }
        cut?;
    }
    Ok(shapes)
}

/// Makes a pass, here or on a cluster. With `surveys`, the `shapes` are those of the first rows.
fn pass(
    all: &JsonFiles<'_>,
    (shapes, surveys): (&Shapes, bool),
    decoding: Option<&Decoding<'_>>,
) -> Result<(Found, BTreeMap<usize, SourceFile>)> {
    match all.reader.executors_for(all.files) {
        Some(executors) => on_cluster::pass(executors, all, (shapes, surveys), decoding),
        None => Pass::new(all, surveys.then_some(shapes), decoding).read(&Stretch::all(all.files.len())),
    }
}

pub fn read(reader: &Reader, records: Option<&str>, files: &[Readable]) -> Result<Extract> {
    let events = Events::of(&reader.expect);
    let all = JsonFiles::new(reader, records, events.as_ref(), files);
    let mut shapes = first_shapes(&all)?;
    let attempt = Decoding::new(&all, shapes.types(&all)).ok();
    let (found, read) = pass(&all, (&shapes, true), attempt.as_ref())?;
    shapes.add_witnesses(&found.witnesses, &all)?;
    found.failure.map_or(Ok(()), Err)?;
    for number in 0..files.len() {
        reader.expect.note_columns_of_file(found.names.get(&number).map_or(&[], Vec::as_slice));
    }

    let has_doubts =
        events.as_ref().map(Events::settle_spellings).transpose().map_err(|error| error.at(&files[0].shown))?;
    let types = shapes.types(&all);
    let decoding =
        match attempt.filter(|attempt| !found.has_given_up && attempt.types == types && has_doubts != Some(true)) {
            Some(decoding) => decoding,
            None => {
                let decoding = Decoding::new(&all, types)?;
                let (found, again) = pass(&all, (&shapes, false), Some(&decoding))?;
                found.failure.map_or(Ok(()), Err)?;
                if let Some((changed, _)) = read.values().zip(again.values()).find(|(first, second)| first != second) {
                    return Err(replaced(&changed.path));
                }
                decoding
            }
        };

    let mut extract = decoding.intake.finish(read.into_values().collect())?;
    let is_plain_json = records.is_none() && events.is_none();
    if is_plain_json && shapes.members().next().is_some() && extract.row_count() == files.len() {
        extract.refusals.extend(refusal_of_envelope(reader, &files[0], shapes.members())?);
    }
    if let ([file], true, 1) = (files, is_plain_json, extract.row_count()) {
        extract.delivered.is_one_object = envelope::is_one_object(file)?;
    }
    extract.delivered.omits_nulls = true;
    extract.delivered.implied = decoding.types.implied;
    Ok(extract)
}

/// An envelope that is read without `records` would be one row. `members` are its own.
fn refusal_of_envelope<'a>(
    reader: &Reader,
    file: &Readable,
    mut members: impl Iterator<Item = &'a String> + Clone,
) -> Result<Option<Error>> {
    if members.clone().any(|name| reader.expect.knows(name)) {
        return Ok(None);
    }
    let longest = arrays_in_envelope(file)?.into_iter().max_by_key(|(_, length)| *length);
    let (Some((path, _)), Some(member)) = (longest, members.next()) else { return Ok(None) };
    let error = Error::source(format!("{} is one object, and may be an envelope around the rows", file.shown));
    Ok(Some(error.needing("records").with_help(format!(
        "if the rows are an array in it, set `records: {}` on the system; if the object is a row, pin one of its members, as in `columns: {{ {}: string }}`",
        yaml_scalar(&path),
        yaml_scalar(member)
    ))))
}

/// Takes an extract's rows in, in one set of types.
struct Decoding<'a> {
    of: &'a JsonFiles<'a>,
    types: Types,
    intake: Intake,
}

impl<'a> Decoding<'a> {
    fn new(of: &'a JsonFiles<'a>, types: Types) -> Result<Self> {
        let parts: Vec<_> = of.files.iter().map(|file| Part::of(file, types.declared.clone())).collect();
        Ok(Self { of, intake: Intake::new(of.reader, &parts)?, types })
    }

    fn decode(&self, rows: &Rows<'_>) -> Result<()> {
        let Types { decoded, texts, .. } = &self.types;
        let part = rows.part;
        let places = self.intake.places(part);
        let undecodable = |cause: arrow::error::ArrowError| {
            Error::source(Message::value(cause.to_string())).with_help("correct the extract, or exclude the column")
        };
        let batch_rows = thresholds().batch_rows;
        let builder = arrow::json::ReaderBuilder::new(Arc::new(decoded.project(places)?))
            .with_coerce_primitive(true)
            .with_batch_size(batch_rows.min(rows.texts().len() + 1));
        let mut decoder = builder.build_decoder().map_err(undecodable)?;
        let mut done = rows.before;
        let mut waiting_objects = 0;
        let leaves: usize =
            places.iter().map(|&place| crate::types::leaf_count(decoded.field(place).data_type())).sum();
        let mut flush = |decoder: &mut arrow::json::reader::Decoder| -> Result<()> {
            let Some(batch) = decoder.flush().map_err(undecodable)? else { return Ok(()) };
            let lines = rows.lines.get(done - rows.before..).unwrap_or_default();
            let place = BatchPlace { part, rows: RowNumbers::OnLines { before: done, lines } };
            self.intake.push(place, batch.num_rows(), batch.columns())?;
            done += batch.num_rows();
            Ok(())
        };
        rows.each(&self.of.files[part], |row| {
            let may_nest = !texts.is_empty() && memchr::memchr2(b'{', b'[', &row.as_bytes()[1..]).is_some();
            let flat =
                may_nest.then(|| with_nested_as_text(row, |name| texts.iter().any(|text| text == name))).transpose()?;
            let row = flat.as_deref().unwrap_or(row);
            decoder.decode(without_surrogate_pairs(row).as_bytes()).map_err(undecodable)?;
            waiting_objects += memchr::memchr_iter(b'{', row.as_bytes()).count();
            if decoder.len() < batch_rows && waiting_objects * leaves < BATCH_CELLS {
                return Ok(());
            }
            waiting_objects = 0;
            flush(&mut decoder)
        })?;
        flush(&mut decoder)
    }
}
