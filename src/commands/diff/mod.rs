//! `diff`: what has changed in a table, in one run or between two times, or what the next run would change.

mod between;
pub(super) mod compared;
mod pending;
mod run;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use datafusion::prelude::DataFrame;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use crate::clock::{Time, show_time};
use crate::compile::changes;
use crate::compile::reading::Comparison;
use crate::config::TableName;
use crate::engine::{Resources, Session, no_rows, offloaded};
use crate::model::row_change::StoredRow;
use crate::model::{ChangeKind, RowChange, TableRun};
use crate::project::Project;
use crate::types::{self, Column, show_value};
use crate::{Error, Result};
use compared::{Compared, sides_of};

/// The changes of a run, as they are found. A run may have changed more rows than fit in memory.
pub type RowChanges = BoxStream<'static, Result<RowChange>>;

/// What [`Pipeline::diff`](crate::Pipeline::diff) compares.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Span {
    /// The table before and after this run, or else its last.
    Run(Option<i64>),
    /// The table as of two times. What came and went in between is not told.
    Between {
        /// The earlier time.
        from: Time,
        /// The later time, or else now.
        to: Option<Time>,
    },
    /// The table now and after the next `apply` of it and its ancestors. Nothing is written.
    Pending {
        /// That run is a redo from this date. Then all versions of a history are compared, with their times.
        redo_from: Option<Time>,
    },
}

impl From<Option<i64>> for Span {
    fn from(run: Option<i64>) -> Self {
        Self::Run(run)
    }
}

struct Difference {
    compared: Compared,
    /// The columns whose new values may be those of a later run.
    overwritten: Vec<String>,
    /// The run that made all of it.
    run: Option<TableRun>,
}

/// The result of [`Pipeline::compare`](crate::Pipeline::compare).
pub struct TableDiff {
    /// For pending changes, the message of each guard that would refuse the run. The changes are those with it lifted.
    pub refusals: Vec<String>,
    /// `None` if the span is a run that has not written to the table.
    difference: Option<Difference>,
    /// The config's `exclude_columns`, of which the table may have values from before.
    excluded: Vec<String>,
    resources: Arc<Resources>,
}

pub async fn compare(project: &Project, name: &TableName, span: Span, resources: Arc<Resources>) -> Result<TableDiff> {
    let mut refusals = Vec::new();
    let difference = match span {
        Span::Run(id) => run::of_run(project, name, id, &resources).await?,
        Span::Between { from, to } => {
            Some(between::between(project, name, from, to, &resources).await.map_err(|error| error.at(name))?)
        }
        Span::Pending { redo_from } => {
            let difference;
            (difference, refusals) = pending::pending(project, name, redo_from, &resources).await?;
            Some(difference)
        }
    };
    let excluded = project.config.table(&name.to_string())?.rules.exclude_columns.clone();
    Ok(TableDiff { refusals, difference, excluded, resources })
}

impl TableDiff {
    /// Each row's change.
    pub async fn changes(self) -> Result<RowChanges> {
        let Some(Difference { compared, overwritten, run }) = self.difference else {
            return Ok(stream::empty().boxed());
        };
        let Compared { rows, comparison } = compared;
        let changes = offloaded(rows).execute_stream().await?.map_ok(move |batch| {
            let changes = changes_in(&batch, &comparison, run.as_ref());
            stream::iter(
                changes
                    .into_iter()
                    .map(|change| Ok(change.without(&overwritten).withholding(&self.excluded)))
                    .collect::<Vec<_>>(),
            )
        });
        Ok(changes.map_err(Error::from).try_flatten().boxed())
    }

    /// Their counts, by kind and by column, with each column's commonest changes.
    pub async fn summary(self) -> Result<DataFrame> {
        let Some(Difference { compared, overwritten, .. }) = &self.difference else {
            let text = |name| Column::new(name, types::TEXT);
            let columns =
                [text("change"), text("column_name"), Column::new("count", DataType::Int64), text("commonest")];
            return Ok(Session::new(&self.resources, 0).frame(no_rows(&types::schema_of(&columns))?));
        };
        let session = Session::new(&self.resources, usize::MAX);
        session.bind("compared", compared.stamped(None, None)?)?;
        let counts = session
            .read(&changes::summary(&compared.comparison, &[&overwritten[..], &self.excluded].concat())?)
            .await?;
        Ok(offloaded(session.frame(counts)))
    }
}

/// `batch` has rows of the comparison's plan.
fn changes_in(batch: &RecordBatch, comparison: &Comparison, run: Option<&TableRun>) -> Vec<RowChange> {
    let mut changes = Vec::new();
    for (row, whole) in StoredRow::all(batch).enumerate() {
        let (old, new) = sides_of(batch, row, &comparison.columns);
        let (change, old, new) = match show_value(batch.column(0), row).as_deref() {
            Some("updated") => (ChangeKind::Updated, Some(&old), Some(&new)),
            Some("deleted") => (ChangeKind::Deleted, Some(&old), None),
            Some("late") => (ChangeKind::Late, None, Some(&new)),
            _ => (ChangeKind::Inserted, None, Some(&new)),
        };
        let time = whole.time("_valid_from").map(show_time);
        changes.push(RowChange { time, ..RowChange::between(change, old, new, &comparison.key) }.by(run));
    }
    changes
}
