//! What the rows of a JSON extract have shown so far, and the types that follow from that.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::rows::{JsonFiles, Rows};
use super::shape::{Shape, Wanted, add_members};
use crate::Result;
use crate::config::ChangeFormat;
use crate::source::find::file::Readable;
use crate::source::{Expect, Reader};
use crate::text::{has_name, same_name};
use crate::types::TEXT;

#[derive(Clone, Default, PartialEq)]
struct Shapes {
    members: IndexMap<String, Shape>,
    /// How many plain parts they have.
    columns: usize,
}

pub struct Survey<'a> {
    of: &'a JsonFiles<'a>,
    shapes: Shapes,
    /// The members that each file has had.
    names: Vec<HashSet<String>>,
}

/// How an extract's rows are decoded. A member that is left out means NULL, so its files share this.
#[derive(PartialEq)]
pub struct Types {
    pub decoded: SchemaRef,
    /// What the columns are to count as. Their values may be decoded as text.
    pub declared: SchemaRef,
    /// The members whose objects and arrays are to be decoded as their JSON text.
    pub texts: Vec<String>,
    /// The table's columns for which no row has a member.
    pub implied: Vec<String>,
}

/// Whether a value of this type is neither text nor nested.
fn is_plain(data_type: &DataType) -> bool {
    data_type.is_numeric() || data_type.is_temporal() || *data_type == DataType::Boolean
}

fn wanted(expect: &Expect, name: &str) -> Wanted {
    match expect.spec_for(name) {
        None => Wanted::Nothing,
        Some(spec) if spec.pinned == Some(TEXT) => Wanted::Text,
        Some(spec) if expect.quarantines && spec.settled_type().is_some_and(is_plain) => Wanted::Plain,
        Some(_) => Wanted::Values,
    }
}

impl Shapes {
    /// It gives the names of the rows' members.
    fn add(&mut self, rows: &Rows, of: &JsonFiles<'_>) -> Result<Vec<String>> {
        let mut known = IndexMap::<String, Wanted>::new();
        rows.each(&of.files[rows.part], |row| {
            add_members(&mut self.members, row, 0, &mut self.columns, |at, name| match known.get_index(at) {
                Some((usual, wanted)) if usual == name => *wanted,
                _ => *known.entry(name.to_owned()).or_insert_with(|| wanted(&of.reader.expect, name)),
            })
        })?;
        Ok(known.into_keys().collect())
    }
}

impl<'a> Survey<'a> {
    pub fn new(of: &'a JsonFiles<'a>) -> Self {
        Self { of, shapes: Shapes::default(), names: vec![HashSet::new(); of.files.len()] }
    }

    /// Most rows show nothing new, which is found side by side. The others are added in their order, as the columns have that.
    pub fn add(&mut self, round: &[Rows]) -> Result<()> {
        let usual = Mutex::new(vec![None; round.len()]);
        if !self.shapes.members.is_empty() {
            self.of.reader.each_side_by_side(round.len(), usize::MAX, |at| {
                let mut tried = self.shapes.clone();
                let names = tried.add(&round[at], self.of).ok().filter(|_| tried == self.shapes);
                usual.lock()[at] = names;
                Ok(())
            })?;
        }
        for (rows, names) in round.iter().zip(usual.into_inner()) {
            let names = match names {
                Some(names) => names,
                None => self.shapes.add(rows, self.of)?,
            };
            self.names[rows.part].extend(names);
        }
        Ok(())
    }

    /// Tells the table which columns each file has had, once all are read.
    pub fn finish(&self) {
        for names in &self.names {
            self.of.reader.expect.note_columns_of_file(&Vec::from_iter(names.iter().cloned()));
        }
    }

    /// The members that some row has.
    pub fn members(&self) -> impl Iterator<Item = &String> + Clone {
        self.shapes.members.keys()
    }

    pub fn types(&self) -> Types {
        let JsonFiles { reader, events, files, .. } = *self.of;
        let expect = &reader.expect;
        let own = &self.shapes.members;
        let implied = if own.is_empty() { Vec::new() } else { absent_members(reader, own, &files[0]) };
        let without_values = if own.is_empty() { &expect.usual } else { &implied };
        let shapes = own.iter().chain(without_values.iter().map(|name| (name, &Shape::Null)));

        let by_schema = |name: &str| events?.type_of(name);
        let mut fields = Vec::new();
        let mut texts = Vec::new();
        for (name, shape) in shapes {
            let settled =
                expect.spec_for(name).and_then(|spec| spec.pinned.or(spec.stored)).or_else(|| by_schema(name));
            let as_text = settled == Some(TEXT) && matches!(shape, Shape::Number { .. } | Shape::Boolean);
            fields.push(Field::new(
                name,
                if as_text { DataType::Utf8 } else { shape.data_type(settled.as_ref()) },
                true,
            ));
            if matches!((wanted(expect, name), shape), (Wanted::Text | Wanted::Plain, Shape::Text)) {
                texts.push(name.clone());
            }
        }
        let decoded = Arc::new(Schema::new(fields));
        let declare = |field: &FieldRef| match by_schema(field.name()) {
            Some(data_type) => Field::new(field.name(), data_type, true),
            None => declared(field, expect),
        };
        let declared = Arc::new(Schema::new(decoded.fields().iter().map(declare).collect::<Fields>()));
        Types { decoded, declared, texts, implied }
    }
}

/// The table's columns for which no row has a member. A writer that leaves NULLs out does so in all rows at times.
fn absent_members(reader: &Reader, shapes: &IndexMap<String, Shape>, file: &Readable) -> Vec<String> {
    let delivered: Vec<_> = shapes.keys().filter_map(|name| Some(reader.expect.spec_for(name)?.name)).collect();
    let is_delivered =
        |name: &str| has_name(&delivered, name) || file.folders.iter().any(|folder| same_name(&folder.name, name));
    // Under `rename`, a member with a column's name may be another column.
    let is_read_as_itself = |name: &str| reader.expect.spec_for(name).is_some_and(|spec| same_name(&spec.name, name));
    // A table's first events may be truncates, which have nothing but their own fields.
    let own_fields = reader.expect.changes.map_or(&[][..], ChangeFormat::event_columns);
    let has_no_values = shapes.keys().all(|name| own_fields.contains(&name.as_str()));
    let unseen_keys = reader.expect.keys.iter().filter(|_| has_no_values && reader.expect.is_first_load());
    reader
        .expect
        .optional_columns()
        .chain(unseen_keys)
        .filter(|name| !is_delivered(name) && is_read_as_itself(name))
        .cloned()
        .collect()
}

/// One text among a column's numbers makes all of them text. With a quarantine that is a bad value, and no new type.
fn declared(field: &Field, expect: &Expect) -> Field {
    let stored = expect.spec_for(field.name()).and_then(|spec| spec.stored);
    match stored.filter(|stored| is_plain(stored) && expect.quarantines) {
        Some(stored) if *field.data_type() == DataType::Utf8 => field.clone().with_data_type(stored),
        _ => field.clone(),
    }
}
