//! What the rows of a JSON extract have shown so far, and the types that follow from that.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::rows::{JsonFiles, Rows, in_row};
use super::shape::{Shape, Wanted, add_members};
use crate::Result;
use crate::config::ChangeFormat;
use crate::source::find::file::Readable;
use crate::source::{Expect, Reader};
use crate::text::{has_name, same_name};
use crate::types::TEXT;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shapes {
    members: IndexMap<String, Shape>,
    /// How many plain parts they have.
    columns: usize,
}

/// A row that has shown something new, or a fault. These rows alone, in their order, show all that the extract does.
#[derive(Serialize, Deserialize)]
pub struct Witness {
    file: usize,
    number: usize,
    row: String,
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

/// What the table wants of each member that has been asked about, in the order of the rows.
type Wishes = IndexMap<String, Wanted>;

impl Shapes {
    fn add_row(&mut self, row: &str, wishes: &mut Wishes, expect: &Expect) -> Result<()> {
        add_members(&mut self.members, row, 0, &mut self.columns, |at, name| match wishes.get_index(at) {
            Some((usual, wanted)) if usual == name => *wanted,
            _ => *wishes.entry(name.to_owned()).or_insert_with(|| wanted(expect, name)),
        })
    }

    /// It gives the names of the rows' members.
    pub fn add(&mut self, rows: &Rows<'_>, of: &JsonFiles<'_>) -> Result<Vec<String>> {
        let mut wishes = Wishes::new();
        rows.each(&of.files[rows.part], |row| self.add_row(row, &mut wishes, &of.reader.expect))?;
        Ok(wishes.into_keys().collect())
    }

    /// The same, and it finds the witnesses among the rows. Most blocks have none, and are gone through only once.
    pub fn add_with_witnesses(
        &mut self,
        rows: &Rows<'_>,
        of: &JsonFiles<'_>,
        witnesses: &mut Vec<Witness>,
    ) -> Result<Vec<String>> {
        let mut before = self.clone();
        let names = self.add(rows, of);
        if names.is_ok() && *self == before {
            return names;
        }
        let mut tried = before.clone();
        let mut wishes = Wishes::new();
        for (number, row) in (rows.before + 1..).zip(rows.texts()) {
            let has_fault = tried.add_row(row, &mut wishes, &of.reader.expect).is_err();
            if has_fault || tried != before {
                witnesses.push(Witness { file: rows.part, number, row: row.to_owned() });
                before.clone_from(&tried);
            }
            if has_fault || before == *self && names.is_ok() {
                break;
            }
        }
        names
    }

    /// Takes in what other threads or tasks have found.
    pub fn add_witnesses(&mut self, witnesses: &[Witness], of: &JsonFiles<'_>) -> Result<()> {
        let mut wishes = Wishes::new();
        for Witness { file, number, row } in witnesses {
            self.add_row(row, &mut wishes, &of.reader.expect)
                .map_err(|error| in_row(error, &of.files[*file], *number))?;
        }
        Ok(())
    }

    /// The members that some row has.
    pub fn members(&self) -> impl Iterator<Item = &String> + Clone {
        self.members.keys()
    }

    pub fn types(&self, of: &JsonFiles<'_>) -> Types {
        let JsonFiles { reader, events, files, .. } = *of;
        let expect = &reader.expect;
        let own = &self.members;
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
