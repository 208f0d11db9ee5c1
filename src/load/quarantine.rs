//! `_meta.quarantine`: the rows that loads have set aside.
//!
//! A load stores its rows before its own commit, so a crash cannot lose one. It can leave those of a run that never committed.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::Mutex;
use tracing::{Instrument, info_span};

use crate::compile::{CONFLICTS, Finding, Plan, QUARANTINED};
use crate::config::TableName;
use crate::engine::{Evaluation, export, fit_columns};
use crate::message::message;
use crate::model::{Note, TableRun, Warning};
use crate::project::{Project, own_tables};
use crate::source::{self, Extract};
use crate::text::shell_word;
use crate::types::{self, TEXT};
use crate::{ErrorKind, Result};

/// The one writer of a run's quarantined rows.
pub struct Quarantine {
    project: Project,
    /// The loads whose rows are stored, so that another attempt of one does not store them again.
    stored: Mutex<HashSet<String>>,
}

/// The rows that one load sets aside.
pub struct SetAside<'a> {
    pub evaluation: &'a Evaluation<'a>,
    pub plan: &'a Plan,
    /// A few of the keys whose rows have tied and differed, if there are any.
    pub conflicts: Option<RecordBatch>,
    pub extract: &'a Extract,
    pub record: &'a TableRun,
}

impl Quarantine {
    pub fn new(project: &Project) -> Self {
        Self { project: project.clone(), stored: Mutex::default() }
    }

    /// It gives a warning if the rows are stored and the head is not.
    async fn store(&self, rows: &SetAside<'_>) -> Result<Option<String>> {
        let TableRun { execution_id, table_fqn, source_files, counts, .. } = rows.record;
        let load = serde_json::json!([execution_id, table_fqn, source_files, counts.quarantined]).to_string();
        let mut stored = self.stored.lock().await;
        // Only the hashes of its files show that an attempt has read the same rows.
        if stored.contains(&load) && !source_files.is_empty() {
            return Ok(None);
        }
        let name = TableName::quarantine();
        let appended = own_tables::append(&self.project.warehouse, &name, || rows.batches()).await;
        // Whatever became of this commit, the table's own has not begun, so the load can be tried again.
        let warning = appended.map_err(|error| match error.kind() {
            ErrorKind::CommitUnknown => error.with_kind(ErrorKind::Io).with_help("run it again").at(&name),
            _ => error.at(&name),
        })?;
        stored.insert(load);
        Ok(warning)
    }

    /// The command that shows the rows of a load. It names the run, as it is also read in the log, and after a backfill.
    fn command(&self, load: &TableRun) -> String {
        let project = self.project.arguments();
        let table = shell_word(&load.table_fqn);
        format!("pipetree quarantine{project} {table} --run {}", load.execution_id)
    }
}

impl SetAside<'_> {
    /// Stores the rows, if there are any, and gives the notes on them. A dry run has no `quarantine`.
    pub async fn store(&self, quarantine: Option<&Quarantine>) -> Result<Vec<Note>> {
        let quarantined = self.record.counts.quarantined;
        let mut notes = Vec::new();
        if quarantined == 0 && self.conflicts.is_none() {
            return Ok(notes);
        }
        let mut way_to_them = String::new();
        let mut head_warning = None;
        if let Some(quarantine) = quarantine {
            head_warning = quarantine.store(self).instrument(info_span!("quarantine")).await?;
            way_to_them = format!("; to see them: {}", quarantine.command(self.record));
        }

        if quarantined > 0 {
            notes.push(Note::warning(Warning::Quarantine, format!("{quarantined} row(s) quarantined{way_to_them}")));
        }
        if let Some(rows) = &self.conflicts {
            let keys = Finding { rows, measures: &self.evaluation.measures, source: "", command: "" }.keys();
            let outcome = format!("; the greatest counts, and the others are quarantined{way_to_them}");
            notes.push(Note::warning(Warning::Conflict, message!["conflict: rows tie and differ for ", keys, outcome]));
        }
        notes.extend(head_warning.map(Note::from));
        Ok(notes)
    }

    /// The rows in the columns of the quarantine.
    fn batches(&self) -> BoxStream<'_, Result<RecordBatch>> {
        let mut parts = Vec::new();
        if let Some(unreadable) = &self.extract.unreadable {
            let rows = async {
                self.evaluation.stream(fit_columns(unreadable.rows.plan("unreadable")?, &source::described())?).await
            };
            parts.push(
                futures::stream::once(rows)
                    .try_flatten()
                    .and_then(async |batch| self.labelled(batch.columns()))
                    .boxed(),
            );
        }
        // These steps have the reason as their last column.
        let mut steps = Vec::new();
        steps.extend(self.plan.step(QUARANTINED).map(|_| QUARANTINED));
        steps.extend(self.conflicts.as_ref().map(|_| CONFLICTS));
        for step in steps {
            let rows = async move { self.evaluation.stream(self.evaluation.relation(step).await?).await };
            parts
                .push(futures::stream::once(rows).try_flatten().and_then(async |batch| self.of_failing(batch)).boxed());
        }
        futures::stream::iter(parts).flatten().boxed()
    }

    /// `failing` has the delivered columns and then the reason. A check sees rows, so their lines are not known.
    fn of_failing(&self, mut failing: RecordBatch) -> Result<RecordBatch> {
        let reason = failing.remove_column(failing.num_columns() - 1);
        let rows = failing.num_rows();
        let file = match &self.extract.files[..] {
            [only] => repeated(&only.path, rows),
            _ => new_null_array(&TEXT, rows),
        };
        let as_json = Arc::new(StringViewArray::from_iter_values(export::json_rows(&failing)?));
        self.labelled(&[reason, file, new_null_array(&DataType::Int64, rows), as_json])
    }

    /// Puts the run and the table before the columns that describe the rows.
    fn labelled(&self, described: &[ArrayRef]) -> Result<RecordBatch> {
        let schema = types::schema_of(&own_tables::quarantine_columns());
        let rows = described[0].len();
        let run: ArrayRef = Arc::new(Int64Array::from_value(self.record.execution_id, rows));
        let mut values = vec![run, repeated(&self.record.table_fqn, rows)];
        for (column, field) in described.iter().zip(&schema.fields()[2..]) {
            values.push(cast(column, field.data_type())?);
        }
        Ok(RecordBatch::try_new(schema, values)?)
    }
}

fn repeated(text: &str, rows: usize) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(std::iter::repeat_n(text, rows)))
}
