//! The format of a staged file. A task that wants a few columns of one bucket reads only those.
//!
//! The file begins with an entry for each section: its number of rows, where each of its columns begins, and where the last
//! ends. Each of these is 8 bytes, with the lowest first. A column is an Arrow stream.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, FieldRef, Schema};
use bytes::Bytes;
use object_store::{ObjectStoreExt, PutPayload};

use crate::engine::stage::own_size;
use crate::engine::stage::spill::{decode_column, encode_column};
use crate::store::Location;
use crate::types::batch_of;
use crate::{Error, ErrorKind, Result};

/// The type in which a column is written. A view would take all the text along that its array has.
pub fn plain(data_type: &DataType) -> DataType {
    let plain_field = |field: &FieldRef| Arc::new(field.as_ref().clone().with_data_type(plain(field.data_type())));
    match data_type {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::List(item) => DataType::List(plain_field(item)),
        DataType::LargeList(item) => DataType::LargeList(plain_field(item)),
        DataType::Map(entries, is_sorted) => DataType::Map(plain_field(entries), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(plain_field).collect()),
        other => other.clone(),
    }
}

/// The values in a type that differs only in how it is laid out.
pub fn laid_out_as(values: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(values, data_type, &CastOptions { safe: false, ..CastOptions::default() })?)
}

fn entry_bytes(columns: usize) -> usize {
    8 * (columns + 2)
}

/// A file that is being put together.
pub struct Encoder {
    entries: Vec<u8>,
    columns: Vec<Bytes>,
    length: usize,
}

impl Encoder {
    pub fn new(sections: usize, columns: usize) -> Self {
        Self { entries: Vec::new(), columns: Vec::new(), length: sections * entry_bytes(columns) }
    }

    pub fn add_section(&mut self, rows: usize, columns: impl Iterator<Item = Result<ArrayRef>>) -> Result<()> {
        self.entries.extend((rows as u64).to_le_bytes());
        for column in columns {
            self.entries.extend((self.length as u64).to_le_bytes());
            if rows > 0 {
                let column = column?;
                let mut bytes = Vec::with_capacity(own_size(&column) + 2048);
                encode_column(&column, &mut bytes)?;
                self.length += bytes.len();
                self.columns.push(bytes.into());
            }
        }
        self.entries.extend((self.length as u64).to_le_bytes());
        Ok(())
    }

    pub fn finish(self) -> PutPayload {
        std::iter::once(Bytes::from(self.entries)).chain(self.columns).collect()
    }
}

/// The `wanted` columns of one section, in batches.
pub async fn read_section(
    folder: &Location,
    name: &str,
    section: usize,
    schema: &Schema,
    wanted: &[usize],
    batch_rows: usize,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
    let cut_off =
        || Error::new(ErrorKind::Io, format!("{folder}/{name} is not as it was written")).with_help("run it again");
    let path = folder.path_of(name);
    let length = entry_bytes(schema.fields().len());
    let entry = folder.store().get_range(&path, (section * length) as u64..((section + 1) * length) as u64).await?;
    let numbers: Vec<_> = entry.as_chunks().0.iter().map(|number| u64::from_le_bytes(*number)).collect();
    let (&rows, starts) = numbers.split_first().filter(|_| entry.len() == length).ok_or_else(cut_off)?;
    let rows = usize::try_from(rows).map_err(|_| cut_off())?;

    let mut columns = Vec::new();
    if rows > 0 && !wanted.is_empty() {
        let ranges: Vec<_> = wanted.iter().map(|&at| starts[at]..starts[at + 1]).collect();
        for bytes in folder.store().get_ranges(&path, &ranges).await? {
            columns.push(decode_column(bytes.into()).ok().filter(|column| column.len() == rows).ok_or_else(cut_off)?);
        }
    }
    let schema = Arc::new(schema.project(wanted)?);
    Ok((0..rows).step_by(batch_rows).map(move |start| {
        let length = batch_rows.min(rows - start);
        let mut slices = Vec::new();
        for (column, field) in columns.iter().zip(schema.fields()) {
            slices.push(laid_out_as(&crate::engine::trimmed(&column.slice(start, length))?, field.data_type())?);
        }
        batch_of(schema.clone(), slices, length)
    }))
}
