//! The columns of the events: those that the table has now, and those that only its pending changes still have.

use arrow::datatypes::{DataType, Field};

use super::values::Reading;
use crate::Result;
use crate::source::Expect;
use crate::source::database::connection::Connection;
use crate::source::database::postgres;
use crate::source::database::relation::Relation;
use crate::text::same_name;
use crate::types::TEXT;

pub struct EventColumn {
    /// Its name in the database, and the type that it counts as.
    pub field: Field,
    /// Its name after `rename`. A column that has been renamed in the database may have had two others.
    table_name: String,
    pub reading: Reading,
    /// It is part of the key, or `where` reads it.
    pub places_row: bool,
}

pub struct EventColumns<'a> {
    pub all: Vec<EventColumn>,
    expect: &'a Expect,
}

impl<'a> EventColumns<'a> {
    /// They have the types that a copy of the table gives them.
    pub fn of(connection: &mut Connection, table: &Relation, expect: &'a Expect) -> Result<Self> {
        let own = connection.columns(table)?;
        let fetch = postgres::plan(connection, &table.without_rows(), expect)?;
        let fetched = connection.describe(fetch.sql)?;
        let mut columns = Self { all: Vec::new(), expect };
        for (field, fetched) in fetch.fields.into_iter().flatten().zip(fetched.fields()) {
            let type_name = own.iter().find(|own| own.name() == field.name()).and_then(postgres::type_name);
            let type_name = type_name.unwrap_or_default().to_owned();
            columns.add(field, Reading { type_name, fetched_as: fetched.data_type().clone() });
        }
        Ok(columns)
    }

    fn table_name(&self, name: &str) -> String {
        self.expect.spec_for(name).map_or_else(|| name.to_owned(), |spec| spec.name)
    }

    fn add(&mut self, field: Field, reading: Reading) {
        let name = field.name();
        let places_row = self.expect.places_rows_by(name);
        self.all.push(EventColumn { table_name: self.table_name(name), places_row, field, reading });
    }

    /// For each column that some changes have, its place among all. `None` for one that is left out.
    pub fn places(&mut self, names: &[String]) -> Vec<Option<usize>> {
        self.expect.note_columns_of_file(names);
        let mut places = Vec::new();
        for name in names {
            if self.expect.leaves_out(name) {
                places.push(None);
                continue;
            }
            let table_name = self.table_name(name);
            let known = self.all.iter().position(|column| same_name(&column.table_name, &table_name));
            places.push(Some(known.unwrap_or(self.all.len())));
            if known.is_none() {
                self.add_dropped(name);
            }
        }
        places
    }

    /// The server no longer knows such a column's type, so it is read in the one that the table has for it.
    fn add_dropped(&mut self, name: &str) {
        let stored = self.expect.spec_for(name).and_then(|spec| spec.settled_type().cloned()).unwrap_or(TEXT);
        let fetched_as = match &stored {
            DataType::List(item) if *item.data_type() == TEXT => DataType::new_list(DataType::Utf8, true),
            own if *own == TEXT || own.is_decimal() => DataType::Utf8,
            own => own.clone(),
        };
        let type_name = if stored.is_decimal() { "money" } else { "" }.to_owned();
        self.add(Field::new(name, stored, true), Reading { type_name, fetched_as });
    }
}

impl EventColumn {
    /// A `numeric` without a scale of its own gets that of its longest fraction.
    pub fn make_room_for(&mut self, value: &[u8]) {
        let scale = match self.field.data_type() {
            DataType::Null => 0,
            DataType::Decimal128(38, scale) => *scale,
            _ => return,
        };
        let digits = memchr::memrchr(b'.', value).map_or(0, |point| value.len() - point - 1);
        self.field.set_data_type(DataType::Decimal128(38, scale.max(digits.min(38) as i8)));
    }
}
