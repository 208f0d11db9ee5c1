//! What one run did to one table.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::DataFrame;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use crate::clock::show_time;
use crate::compile::compiler_of;
use crate::compile::reading::{Comparison, DiffPlan, RunMark, StandingRows};
use crate::config::TableName;
use crate::engine::{Resources, Session, fit_columns, no_rows, offloaded, stored_rows};
use crate::model::row_change::{Row, StoredRow, json_value};
use crate::model::{ChangeKind, RowChange, TableRun};
use crate::project::{Project, runs};
use crate::store::{Action, Commit, DataFile, Ledger, Stored, Table};
use crate::text::same_name;
use crate::types::{self, Column, show_value};
use crate::{Error, Result};

/// The changes of a run, as they are found. A run may have changed more rows than fit in memory.
pub type RowChanges = BoxStream<'static, Result<RowChange>>;

/// What a run changed, in the columns of a comparison's plan.
struct Compared {
    rows: DataFrame,
    comparison: Comparison,
}

impl Compared {
    async fn sides(
        session: Session,
        old_rows: LogicalPlan,
        new_rows: LogicalPlan,
        comparison: Comparison,
    ) -> Result<Self> {
        session.bind("old_rows", old_rows)?;
        session.bind("new_rows", new_rows)?;
        Ok(Self { rows: session.frame(session.read(&comparison.plan()?).await?), comparison })
    }
}

/// `id` is the run. Without one, it is the table's last.
pub async fn diff(
    project: &Project,
    name: &TableName,
    id: Option<i64>,
    resources: &Arc<Resources>,
) -> Result<RowChanges> {
    let table = project.open(name).await?;
    table.loaded().map_err(|error| error.at(name))?;
    let commits = table.commits().await?;
    table.check_all_edits_accepted(&commits).map_err(|error| error.at(name))?;
    let is_wanted = |commit: &&Commit| commit.load_or_restore().is_some_and(|run| id.is_none_or(|id| run == id));
    let Some(commit) = commits.iter().rfind(is_wanted) else {
        if let Some(id) = id {
            let known = runs::runs(project, resources).await?;
            if !known.iter().any(|run| run.execution_id == id) {
                return Err(runs::unknown_run(id, commits.iter().filter_map(Commit::run).map(|run| run.execution_id)));
            }
            let own: Vec<_> = known.into_iter().filter(|run| run.execution_id == id).collect();
            runs::check_not_given_up(name, &commits, &own, id).map_err(|error| error.at(name))?;
        }
        return Ok(stream::empty().boxed());
    };

    let mut refreshed = Vec::new();
    let compared = async {
        let Some(compared) = by_own_rows(&table, &commits, commit, resources).await? else {
            return by_files(&table, commit.version, resources).await;
        };
        let past = project.past_of(name, &table).await?;
        refreshed =
            past.ledger.position_of(commit.version).map(|at| past.refreshed_after(at).to_vec()).unwrap_or_default();
        Ok(compared)
    };
    let Compared { rows, comparison } = compared.await.map_err(|error: Error| error.at(name))?;
    let batches = offloaded(rows).execute_stream().await?;

    let run = commit.run().cloned();
    let changes = batches.map_ok(move |batch| {
        let changes =
            changes_in(&batch, &comparison, run.as_ref()).into_iter().map(|change| Ok(change.without(&refreshed)));
        stream::iter(changes.collect::<Vec<_>>())
    });
    Ok(changes.map_err(Error::from).try_flatten().boxed())
}

