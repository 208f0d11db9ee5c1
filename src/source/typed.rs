//! Sources that bring their own types: Parquet, JSON, Delta and queries.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::runtime::JoinSet;
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;

use super::expect::{Header, Wish};
use super::{Extract, MAX_FIELD, Reader};
use crate::compile::Delivery;
use crate::config::SchemaPolicy;
use crate::engine::Stage;
use crate::record::SourceFile;
use crate::text::{excerpt, same_name};
use crate::types::{self, Column, Strictness, type_name};
use crate::{Error, Result};

/// Takes the batches of an extract's files, and stages them in the table's types.
pub struct Intake {
    reader: Reader,
    first: Header,
    columns: Vec<Column>,
    schema: SchemaRef,
    /// For each file its name, and where it has each column.
    files: Vec<(String, Vec<usize>)>,
    stage: Stage,
}

impl Intake {
    pub fn new(reader: &Reader, files: &[(&str, SchemaRef)]) -> Result<Self> {
        let header = |(name, schema): &(&str, SchemaRef)| {
            reader
                .expect
                .header(schema.fields().iter().map(|field| field.name().as_str()))
                .map_err(|error| error.at(name))
        };
        let headers = files.iter().map(header).collect::<Result<Vec<_>>>()?;
        let first = headers.first().cloned().unwrap_or_default();
        let places = |((name, _), header): (&(&str, _), &Header)| {
            Ok(((*name).to_owned(), header.places(&first, files[0].0).map_err(|e| e.at(name))?))
        };
        let places: Vec<(String, Vec<usize>)> = files.iter().zip(&headers).map(places).collect::<Result<_>>()?;
        let column = |(at, (_, wish)): (usize, &(usize, Wish))| {
            let delivered = files
                .iter()
                .zip(&places)
                .map(|((name, schema), (_, places))| (*name, schema.field(places[at]).data_type()));
            settle(wish, delivered, reader.expect.policy)
        };
        let columns = first.wishes.iter().enumerate().map(column).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            reader: reader.clone(),
            first,
            schema: types::schema_of(&columns),
            columns,
            files: places,
            stage: Stage::new(&reader.resources),
        })
    }

    /// Where a file has the columns that are read.
    pub fn places(&self, file: usize) -> &[usize] {
        &self.files[file].1
    }

    /// `column` gives the batch's values by their place in the file. `row` is the batch's first row, if rows have numbers.
    pub fn push(
        &self,
        order: (usize, usize),
        file: usize,
        row: Option<usize>,
        rows: usize,
        column: impl Fn(usize) -> ArrayRef,
    ) -> Result<()> {
        self.reader.resources.check_not_stopped()?;
        let (name, places) = &self.files[file];
        let convert = |((place, (_, wish)), to): ((&usize, &(usize, Wish)), &Column)| {
            let values = column(*place);
            let strictness = if wish.pinned.is_some() { Strictness::Pinned } else { Strictness::Exact };
            let at = |offset: usize| {
                format!(
                    "{name}: {}column {}",
                    row.map(|row| format!("row {}, ", row + offset + 1)).unwrap_or_default(),
                    wish.name
                )
            };
            let converted = types::convert(&values, &to.kind, strictness)
                .map_err(|misfit| misfit_error(wish, values.data_type(), &to.kind, &misfit.value).at(at(misfit.row)))?;
            let text = converted
                .as_string_view_opt()
                .filter(|text| text.data_buffers().iter().any(|buffer| buffer.len() > MAX_FIELD));
            if let Some(offset) = text.and_then(|text| text.lengths().position(|length| length as usize > MAX_FIELD)) {
                return Err(Error::source("the value is longer than the limit of 64 MiB")
                    .with_help("exclude the column")
                    .at(at(offset)));
            }
            Ok(types::normalize(converted)?)
        };
        let columns = places.iter().zip(&self.first.wishes).zip(&self.columns).map(convert).collect::<Result<_>>()?;
        let batch = types::batch_of(self.schema.clone(), columns, rows)?;
        if self.reader.keeps_rows { self.stage.push(order, &batch) } else { Ok(()) }
    }

    pub fn finish(&self, files: Vec<SourceFile>) -> Extract {
        let delivery = Delivery { columns: self.columns.clone(), unread: self.first.unread.clone() };
        Extract::new(delivery, self.stage.finish(&self.schema), files, &self.reader.expect)
    }
}

