//! One key's life.
//!
//! A table that keeps history tells it from its own rows. Any other is read version by version, as far back as `vacuum`
//! has left its files.

use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use serde_json::Value;

use super::diff::compared::{joint_columns, sides_of};
use crate::clock::{self, show_time};
use crate::compile::reading::{Cause, Comparison, HistoryPlan};
use crate::compile::{ReadPlan, compiler_of};
use crate::engine::{Resources, Session, fit_columns, staged_batch};
use crate::model::row_change::{Row, StoredRow};
use crate::model::{ChangeKind, Difference, ErasureRule, Key, RowChange, TableRun};
use crate::project::Past;
use crate::store::{Commit, LedgerEntry, Stored, Table};
use crate::text::same_name;
use crate::types::{self, Column, show_value};
use crate::{Error, Result};

/// More stored rows than this are not one key's.
const MAX_ROWS: usize = 100_000;

struct KeyHistory<'a> {
    table: &'a Table,
    past: &'a Past,
    /// In the types that the table has now.
    key: Key,
    commits: Vec<Commit>,
    resources: &'a Arc<Resources>,
}

/// `pairs` are the key's columns or the surrogate key, each with its value as text. `None` if no row has that surrogate key.
pub async fn key_of(past: &Past, pairs: &[(String, String)], resources: &Arc<Resources>) -> Result<Option<Key>> {
    let stored = &past.present;
    match (pairs, &stored.state.surrogate_key) {
        ([(name, _)], Some(surrogate_key)) if same_name(name, surrogate_key) => {
            let plan = ReadPlan::rows_of(&Key::resolve(&stored.columns, pairs)?)?;
            Ok(Key::of_row(&fetch(past.table(), stored, &plan, resources).await?, &stored.state.business_key))
        }
        _ => {
            let columns = source_columns(stored);
            let key = &stored.state.business_key;
            let has_unknown_column = pairs.iter().any(|(name, _)| types::find(&columns, name).is_none());
            Key::resolve(&columns, pairs).map(Some).map_err(|error| match has_unknown_column && !key.is_empty() {
                true => error.with_detail(format!("its key is {}", key.join(", "))),
                false => error,
            })
        }
    }
}

pub async fn of_key(past: &Past, key: Key, resources: &Arc<Resources>) -> Result<Vec<RowChange>> {
    let table = past.table();
    let stored = &past.present;
    let plan = past.compiler.history(stored.definition(), &key)?;
    let history = KeyHistory { table, past, key, commits: table.commits().await?, resources };
    table.check_all_edits_accepted(&history.commits)?;
    let mut changes = match plan {
        Some(plan) => history.with_edits(history.by_own_rows(stored, &plan).await?).await?,
        None => history.by_versions(stored.state.lasting.oldest_version).await?,
    };
    for erasure in history.erasures().await? {
        let is_later =
            |change: &RowChange| erasure.execution_id.is_some() && change.execution_id > erasure.execution_id;
        changes.insert(changes.iter().position(is_later).unwrap_or(changes.len()), erasure);
    }
    Ok(changes.into_iter().map(|change| change.withholding(&past.excluded)).collect())
}

async fn fetch(table: &Table, stored: &Stored, plan: &ReadPlan, resources: &Arc<Resources>) -> Result<RecordBatch> {
    let session = Session::over(resources, &table.location, stored)?.expecting_few_rows();
    let rows = session.fetch(session.read(plan).await?, Some(MAX_ROWS + 1)).await?;
    if rows.num_rows() > MAX_ROWS {
        return Err(Error::config("more than 100,000 stored rows have these values")
            .with_help("add another --key, or use `pipetree query`"));
    }
    Ok(rows)
}

/// The active rows of a key in one version, and that version's source columns.
struct KeyRows {
    rows: RecordBatch,
    columns: Vec<Column>,
}

fn source_columns(stored: &Stored) -> Vec<Column> {
    compiler_of(stored.definition()).source_columns(stored.definition())
}

/// A row without these audit columns is always active.
fn is_active(row: StoredRow<'_>) -> bool {
    !row.is_true("_is_deleted") && row.time("_valid_to").is_none()
}

