//! JSON extracts: one object to a line, or one array of objects, which may be inside an envelope.
//!
//! The first pass finds types that lose no value, which Arrow's own inference does not promise. The second decodes.

mod envelope;
mod rows;
mod shape;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};
use indexmap::IndexMap;
use regex::{Captures, Regex};

use self::rows::FileRows;
use self::shape::{Shape, Wanted, add_members, with_nested_as_text};
use super::changes::debezium::Events;
use super::find::file::{Readable, replaced};
use super::intake::typed::{BatchPlace, Intake, Part, RowNumbers};
use super::{Extract, Reader};
use crate::message::Message;
use crate::model::{SourceFile, thresholds};
use crate::text::{has_name, same_name, yaml_scalar};
use crate::types::TEXT;
use crate::{Error, Result};

pub use envelope::arrays_in_envelope;
pub use shape::Members;

/// Each object takes room for every member that any object has, so a batch is also limited in those.
const BATCH_CELLS: usize = 1 << 20;

/// An escaped backslash, or a character that is escaped as a UTF-16 surrogate pair.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}").expect("the pattern is valid")
});

/// The row with its surrogate pairs as the characters themselves. Arrow's decoder gets those from U+20000 on wrong.
fn without_surrogate_pairs(row: &str) -> Cow<'_, str> {
    ESCAPES.replace_all(row, |found: &Captures<'_>| match &found[0] {
        r"\\" => found[0].to_owned(),
        pair => serde_json::from_str(&format!("\"{pair}\"")).unwrap_or_else(|_| pair.to_owned()),
    })
}

pub fn read(reader: &Reader, records: Option<&str>, files: &[Readable]) -> Result<Extract> {
    let spec = |name: &str| reader.expect.spec_for(name);
    let mut shapes = IndexMap::new();
    let mut columns = 0;
    let known = RefCell::new(HashMap::new());
    let wanted = |name: &str| {
        *known.borrow_mut().entry(name.to_owned()).or_insert_with(|| match spec(name) {
            None => Wanted::Nothing,
            Some(spec) if spec.pinned == Some(TEXT) => Wanted::Text,
            Some(spec) if reader.expect.quarantines && spec.settled_type().is_some_and(is_plain) => Wanted::Plain,
            Some(_) => Wanted::Values,
        })
    };

    // The first pass finds the members and their shapes.
    let events = Events::of(&reader.expect);
    let mut surveyed = Vec::new();
    let mut rows_of_files = Vec::new();
    for file in files {
        let rows = FileRows::new(reader, records, events.as_ref(), file)?;
        surveyed.push(rows.each_new(|row| add_members(&mut shapes, row, 0, &mut columns, wanted))?);
        rows_of_files.push(rows);
        reader.expect.note_columns_of_file(&known.take().into_keys().collect::<Vec<_>>());
    }
    events.iter().try_for_each(Events::check_spellings).map_err(|error| error.at(&files[0].shown))?;
    let has_members = !shapes.is_empty();
    let implied = if has_members { absent_members(reader, &shapes, &files[0]) } else { Vec::new() };
    let without_values = if has_members { &implied } else { &reader.expect.usual };
    shapes.extend(without_values.iter().map(|name| (name.clone(), Shape::Null)));

    let by_schema = |name: &str| events.as_ref()?.type_of(name);
    let field = |(name, shape): (&String, &Shape)| {
        let settled = spec(name).and_then(|spec| spec.pinned.or(spec.stored)).or_else(|| by_schema(name));
        let as_text = settled == Some(TEXT) && matches!(shape, Shape::Number { .. } | Shape::Boolean);
        Field::new(name, if as_text { DataType::Utf8 } else { shape.data_type(settled.as_ref()) }, true)
    };
    // A member that is left out means NULL, so the files share one schema.
    let schema = Arc::new(Schema::new(shapes.iter().map(field).collect::<Fields>()));
    let declared = |field: &FieldRef| match by_schema(field.name()) {
        Some(data_type) => Field::new(field.name(), data_type, true),
        None => declared(field, reader),
    };
    let declared = Arc::new(Schema::new(schema.fields().iter().map(declared).collect::<Fields>()));
    let intake = Intake::new(reader, &files.iter().map(|file| Part::of(file, declared.clone())).collect::<Vec<_>>())?;
    let mut texts = Vec::new();
    for (name, shape) in &shapes {
        if matches!((wanted(name), shape), (Wanted::Text | Wanted::Plain, Shape::Text)) {
            texts.push(name.as_str());
        }
    }

    // The second decodes them.
    for (part, rows) in rows_of_files.iter().enumerate() {
        if decode(rows, &intake, part, &schema, &texts)? != surveyed[part] {
            return Err(replaced(&files[part].shown));
        }
    }
    let mut extract = intake.finish(surveyed)?;
    let is_plain_json = records.is_none() && events.is_none();
    if is_plain_json && has_members && extract.row_count() == files.len() {
        let delivered = shapes.keys().filter(|name| !implied.contains(name));
        extract.refusals.extend(refusal_of_envelope(reader, &files[0], delivered)?);
    }
    if let ([file], true, 1) = (files, is_plain_json, extract.row_count()) {
        extract.delivered.is_one_object = envelope::is_one_object(file)?;
    }
    extract.delivered.implied = implied;
    Ok(extract)
}

