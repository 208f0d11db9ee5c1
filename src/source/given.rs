//! Rows that a program gives in place of a table's extract.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use futures::future::BoxFuture;

use super::intake::foreign::ForeignRows;
use super::intake::row_hash::RowHash;
use super::intake::typed::{Intake, Part};
use super::{Delivery, Extract, Label, Reader};
use crate::message::Message;
use crate::model::{SourceFile, thresholds};
use crate::{Error, Result};

/// What they are called in messages and in the run log.
const NAME: &str = "the given frame";

/// The batches are kept, because a run that is tried again reads them again.
#[derive(Debug, Clone)]
pub struct GivenRows {
    schema: SchemaRef,
    /// Each batch, with the number of rows before it.
    batches: Arc<Vec<(usize, RecordBatch)>>,
    rows: usize,
    label: Label,
}

impl GivenRows {
    /// Takes all of the stream. One that breaks off gives an error, so that a part is never merged.
    pub fn new(stream: impl RecordBatchReader) -> Result<Self> {
        let schema = stream.schema();
        let mut batches = Vec::new();
        let mut rows = 0;
        for batch in stream {
            let batch = batch.map_err(|cause| {
                Error::source(format!("{NAME} broke off after {rows} row(s)"))
                    .with_details(cause.to_string().lines().take(20).map(Message::value))
                    .with_help("correct what makes the rows, and run it again")
            })?;
            if batch.schema_ref().fields() != schema.fields() {
                return Err(Error::source(format!("{NAME} changes its columns after {rows} row(s)"))
                    .with_help("give every batch the schema of the stream"));
            }
            let batch_rows = thresholds().batch_rows;
            for start in (0..batch.num_rows()).step_by(batch_rows) {
                batches.push((rows + start, batch.slice(start, batch_rows.min(batch.num_rows() - start))));
            }
            rows += batch.num_rows();
        }
        let label = Label { shown: NAME.to_owned(), ..Label::default() };
        Ok(Self { schema, batches: Arc::new(batches), rows, label })
    }

    /// The same, with what a plan is to call them.
    pub fn named(mut self, shown: String) -> Self {
        self.label.shown = shown;
        self
    }

    /// Whether a run that has recorded these files has read given rows.
    pub fn were_read(files: &[SourceFile]) -> bool {
        matches!(files, [only] if only.path == NAME)
    }

    fn read_blocking(&self, reader: &Reader) -> Result<Extract> {
        let intake = Intake::new(reader, &[Part::named(NAME, self.schema.clone())])?;
        if !reader.keeps_rows {
            return intake.finish(Vec::new());
        }
        let rows = ForeignRows {
            name: NAME,
            intake,
            hash: RowHash::default(),
            help_on_text: "decode it in the frame, or exclude the column",
            help_on_endless_times: |_| "replace it in the frame, or cast the column to text".to_owned(),
        };
        reader.each_side_by_side(self.batches.len(), usize::MAX, |number| {
            let (before, batch) = &self.batches[number];
            rows.push(batch, *before, |_, values| Ok(values.clone()))
        })?;
        rows.intake.finish(vec![SourceFile {
            path: NAME.to_owned(),
            size: self.rows as u64,
            blake3: rows.hash.finish(),
        }])
    }
}

impl Delivery for GivenRows {
    fn label(&self) -> &Label {
        &self.label
    }

    fn read<'a>(&'a self, reader: &'a Reader) -> BoxFuture<'a, Result<Extract>> {
        Box::pin(async move {
            let source = self.clone();
            let own = reader.clone();
            let mut extract = tokio::task::spawn_blocking(move || source.read_blocking(&own)).await??;
            extract.refusals.extend(reader.expect.refusal_of_audit_columns(NAME));
            Ok(extract)
        })
    }
}
