//! The deletes that a table's rows do not show, as Arrow files of key and sequence in `_remembered/`.
//!
//! The table's state names the files, so they change in the same commit as the rows. No Delta reader looks into that folder.
//! A file stays when a later one has taken its rows over, since a restore or a redo may name it again. Only an erasure
//! changes one, and so each has its own hash at its end.

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::{concat_batches, filter_record_batch};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use arrow::row::{RowConverter, SortField};

use super::files::names::REMEMBERED_FOLDER;
use super::{Location, Table, Transaction};
use crate::message::{Message, message};
use crate::model::{ColumnChange, ErasureRule, RememberedFile};
use crate::types::{self, Column, Strictness};
use crate::{Error, Result};

const EXTENSION: &str = ".arrows";

fn encode(rows: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), rows.schema_ref())?;
    writer.write(rows)?;
    let mut bytes = writer.into_inner()?;
    let hash = blake3::hash(&bytes);
    bytes.extend(hash.as_bytes());
    Ok(bytes)
}

/// `None` if the bytes are not those that were written.
fn decode(bytes: &[u8]) -> Option<RecordBatch> {
    let (stream, hash) = bytes.split_last_chunk::<{ blake3::OUT_LEN }>()?;
    if blake3::hash(stream) != *hash {
        return None;
    }
    StreamReader::try_new(Cursor::new(stream), None).ok()?.next()?.ok()
}

/// A text column without the bytes of rows that it no longer has, which its views would otherwise bring along.
fn compacted(rows: &RecordBatch) -> Result<RecordBatch> {
    let mut columns = Vec::new();
    for column in rows.columns() {
        columns.push(match column.as_string_view_opt() {
            Some(text) => Arc::new(text.gc()) as _,
            None => column.clone(),
        });
    }
    Ok(RecordBatch::try_new(rows.schema(), columns)?)
}

fn in_folder(table: &Location) -> Location {
    table.child(REMEMBERED_FOLDER)
}

async fn read_file(table: &Location, name: &str) -> Result<RecordBatch> {
    let folder = in_folder(table);
    let fault = match folder.read(name).await? {
        None => "is missing",
        Some(bytes) => match decode(&bytes) {
            Some(rows) => return Ok(rows),
            None => "is cut off or changed",
        },
    };
    let help = "put it back from a backup; without one, `pipetree restore` the table to a run before it, or load the table anew with --init";
    Err(Error::damage(format!("{folder}/{name}, which has remembered deletes, {fault}")).with_help(help))
}

fn renamed(rows: &RecordBatch, changes: &[ColumnChange]) -> Result<RecordBatch> {
    let mut names: Vec<_> = rows.schema_ref().fields().iter().map(|field| field.name().clone()).collect();
    for change in changes {
        names.iter_mut().for_each(|name| change.rename(name));
    }
    Ok(RecordBatch::try_from_iter(names.into_iter().zip(rows.columns().iter().cloned()))?)
}

/// The rows of one file, in the types that the table's columns have now.
pub async fn read_remembered(table: &Location, file: &RememberedFile, columns: &[Column]) -> Result<RecordBatch> {
    let rows = renamed(&read_file(table, &file.name).await?, &file.renamed)?;
    let mut converted = Vec::new();
    for column in columns {
        let values =
            rows.column_by_name(&column.name).ok_or_else(|| Error::internal("a remembered delete lacks a column"))?;
        converted.push(types::convert(values, &column.data_type, Strictness::Exact).map_err(|misfit| {
            let fault = message![
                "the remembered delete with ",
                Message::quote(&misfit.value),
                " does not fit the new type of ",
                &column.name
            ];
            Error::schema(fault).with_help("pin a type that holds it, or load the table anew with --init")
        })?);
    }
    types::batch_of(types::schema_of(columns), converted, rows.num_rows())
}