/// The table's columns for which no row has a member. A writer that leaves NULLs out does so in all rows at times.
fn absent_members(reader: &Reader, shapes: &IndexMap<String, Shape>, file: &Readable) -> Vec<String> {
    let delivered: Vec<_> = shapes.keys().filter_map(|name| Some(reader.expect.spec_for(name)?.name)).collect();
    let is_delivered =
        |name: &str| has_name(&delivered, name) || file.folders.iter().any(|folder| same_name(&folder.name, name));
    // Under `rename`, a member with a column's name may be another column.
    let is_read_as_itself = |name: &str| reader.expect.spec_for(name).is_some_and(|spec| same_name(&spec.name, name));
    reader.expect.optional_columns().filter(|name| !is_delivered(name) && is_read_as_itself(name)).cloned().collect()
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

/// Whether a value of this type is neither text nor nested.
fn is_plain(data_type: &DataType) -> bool {
    data_type.is_numeric() || data_type.is_temporal() || *data_type == DataType::Boolean
}

/// One text among a column's numbers makes all of them text. With a quarantine that is a bad value, and no new type.
fn declared(field: &Field, reader: &Reader) -> Field {
    let stored = reader.expect.spec_for(field.name()).and_then(|spec| spec.stored);
    match stored.filter(|stored| is_plain(stored) && reader.expect.quarantines) {
        Some(stored) if *field.data_type() == DataType::Utf8 => field.clone().with_data_type(stored),
        _ => field.clone(),
    }
}

/// `texts` are the members whose objects and arrays are to be decoded as their JSON text.
fn decode(rows: &FileRows<'_>, intake: &Intake, part: usize, schema: &Schema, texts: &[&str]) -> Result<SourceFile> {
    let places = intake.places(part);
    let undecodable = |cause: arrow::error::ArrowError| {
        Error::source(Message::value(cause.to_string())).with_help("correct the extract, or exclude the column")
    };
    let batch_rows = thresholds().batch_rows;
    let builder = arrow::json::ReaderBuilder::new(Arc::new(schema.project(places)?))
        .with_coerce_primitive(true)
        .with_batch_size(batch_rows);
    let mut decoder = builder.build_decoder().map_err(undecodable)?;
    let mut done = rows.loaded;
    let mut waiting_bytes = 0;
    let mut waiting_objects = 0;
    let leaves: usize = places.iter().map(|&place| crate::types::leaf_count(schema.field(place).data_type())).sum();
    let mut flush = |decoder: &mut arrow::json::reader::Decoder| -> Result<()> {
        let Some(batch) = decoder.flush().map_err(undecodable)? else { return Ok(()) };
        intake.push(BatchPlace { part, rows: RowNumbers::After(done) }, batch.num_rows(), batch.columns())?;
        done += batch.num_rows();
        Ok(())
    };
    let read = rows.each_new(|row| {
        let may_nest = !texts.is_empty() && row.bytes().skip(1).any(|byte| byte == b'{' || byte == b'[');
        let flat = may_nest.then(|| with_nested_as_text(row, |name| texts.contains(&name))).transpose()?;
        let row = flat.as_deref().unwrap_or(row);
        decoder.decode(without_surrogate_pairs(row).as_bytes()).map_err(undecodable)?;
        waiting_bytes += row.len();
        waiting_objects += memchr::memchr_iter(b'{', row.as_bytes()).count();
        if decoder.len() < batch_rows && waiting_bytes < 16 << 20 && waiting_objects * leaves < BATCH_CELLS {
            return Ok(());
        }
        (waiting_bytes, waiting_objects) = (0, 0);
        flush(&mut decoder)
    })?;
    flush(&mut decoder).map(|()| read)
}
