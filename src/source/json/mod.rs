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

use arrow::datatypes::{DataType, Field, Fields, Schema};
use indexmap::IndexMap;
use regex::{Captures, Regex};

use super::file::Readable;
use super::typed::{Intake, Part};
use super::{Extract, Reader};
use crate::model::{SourceFile, thresholds};
use crate::text::yaml_scalar;
use crate::types::TEXT;
use crate::{Error, ErrorKind, Result};
pub use envelope::find_envelope;
use rows::each_row;
use shape::{Shape, Wanted, add_members, with_nested_as_text};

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
    let (mut shapes, mut columns) = (IndexMap::new(), 0);
    let known = RefCell::new(HashMap::new());
    let wanted = |name: &str| {
        *known.borrow_mut().entry(name.to_owned()).or_insert_with(|| match spec(name) {
            None => Wanted::Nothing,
            Some(spec) if spec.pinned == Some(TEXT) => Wanted::Text,
            Some(spec) if reader.expect.quarantines && spec.settled_type().is_some_and(is_plain) => Wanted::Plain,
            Some(_) => Wanted::Values,
        })
    };
    let surveyed = files
        .iter()
        .map(|file| each_row(reader, records, file, |row| add_members(&mut shapes, row, 0, &mut columns, wanted)))
        .collect::<Result<Vec<_>>>()?;
    if shapes.is_empty() {
        shapes.extend(reader.expect.usual.iter().map(|name| (name.clone(), Shape::Null)));
    }
    let field = |(name, shape): (&String, &Shape)| {
        let settled = spec(name).and_then(|spec| spec.pinned.or(spec.stored));
        let as_text = settled == Some(TEXT) && matches!(shape, Shape::Number { .. } | Shape::Boolean);
        Field::new(
            name,
            if as_text { DataType::Utf8 } else { shape.data_type(matches!(settled, Some(DataType::Decimal128(..)))) },
            true,
        )
    };
    // A member that is left out means NULL, so the files share one schema.
    let schema = Arc::new(Schema::new(shapes.iter().map(field).collect::<Fields>()));
    let declared =
        Arc::new(Schema::new(schema.fields().iter().map(|field| declared(field, reader)).collect::<Fields>()));
    let intake = Intake::new(reader, &files.iter().map(|file| Part::of(file, declared.clone())).collect::<Vec<_>>())?;
    let mut texts = Vec::new();
    for (name, shape) in &shapes {
        if matches!((wanted(name), shape), (Wanted::Text | Wanted::Plain, Shape::Text)) {
            texts.push(name.as_str());
        }
    }
    for (index, (file, surveyed)) in files.iter().zip(&surveyed).enumerate() {
        if decode(reader, &intake, &Layout { records, schema: &schema, texts: &texts }, (index, file))? != *surveyed {
            return Err(Error::new(ErrorKind::Io, format!("{} was replaced while it was being read", file.shown))
                .with_help("run again"));
        }
    }
    let mut extract = intake.finish(surveyed)?;
    if records.is_none() && extract.row_count() == files.len() {
        extract.notes.extend(note_on_envelope(reader, &files[0], &shapes)?);
    }
    Ok(extract)
}

/// An envelope that is read without `records` is one row, which lacks the columns that the table needs.
fn note_on_envelope(reader: &Reader, file: &Readable, shapes: &IndexMap<String, Shape>) -> Result<Option<String>> {
    if shapes.keys().any(|name| reader.expect.knows(name)) {
        return Ok(None);
    }
    Ok(find_envelope(file)?.map(|path| {
        format!("{} is one object; if the rows are an array in it, set `records: {}`", file.shown, yaml_scalar(&path))
    }))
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

/// What the first pass has found of the rows.
struct Layout<'a> {
    records: Option<&'a str>,
    schema: &'a Schema,
    /// The members whose objects and arrays are to be decoded as their JSON text.
    texts: &'a [&'a str],
}

fn decode(
    reader: &Reader,
    intake: &Intake,
    layout: &Layout<'_>,
    (index, file): (usize, &Readable),
) -> Result<SourceFile> {
    let Layout { records, schema, texts } = *layout;
    let places = intake.places(index);
    let undecodable = |cause: arrow::error::ArrowError| {
        Error::source(cause.to_string()).with_help("correct the extract, or exclude the column")
    };
    let batch_rows = thresholds().batch_rows;
    let builder = arrow::json::ReaderBuilder::new(Arc::new(schema.project(places)?))
        .with_coerce_primitive(true)
        .with_batch_size(batch_rows);
    let mut decoder = builder.build_decoder().map_err(undecodable)?;
    let (mut done, mut waiting_bytes, mut waiting_objects) = (0, 0, 0);
    let leaves: usize = places.iter().map(|&place| crate::types::leaf_count(schema.field(place).data_type())).sum();
    let mut flush = |decoder: &mut arrow::json::reader::Decoder| -> Result<()> {
        let Some(batch) = decoder.flush().map_err(undecodable)? else { return Ok(()) };
        intake.push((index, done), index, Some(done), batch.num_rows(), |place| {
            batch.column(places.partition_point(|&p| p < place)).clone()
        })?;
        done += batch.num_rows();
        Ok(())
    };
    let read = each_row(reader, records, file, |row| {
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
