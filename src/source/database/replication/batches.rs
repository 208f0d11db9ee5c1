//! Gathers events as text, and hands them to the table's intake a batch at a time.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringBuilder, TimestampMicrosecondBuilder};
use arrow::datatypes::{DataType, Field, Schema};

use super::columns::EventColumn;
use super::messages::{Cell, Transaction, unreadable};
use super::slot::lsn;
use crate::config::event_columns::{EVENT_TIME, LOG_POSITION, OP};
use crate::message::{Message, message};
use crate::model::{SourceFile, thresholds};
use crate::source::intake::endless::without_endless_times;
use crate::source::intake::row_hash::RowHash;
use crate::source::intake::typed::{BatchPlace, Intake, Part, RowNumbers};
use crate::source::{Extract, Reader};
use crate::types::timestamptz;
use crate::{Error, Result};

pub struct Batches<'a> {
    columns: &'a [EventColumn],
    reader: &'a Reader,
    intake: Intake,
    hash: RowHash,
    /// What each position begins with.
    copy: i64,
    /// For each column, how it spells "as before".
    placeholders: Vec<Option<String>>,
    values: Vec<StringBuilder>,
    kinds: StringBuilder,
    times: TimestampMicrosecondBuilder,
    positions: StringBuilder,
    /// How many rows the intake has had, and how many rows and bytes are waiting.
    rows_before: usize,
    rows: usize,
    bytes: usize,
}

impl<'a> Batches<'a> {
    pub fn new(columns: &'a [EventColumn], copy: i64, name: &str, reader: &'a Reader) -> Result<Self> {
        let mut fields: Vec<_> = columns.iter().map(|column| column.field.clone()).collect();
        let own_fields = [(OP, DataType::Utf8), (EVENT_TIME, timestamptz()), (LOG_POSITION, DataType::Utf8)];
        fields.extend(own_fields.map(|(name, data_type)| Field::new(name, data_type, true)));
        let placeholder = reader.expect.placeholder.as_ref().map(|placeholder| placeholder.text());
        Ok(Self {
            columns,
            reader,
            intake: Intake::new(reader, &[Part::named(name, Arc::new(Schema::new(fields)))])?,
            hash: RowHash::default(),
            copy,
            placeholders: columns.iter().map(|column| column.reading.placeholder(placeholder?)).collect(),
            values: columns.iter().map(|_| StringBuilder::new()).collect(),
            kinds: StringBuilder::new(),
            times: TimestampMicrosecondBuilder::new().with_data_type(timestamptz()),
            positions: StringBuilder::new(),
            rows_before: 0,
            rows: 0,
            bytes: 0,
        })
    }

    /// `number` is that of the change in its transaction, and `cells` has one for each column.
    pub fn push(&mut self, kind: &str, transaction: Transaction, number: u64, cells: &[Cell<'_>]) -> Result<()> {
        for (at, cell) in cells.iter().enumerate() {
            let text = match cell {
                Cell::Null => None,
                Cell::Text(text) => Some(simdutf8::basic::from_utf8(text).map_err(|_| unreadable())?),
                Cell::Unchanged => Some(self.placeholders[at].as_deref().ok_or_else(|| left_out(&self.columns[at]))?),
            };
            self.bytes += text.map_or(0, str::len);
            self.values[at].append_option(text);
        }
        self.kinds.append_value(kind);
        self.times.append_value(transaction.time);
        _ = write!(self.positions, "{}:{}:{number:010}", self.copy, lsn(transaction.commit));
        self.positions.append_value("");
        self.rows += 1;
        if self.rows >= thresholds().batch_rows || self.bytes >= self.reader.resources.buffer_size() {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let own: [ArrayRef; 3] =
            [Arc::new(self.kinds.finish()), Arc::new(self.times.finish()), Arc::new(self.positions.finish())];
        let texts: Vec<_> = self.values.iter_mut().map(StringBuilder::finish).collect();
        let mut read = Vec::new();
        let mut flaws = Vec::new();
        for (at, (&place, spec)) in self.intake.places(0).iter().zip(self.intake.specs()).enumerate() {
            let Some(texts) = texts.get(place) else {
                read.push(own[place - texts.len()].clone());
                continue;
            };
            let help = || format!("keep the column as text: {}", spec.pin("string"));
            let values = self.columns[place].reading.decode(texts)?;
            for row in (0..texts.len()).filter(|&row| values.is_null(row) && texts.is_valid(row)) {
                let fault =
                    message![Message::quote(texts.value(row)), " is no value that a table's column of this type has"];
                flaws.push((row, at, Error::source(fault).with_help(help())));
            }
            read.push(without_endless_times(values, at, help, &mut flaws)?);
        }
        self.hash.add(&read)?;
        let place = BatchPlace { part: 0, rows: RowNumbers::After(self.rows_before) };
        self.intake.push_flawed(place, self.rows, &read, flaws)?;
        self.rows_before += std::mem::take(&mut self.rows);
        self.bytes = 0;
        Ok(())
    }

    /// `path` says in the run log what has been read.
    pub fn finish(mut self, path: String) -> Result<Extract> {
        if self.rows > 0 {
            self.flush()?;
        }
        self.intake.finish(vec![SourceFile { path, size: self.rows_before as u64, blake3: self.hash.finish() }])
    }
}

fn left_out(column: &EventColumn) -> Error {
    let name = column.field.name();
    Error::source(format!("the log has left an unchanged long value out of {name}, and only text can stand for that"))
        .with_help("pin that column to string")
}