impl Transaction {
    /// Adds these deletes to those that the next version remembers.
    ///
    /// The new file takes over the last ones for as long as they are about as small, so a table has only a few.
    pub async fn remember(&mut self, table: &Table, deletes: RecordBatch, columns: &[Column]) -> Result<()> {
        if deletes.num_rows() == 0 {
            return Ok(());
        }
        // An erasure that is under way might miss a copy of the rows that it is about to take out.
        let may_take_over = !table.erased_keys().await?.is_unfinished;
        let schema = types::schema_of(columns);
        let convert = |(values, column): (_, &Column)| {
            types::convert(values, &column.data_type, Strictness::Exact)
                .map_err(|_| Error::internal("a delete does not fit its own column"))
        };
        let converted = deletes.columns().iter().zip(columns).map(convert).collect::<Result<_>>()?;
        let mut rows = deletes.num_rows();
        let mut parts = vec![types::batch_of(schema.clone(), converted, rows)?];
        let files = &mut self.change.state.remembered;
        while let Some(last) = files.pop_if(|last| may_take_over && last.rows < 2 * rows) {
            parts.push(read_remembered(&table.location, &last, columns).await?);
            rows += last.rows;
        }

        let name = format!("{}{EXTENSION}", uuid::Uuid::new_v4().simple());
        files.push(RememberedFile { name: name.clone(), rows, renamed: Vec::new() });
        self.files().will_write(format!("{REMEMBERED_FOLDER}/{name}"));
        let bytes = encode(&compacted(&concat_batches(&schema, &parts)?)?)?;
        self.attempt(in_folder(&table.location).write(&name, bytes.into())).await
    }
}

impl Table {
    /// Whether any of its versions has remembered a delete.
    pub async fn has_remembered(&self) -> Result<bool> {
        Ok(!in_folder(&self.location).names().await?.is_empty())
    }

    /// Fails unless each file of its remembered deletes is whole.
    pub async fn check_remembered(&self) -> Result<()> {
        for file in self.state().iter().flat_map(|state| &state.remembered) {
            read_file(&self.location, &file.name).await?;
        }
        Ok(())
    }

    /// Takes the keys that these rules erase whole out of all files, also those of earlier versions.
    pub async fn erase_remembered(&self, rules: &[ErasureRule]) -> Result<()> {
        let folder = in_folder(&self.location);
        let is_in_use =
            |name: &str| self.state().is_some_and(|state| state.remembered.iter().any(|file| file.name == name));
        for name in folder.names().await?.into_iter().filter(|name| !name.is_empty()) {
            let rows = match read_file(&self.location, &name).await {
                // Nothing tells what a file has that was left half written.
                Err(error) if error.is_damage() && !is_in_use(&name) => {
                    folder.remove(&[name]).await?;
                    continue;
                }
                read => read?,
            };
            let mut kept = rows.clone();
            // The file of an earlier version may be from before any of the renames.
            let renames = self.state().map_or(&[][..], |state| &state.lasting.renamed_columns);
            for since in (0..=renames.len()).map(|first| &renames[first..]) {
                for rule in rules.iter().filter(|rule| rule.removes_rows()) {
                    let places = places_in_rule(&renamed(&kept, since)?, rule)?;
                    kept = filter_record_batch(
                        &kept,
                        &BooleanArray::from_iter(places.iter().map(|place| Some(place.is_none()))),
                    )?;
                }
            }
            if kept.num_rows() < rows.num_rows() {
                folder.write(&name, encode(&compacted(&kept)?)?.into()).await?;
            }
        }
        Ok(())
    }

    /// The places in the rule of the keys whose delete it remembers.
    pub async fn remembered_keys(&self, rule: &ErasureRule) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for file in self.state().iter().flat_map(|state| &state.remembered) {
            let rows = renamed(&read_file(&self.location, &file.name).await?, &file.renamed)?;
            found.extend(places_in_rule(&rows, rule)?.into_iter().flatten());
        }
        Ok(found)
    }
}

/// For each row, the place of its key in the rule if it has one there.
fn places_in_rule(rows: &RecordBatch, rule: &ErasureRule) -> Result<Vec<Option<usize>>> {
    let columns = types::columns_of(rows.schema_ref());
    let values_of = |name: &String| rows.column_by_name(&types::find(&columns, name)?.name).cloned();
    let Some(values) = rule.key.iter().map(values_of).collect::<Option<Vec<_>>>() else {
        return Ok(vec![None; rows.num_rows()]);
    };
    let key_types: Vec<_> = values.iter().map(|values| values.data_type().clone()).collect();
    let converter = RowConverter::new(key_types.iter().cloned().map(SortField::new).collect())?;
    let mut places = HashMap::new();
    for (place, key) in rule.values_in(&key_types).into_iter().enumerate() {
        if let Some(key) = key {
            places.insert(converter.convert_columns(&key)?.row(0).owned(), place);
        }
    }
    Ok(converter.convert_columns(&values)?.iter().map(|key| places.get(&key.owned()).copied()).collect())
}
