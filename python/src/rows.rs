//! A result. It is fetched once, and can then be handed on any number of times.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use futures::TryStreamExt;
use pipetree::datafusion::prelude::{DataFrame, SessionContext};
use pipetree::export::{self, FileFormat, Formulas};
use pipetree::wheel;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::wait::wait;
use crate::{exception, raised, stream};

#[pyclass(frozen, module = "pipetree._native")]
pub struct Rows {
    frame: DataFrame,
    /// The frame's columns, in the types that are handed on.
    schema: SchemaRef,
    fetched: OnceLock<Vec<RecordBatch>>,
}

/// The engine keeps text as views, which few of pyarrow's functions take.
fn without_views(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::List(item) => DataType::List(without_views(item)),
        DataType::Map(entries, is_sorted) => DataType::Map(without_views(entries), *is_sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(without_views).collect()),
        other => other.clone(),
    };
    Arc::new(Field::new(field.name(), data_type, field.is_nullable()))
}

fn converted(batch: &RecordBatch, schema: &SchemaRef) -> pipetree::Result<RecordBatch> {
    let mut columns: Vec<ArrayRef> = Vec::new();
    for (values, field) in batch.columns().iter().zip(schema.fields()) {
        columns.push(cast(values, field.data_type())?);
    }
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

impl Rows {
    /// Nothing is fetched yet.
    pub fn of(frame: DataFrame) -> Self {
        let mut fields = Vec::new();
        for field in frame.schema().fields() {
            // The optimized plan may differ from this one in which columns can be NULL.
            fields.push(Field::clone(&without_views(field)).with_nullable(true));
        }
        Self { frame, schema: Arc::new(Schema::new(fields)), fetched: OnceLock::new() }
    }

    pub fn of_batch(batch: RecordBatch) -> pipetree::Result<Self> {
        Ok(Self::of(SessionContext::new().read_batch(batch)?))
    }

    fn batches(&self, py: Python<'_>) -> PyResult<&[RecordBatch]> {
        if let Some(batches) = self.fetched.get() {
            return Ok(batches);
        }
        let batches = wait(py, async {
            let (mut stream, mut batches) = (self.frame.clone().execute_stream().await?, Vec::new());
            while let Some(batch) = stream.try_next().await? {
                batches.push(converted(&batch, &self.schema)?);
                // Ctrl-C is noticed only while this waits, which a fast query would never make it do.
                tokio::task::yield_now().await;
            }
            Ok(batches)
        })?;
        Ok(self.fetched.get_or_init(|| batches))
    }

    fn first(&self, py: Python<'_>, count: usize) -> PyResult<RecordBatch> {
        let (mut left, mut parts) = (count, Vec::new());
        for batch in self.batches(py)? {
            let rows = left.min(batch.num_rows());
            parts.push(batch.slice(0, rows));
            left -= rows;
        }
        concat_batches(&self.schema, &parts).map_err(|cause| raised(cause.into()))
    }
}

#[pymethods]
impl Rows {
    fn columns(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().clone()).collect()
    }

    fn count(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.batches(py)?.iter().map(RecordBatch::num_rows).sum())
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream::export(py, self.schema.clone(), self.batches(py)?.to_vec())
    }

    fn table(&self, py: Python<'_>, count: usize) -> PyResult<String> {
        Ok(wheel::table(&self.first(py, count)?))
    }

    fn cells(&self, py: Python<'_>, count: usize) -> PyResult<Vec<Vec<String>>> {
        Ok(wheel::cells(&self.first(py, count)?))
    }

    fn write(&self, py: Python<'_>, path: PathBuf, escape_formulas: bool, exact: bool) -> PyResult<usize> {
        let formulas = match (escape_formulas, exact) {
            (true, _) => Formulas::Escape,
            (false, true) => Formulas::Keep,
            (false, false) => Formulas::Defuse,
        };
        let format = FileFormat::of(&path, formulas).map_err(raised)?;
        if escape_formulas && !matches!(format, FileFormat::Csv(_)) {
            let message = "escape_formulas is for CSV, and this file is not CSV\n  help: leave it out";
            return Err(exception("ConfigError", message.to_owned()));
        }
        // Rows that have been fetched are written as they are, because the tables may have changed since.
        let frame = match self.fetched.get() {
            Some(batches) => stream::frame_of(self.schema.clone(), batches.clone()).map_err(raised)?,
            None => self.frame.clone(),
        };
        wait(py, export::to_file(frame, &path, format))
    }
}