/// The old and the new values in a row of a comparison's plan.
pub fn sides_of(batch: &RecordBatch, row: usize, columns: &[Column]) -> (Row, Row) {
    let mut old = Row::new();
    let mut new = Row::new();
    for (column, [old_values, new_values]) in columns.iter().zip(batch.columns()[1..].as_chunks().0) {
        old.insert(column.name.clone(), json_value(old_values, row));
        new.insert(column.name.clone(), json_value(new_values, row));
    }
    (old, new)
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

/// This needs no old files. It works if the table keeps its past, and the run's work is still part of that, unedited.
async fn by_own_rows(
    table: &Table,
    commits: &[Commit],
    commit: &Commit,
    resources: &Arc<Resources>,
) -> Result<Option<Compared>> {
    let ledger = Ledger::of_commits(commits);
    let is_in_force = ledger.loads().iter().any(|load| load.version == commit.version);
    let is_edited_since = ledger.edits().iter().any(|edit| edit.version > commit.version);
    let builds_on_past = (commit.action() == Some(Action::Load) || commit.version == 0) && !is_edited_since;
    let (Some(provenance), Some(run), true) = (&commit.provenance, commit.run(), is_in_force && builds_on_past) else {
        return Ok(None);
    };
    let present = table.loaded()?;
    let mark = RunMark { execution_id: run.execution_id, snapshots: provenance.snapshots };
    let Some(plan) = compiler_of(present.definition()).diff(present.definition(), mark)? else { return Ok(None) };

    let session = Session::over(resources, &table.location, present)?;
    match plan {
        DiffPlan::Listed { changes, comparison } => {
            Ok(Some(Compared { rows: session.frame(session.read(&changes).await?), comparison }))
        }
        DiffPlan::Sides { old_rows, new_rows, comparison } => {
            let old_rows = match &old_rows {
                Some(read) => session.read(read).await?,
                None => no_rows(&types::schema_of(&comparison.columns))?,
            };
            let new_rows = session.read(&new_rows).await?;
            Compared::sides(session, old_rows, new_rows, comparison).await.map(Some)
        }
    }
}

/// This holds the files that the commit took out against those that it put in.
async fn by_files(table: &Table, version: u64, resources: &Arc<Resources>) -> Result<Compared> {
    let after = table.at(version).await?;
    let before = match version.checked_sub(1) {
        Some(previous) => table.at(previous).await?,
        None => Arc::new(after.without_files()),
    };
    let standing = |stored: &Stored| compiler_of(stored.definition()).standing_rows(stored.definition());
    let old = standing(&before)?;
    let new = standing(&after)?;
    let key = if old.key == new.key { new.key.clone() } else { Vec::new() };
    let comparison = Comparison { columns: joint_columns(&old.columns, &new.columns), key, has_late_rows: false };

    let columns = comparison.input_columns();
    let old_rows = fit_columns(rows_only_in(table, &before, &after, &old, resources).await?, &columns)?;
    let new_rows = fit_columns(rows_only_in(table, &after, &before, &new, resources).await?, &columns)?;
    Compared::sides(Session::new(resources, before.rows().max(after.rows())), old_rows, new_rows, comparison).await
}

/// The columns of both versions, each in a type that holds the values of both.
pub fn joint_columns(old: &[Column], new: &[Column]) -> Vec<Column> {
    let mut columns = new.to_vec();
    for old in old {
        match columns.iter_mut().find(|new| same_name(&new.name, &old.name)) {
            Some(_) if old.undecided => {}
            Some(new) => new.data_type = types::common_type(&new.data_type, &old.data_type).unwrap_or(types::TEXT),
            None => columns.push(old.clone()),
        }
    }
    columns
}

/// The standing rows in those files of one version that the other version lacks.
async fn rows_only_in(
    table: &Table,
    own: &Stored,
    other: &Stored,
    standing: &StandingRows,
    resources: &Arc<Resources>,
) -> Result<LogicalPlan> {
    let shared: HashSet<_> = other.files.iter().map(DataFile::identity).collect();
    let is_own = |file: &DataFile| !shared.contains(&file.identity());
    if !table.has_files(&own.files.iter().filter(|file| is_own(file)).cloned().collect::<Vec<_>>()).await? {
        let remover = table.loaded()?.state.remover_of(own.version);
        let fault = format!("{remover} has removed the files that would show what this run changed");
        let help = "`pipetree log` still has its counts; only scd2 tables and timelines keep their past in their rows";
        return Err(Error::table(fault).with_help(help));
    }
    let rows = stored_rows(&table.location, own, is_own)?;
    let Some(read) = &standing.read else { return Ok(rows) };
    let session = Session::new(resources, own.rows());
    session.bind("target", rows)?;
    session.read(read).await
}