impl KeyHistory<'_> {
    /// What the list of erased keys says of this one.
    async fn erasures(&self) -> Result<Vec<RowChange>> {
        let columns = self.key.columns.iter().filter_map(|name| types::find(&self.past.present.columns, name));
        let texts = self.key.texts()?;
        let key: Row = self.key.columns.iter().cloned().zip(self.key.json_values()?).collect();
        let wanted = ErasureRule::new(&columns.cloned().collect::<Vec<_>>(), vec![texts]);
        let mut changes = Vec::new();
        for (rule, run) in self.table.erasure_list().await?.erasures_of(&wanted) {
            let mut change = RowChange::between(ChangeKind::Erased, None, Some(&key), &self.key.columns);
            change.execution_id = run;
            change.time = run.and_then(clock::start_of).map(show_time);
            let nulled = |column: &String| Difference { column: column.clone(), old: Value::Null, new: Value::Null };
            change.columns = rule.columns.iter().map(nulled).collect();
            changes.push(change);
        }
        Ok(changes)
    }

    fn run(&self, id: Option<i64>) -> Option<&TableRun> {
        self.commits.iter().filter_map(Commit::run).find(|run| Some(run.execution_id) == id)
    }

    async fn by_own_rows(&self, stored: &Stored, plan: &HistoryPlan) -> Result<Vec<RowChange>> {
        let mut changes = Vec::new();
        for (change, cause) in (plan.tell)(&fetch(self.table, stored, &plan.read, self.resources).await?)? {
            let run = match cause {
                Cause::Stamp => self.run(change.execution_id),
                Cause::Snapshot(tick) => {
                    let has_tick = |load: &&LedgerEntry| {
                        load.snapshots.is_some_and(|(first, last)| (first..=last).contains(&tick))
                    };
                    let load = self.past.ledger.loads().iter().rfind(has_tick);
                    load.and_then(|load| self.commits.get(load.version as usize)?.run())
                }
            };
            let position = run.and_then(|run| self.past.ledger.position_of(run.table_version?));
            changes.push(change.without(position.map_or(&[], |at| self.past.refreshed_after(at))).by(run));
        }
        Ok(changes)
    }

    /// An edit leaves the stamps as they were, so they would credit its values to a file that never had them.
    async fn with_edits(&self, mut changes: Vec<RowChange>) -> Result<Vec<RowChange>> {
        for edit in self.past.ledger.edits() {
            let Some(accepted_at) = edit.accepted_at else { continue };
            let before = self.rows_in(edit.version.saturating_sub(1)).await?;
            if before.is_some() && before == self.rows_in(accepted_at).await? {
                continue;
            }
            let run = self.commits.iter().find(|commit| commit.version == accepted_at).and_then(Commit::run);
            let key: Row = self.key.columns.iter().cloned().zip(self.key.json_values()?).collect();
            let edited = RowChange::between(ChangeKind::Edited, None, Some(&key), &self.key.columns).by(run);
            let earlier = changes.iter().take_while(|change| change.execution_id < edited.execution_id).count();
            for change in &mut changes[..earlier] {
                change.source_files.clear();
            }
            changes.insert(earlier, edited);
        }
        Ok(changes)
    }

    /// All the key's rows in a version, as sorted texts. `None` if its files are gone.
    async fn rows_in(&self, version: u64) -> Result<Option<Vec<String>>> {
        let Some(then) = self.past.rows_of_version(Some(version)).await? else { return Ok(None) };
        let Some(key) = self.key.as_stored_in(&then.columns) else { return Ok(Some(Vec::new())) };
        let found = fetch(self.table, &then.stored, &ReadPlan::rows_of(&key)?, self.resources).await?;
        let mut rows: Vec<_> =
            StoredRow::all(&found).map(|row| Value::from_iter(row.values(&then.columns)).to_string()).collect();
        rows.sort();
        Ok(Some(rows))
    }

    /// `oldest` is the first version whose files are still there.
    async fn by_versions(&self, oldest: u64) -> Result<Vec<RowChange>> {
        let mut changes = Vec::new();
        let mut rows_before = None;
        let mut files_before = Vec::new();
        for commit in &self.commits {
            if commit.version < oldest || (commit.version > oldest && commit.run().is_none()) {
                continue;
            }
            let stored = self.table.at(commit.version).await?;
            let has_key = self.key.columns.iter().all(|name| types::find(&stored.columns, name).is_some());
            if stored.files == files_before || !has_key {
                continue;
            }
            files_before.clone_from(&stored.files);

            let found = match self.key.as_stored_in(&stored.columns) {
                Some(key) => fetch(self.table, &stored, &ReadPlan::rows_of(&key)?, self.resources).await?,
                None => RecordBatch::new_empty(types::schema_of(&stored.columns)),
            };
            let columns = source_columns(&stored);
            let active = BooleanArray::from_iter(StoredRow::all(&found).map(|row| Some(is_active(row))));
            let rows = KeyRows { rows: filter_record_batch(&found, &active)?, columns };
            if commit.version == oldest && oldest > 0 {
                changes.extend(StoredRow::all(&found).map(|row| self.earliest_state(row, &rows.columns)));
            } else {
                let none = KeyRows { rows: rows.rows.slice(0, 0), columns: rows.columns.clone() };
                let made = self.compare(rows_before.as_ref().unwrap_or(&none), &rows).await?;
                changes.extend(made.into_iter().map(|change| change.by(commit.run())));
            }
            rows_before = Some(rows);
        }
        Ok(changes)
    }

    /// The rows are compared by the SQL of `diff`, in types that hold the values of both versions.
    async fn compare(&self, old: &KeyRows, new: &KeyRows) -> Result<Vec<RowChange>> {
        if old.rows == new.rows {
            return Ok(Vec::new());
        }
        let comparison =
            Comparison { columns: joint_columns(&old.columns, &new.columns), key: Vec::new(), has_late_rows: false };
        let session = Session::new(self.resources, 0);
        for (name, KeyRows { rows, .. }) in [("old_rows", old), ("new_rows", new)] {
            session.bind(name, fit_columns(staged_batch(name, rows, self.resources)?, &comparison.columns)?)?;
        }
        let differing = session.fetch(session.read(&comparison.plan()?).await?, None).await?;
        let mut gone = Vec::new();
        let mut come = Vec::new();
        for row in 0..differing.num_rows() {
            let (values, _) = sides_of(&differing, row, &comparison.columns);
            if show_value(differing.column(0), row).as_deref() == Some("deleted") {
                gone.push(values)
            } else {
                come.push(values)
            }
        }
        Ok(RowChange::between_sets(gone, come, &self.key.columns))
    }

    /// The stamp tells which run last changed a row, although the state before that run is gone.
    fn earliest_state(&self, row: StoredRow<'_>, columns: &[Column]) -> RowChange {
        let values = row.values(columns);
        let key = &self.key.columns;
        let change = match is_active(row) {
            true => RowChange::between(ChangeKind::Earliest, None, Some(&values), key),
            false => RowChange::between(ChangeKind::Deleted, Some(&values), None, key),
        };
        change.by(self.run(row.number("_execution_id")))
    }
}