fn misfit_error(wish: &Wish, from: &DataType, to: &DataType, value: &str) -> Error {
    let help = match (from, to) {
        _ if wish.pinned.is_some() => "correct the value, or pin a type that holds it under `columns:`".to_owned(),
        (DataType::Timestamp(..), DataType::Timestamp(..)) => {
            format!("to drop the digits past the microsecond, pin it: {}", wish.pin(&type_name(to)))
        }
        _ => format!(
            "pin a type that holds it, such as {}; only `schema_policy: evolve` widens by itself",
            wish.pin("string")
        ),
    };
    Error::schema(format!("`{}` does not fit {} exactly", excerpt(value), type_name(to))).with_help(help)
}

/// A part of a type that has only had NULLs takes what is known of it.
fn filled(kind: &DataType, known: Option<&DataType>) -> DataType {
    let field = |own: &Field, known: Option<&Field>| {
        Arc::new(own.clone().with_data_type(filled(own.data_type(), known.map(Field::data_type))))
    };
    match (kind, known) {
        (DataType::Null, Some(known)) => known.clone(),
        (DataType::List(item), Some(DataType::List(other))) => DataType::List(field(item, Some(other))),
        (DataType::Struct(fields), Some(DataType::Struct(others))) => {
            let partner =
                |own: &Field| others.iter().find(|other| same_name(other.name(), own.name())).map(AsRef::as_ref);
            DataType::Struct(fields.iter().map(|own| field(own, partner(own))).collect())
        }
        _ => kind.clone(),
    }
}

/// The type that the table's column gets, from the types that the files deliver.
fn settle<'a>(
    wish: &Wish,
    delivered: impl Iterator<Item = (&'a str, &'a DataType)>,
    policy: SchemaPolicy,
) -> Result<Column> {
    if let Some(pinned) = &wish.pinned {
        return Ok(Column::new(&wish.name, pinned.clone()));
    }
    let mut settled = wish.stored.clone();
    for (file, kind) in delivered.filter(|(_, kind)| !kind.is_null()) {
        let wrong = |message: String, help: String| {
            Error::schema(message).with_help(help).at(format!("{file}: column {}", wish.name))
        };
        let plain = types::plain_type(&filled(kind, settled.as_ref())).ok_or_else(|| {
            wrong(
                format!("Delta has no type for {kind}"),
                format!("exclude the column, or pin it: {}", wish.pin("string")),
            )
        })?;
        let Some(before) = settled.replace(plain.clone()) else { continue };
        let change = format!("it is a {} here, and was a {}", type_name(&plain), type_name(&before));
        let common = types::common_type(&before, &plain).ok_or_else(|| {
            wrong(
                change.clone(),
                format!("correct the extract, or pin one type for both, such as {}", wish.pin("string")),
            )
        })?;
        settled = Some(match policy {
            _ if wish.stored.is_none() || common == before => common,
            SchemaPolicy::Fail => {
                return Err(wrong(
                    format!("{change}; schema_policy is fail"),
                    "accept it with `schema_policy: evolve`".into(),
                ));
            }
            SchemaPolicy::Evolve if !(wish.is_key && common.is_floating()) => common,
            _ => before,
        });
    }
    Ok(settled.map_or_else(|| Column::undecided(&wish.name), |kind| Column::new(&wish.name, kind)))
}

pub async fn read_frames(reader: &Reader, frames: Vec<(String, DataFrame)>, files: Vec<SourceFile>) -> Result<Extract> {
    let schemas: Vec<(&str, Arc<Schema>)> =
        frames.iter().map(|(name, frame)| (name.as_str(), frame.schema().inner().clone())).collect();
    let intake = Arc::new(Intake::new(reader, &schemas)?);
    let mut tasks = JoinSet::<Result<()>>::new();
    for (file, (name, frame)) in frames.into_iter().enumerate().filter(|_| reader.keeps_rows) {
        let failed = move |error| Error::from(error).at(&name);
        for (partition, mut batches) in
            frame.execute_stream_partitioned().await.map_err(&failed)?.into_iter().enumerate()
        {
            let (intake, failed) = (intake.clone(), failed.clone());
            tasks.spawn(async move {
                for place in 0.. {
                    let Some(batch) = batches.try_next().await.map_err(&failed)? else { break };
                    intake.push((file << 16 | partition, place), file, None, batch.num_rows(), |at| {
                        batch.column(at).clone()
                    })?;
                }
                Ok(())
            });
        }
    }
    while let Some(done) = tasks.join_next().await {
        done??;
    }
    Ok(intake.finish(files))
}

pub async fn read_frame(reader: &Reader, name: &str, frame: DataFrame) -> Result<Extract> {
    read_frames(reader, vec![(name.to_owned(), frame)], Vec::new()).await
}
