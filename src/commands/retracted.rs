//! What was believed before a correction: the rows that a redo, a restore or `--init` has taken out of a table's history.
//!
//! While the files from before it are there, those rows are found in them. Before `vacuum` or `erase` removes such files,
//! [`keep`] copies the rows to `_meta.retracted`. They are JSON there, since each correction may have had other columns.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringViewArray, new_null_array};
use arrow::datatypes::DataType;
use datafusion::functions::expr_fn::contains;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident, lit};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde_json::Value;

use crate::clock::show_time;
use crate::compile::{ReadPlan, compiler_of, retracted};
use crate::config::{Input, TableConfig, TableName};
use crate::engine::{Resources, Session, Stage, export, fit_columns, stored_rows};
use crate::model::row_change::{Row, StoredRow};
use crate::model::{ChangeKind, ErasureRule, Key, Owners, RowChange};
use crate::project::{Past, Project, own_tables};
use crate::store::Stored;
use crate::text::{has_name, same_name};
use crate::types::{self, Column, Strictness, TEXT, show_value};
use crate::{Error, Result};

/// A correction whose rows are only in the files from before it.
struct Correction {
    run: i64,
    before: Arc<Stored>,
    /// The table just before the next correction, or else as it is.
    after: Arc<Stored>,
}

/// The retracted rows of one table.
pub struct Retractions<'a> {
    project: &'a Project,
    table: String,
    past: Past,
    unkept: Vec<Correction>,
    session: Session,
    resources: &'a Arc<Resources>,
}

/// Copies the rows that are not in `_meta.retracted` yet. Doing it again adds nothing.
pub async fn keep(project: &Project, config: &TableConfig, resources: &Arc<Resources>) -> Result<()> {
    let Some(retractions) = Retractions::of(project, config, resources).await? else { return Ok(()) };
    for correction in &retractions.unkept {
        let rows = retractions.session.keep("retracted", &retractions.found(correction, None).await?).await?;
        if retractions.session.fetch(rows.clone(), Some(1)).await?.num_rows() > 0 {
            let batches = || retractions.as_kept(correction.run, rows.clone());
            own_tables::append(&project.warehouse, &TableName::retracted(), batches).await?;
        }
    }
    Ok(())
}

/// `retracted(t)`. It has the table's present columns, and then the run that took the row out, and the whole row as JSON.
pub async fn rows_of(project: &Project, config: &TableConfig, resources: &Arc<Resources>) -> Result<LogicalPlan> {
    let Some(retractions) = Retractions::of(project, config, resources).await? else {
        return Err(Error::sql("a `logic` table keeps no retracted rows, as it can be made again")
            .with_help("look at those of its parents"));
    };
    let mut columns = retractions.past.present.columns.clone();
    for column in columns.iter_mut().filter(|column| column.data_type.is_nested()) {
        column.data_type = TEXT;
    }
    let own = [Column::new("_retracted_by", DataType::Int64), Column::new("_retracted_row", TEXT)];
    let schema = types::schema_of(&[&columns[..], &own].concat());
    let stage = Stage::new(resources);
    let mut batches = retractions.all(None).await?.enumerate();
    while let Some((number, batch)) = batches.next().await {
        let batch = batch?;
        let rows: Vec<_> = parsed_rows(&batch).map(|(_, row)| row).collect();
        let mut values: Vec<_> = columns.iter().map(|column| typed_values(&rows, column)).collect::<Result<_>>()?;
        values.extend([batch.column(0).clone(), batch.column(2).clone()]);
        stage.push((0, number), &types::batch_of(schema.clone(), values, batch.num_rows())?)?;
    }
    stage.finish(&schema).plan("retracted")
}

/// One key's, as `history` tells them. Each has the run that took it out.
pub async fn of_key(
    project: &Project,
    config: &TableConfig,
    key: &Key,
    resources: &Arc<Resources>,
) -> Result<Vec<RowChange>> {
    let Some(retractions) = Retractions::of(project, config, resources).await? else { return Ok(Vec::new()) };
    let present = &retractions.past.present;
    let key_columns: Vec<_> =
        key.columns.iter().filter_map(|name| types::find(&present.columns, name)).cloned().collect();
    let owners = Owners::new(&[ErasureRule::new(&key_columns, vec![key.texts()?])]);
    let from = present
        .state
        .timeline
        .as_ref()
        .map_or_else(|| "_valid_from".to_owned(), |names| names.system_columns()[0].clone());
    let mut changes = Vec::new();
    let mut batches = retractions.all(Some(key)).await?;
    while let Some(batch) = batches.try_next().await? {
        for (run, mut row) in parsed_rows(&batch) {
            if owners.key_of(Some(&serde_json::json!(row).to_string())).is_none() {
                continue;
            }
            let time =
                row.shift_remove(&from).and_then(|time| Some(time.as_str().map_or(time.to_string(), str::to_owned)));
            let is_told = |name: &str, value: &Value| match name {
                "_valid_to" => true,
                "_is_deleted" => *value == true,
                _ => !crate::model::audit_columns::is_audit_column(name),
            };
            row.retain(|name, value| {
                is_told(name, value) && !has_name(&Vec::from_iter(present.state.surrogate_key.clone()), name)
            });
            let mut change = RowChange::between(ChangeKind::Retracted, None, Some(&row), &key.columns);
            change.execution_id = run;
            change.time = time.map(|text| crate::parse_time(&text).map_or(text, show_time));
            changes.push(change);
        }
    }
    changes.sort_by(|one, other| (one.execution_id, &one.time).cmp(&(other.execution_id, &other.time)));
    Ok(changes)
}

impl<'a> Retractions<'a> {
    /// `None` unless it is a table with a source that has been loaded.
    async fn of(project: &'a Project, config: &TableConfig, resources: &'a Arc<Resources>) -> Result<Option<Self>> {
        let table = project.open(&config.name).await?;
        if table.stored.is_none() || matches!(config.input, Input::Logic { .. }) {
            return Ok(None);
        }
        let past = project.past_of(&config.name, &table).await?;
        let session = Session::new(resources, past.present.rows());
        let mut retractions =
            Self { project, table: config.name.to_string(), past, unkept: Vec::new(), session, resources };
        retractions.unkept = retractions.find_unkept().await?;
        Ok(Some(retractions))
    }

    async fn find_unkept(&self) -> Result<Vec<Correction>> {
        let Past { ledger, versions, present, .. } = &self.past;
        let has_files_before = |version: u64| version > present.state.lasting.oldest_version;
        let undoing = ledger.entries().iter().filter(|entry| entry.undoes_loads() || entry.starts_anew());
        let undoing: Vec<_> = undoing.filter(|entry| has_files_before(entry.version)).collect();
        if undoing.is_empty() {
            return Ok(Vec::new());
        }
        let runs =
            LogicalPlanBuilder::from(self.kept().await?).project([ident("_execution_id")])?.distinct()?.build()?;
        let runs = self.session.fetch(runs, None).await?;
        let kept: HashSet<_> = StoredRow::all(&runs).filter_map(|row| row.number("_execution_id")).collect();

        let mut corrections = Vec::new();
        for (at, entry) in undoing.iter().enumerate() {
            let Some(run) = entry.execution_id.filter(|run| !kept.contains(run)) else { continue };
            let last = undoing.get(at + 1).map_or(present.version, |next| next.version - 1);
            let (Some(before), Some(after)) = (versions.whole(entry.version - 1).await?, versions.whole(last).await?)
            else {
                continue;
            };
            if compiler_of(before.definition()).traits().keeps_history {
                corrections.push(Correction { run, before, after });
            }
        }
        Ok(corrections)
    }

    async fn kept(&self) -> Result<LogicalPlan> {
        let all = own_tables::rows(&self.project.warehouse, &TableName::retracted()).await?;
        Ok(LogicalPlanBuilder::from(all).filter(ident("table_fqn").eq(lit(&self.table)))?.build()?)
    }

    /// The rows of a correction in their own columns, or only those of one key.
    async fn found(&self, correction: &Correction, key: Option<&Key>) -> Result<LogicalPlan> {
        let Correction { before, after, .. } = correction;
        let session = Session::new(self.resources, before.rows());
        for (name, stored) in [("former", before), ("target", after)] {
            let mut rows = stored_rows(&self.past.table().location, stored, |_| true)?;
            session.bind("target", rows.clone())?;
            if let Some(key) = key.and_then(|key| key.as_stored_in(&stored.columns)) {
                rows = session.read(&ReadPlan::rows_of(&key)?).await?;
            }
            session.bind(name, spelled_like(rows, &before.columns)?)?;
        }
        session.read(&retracted::plan(before.definition(), after.definition(), &self.past.untracked_columns())?).await
    }

    /// Those rows in the columns of `_meta.retracted`.
    fn as_kept(&self, run: i64, rows: LogicalPlan) -> BoxStream<'_, Result<RecordBatch>> {
        let as_json = move |batch: RecordBatch| {
            let count = batch.num_rows();
            let values: Vec<ArrayRef> = vec![
                Arc::new(Int64Array::from_value(run, count)),
                Arc::new(StringViewArray::from_iter_values(std::iter::repeat_n(&self.table, count))),
                Arc::new(StringViewArray::from_iter_values(export::json_rows(&batch)?)),
            ];
            types::batch_of(types::schema_of(&own_tables::retracted_columns()), values, count)
        };
        self.stream(rows).and_then(move |batch| std::future::ready(as_json(batch))).boxed()
    }

    fn stream(&self, rows: LogicalPlan) -> BoxStream<'static, Result<RecordBatch>> {
        futures::stream::once(self.session.frame(rows).execute_stream()).try_flatten().map_err(Error::from).boxed()
    }

    /// All rows in those columns, whether or not they are kept yet. With a key, most rows of other keys are left out.
    async fn all(&self, key: Option<&Key>) -> Result<BoxStream<'_, Result<RecordBatch>>> {
        let mut kept = LogicalPlanBuilder::from(self.kept().await?);
        for text in key.map(Key::texts).transpose()?.into_iter().flatten().flatten() {
            if text.chars().all(char::is_alphanumeric) {
                kept = kept.filter(contains(ident("row"), lit(text)))?;
            }
        }
        // Two runs of `vacuum` side by side may each have copied a row.
        let mut parts = vec![self.stream(kept.distinct()?.build()?)];
        for correction in &self.unkept {
            parts.push(self.as_kept(correction.run, self.found(correction, key).await?));
        }
        Ok(futures::stream::iter(parts).flatten().boxed())
    }
}

/// The rows with the letter case that these columns have in their names.
fn spelled_like(rows: LogicalPlan, like: &[Column]) -> Result<LogicalPlan> {
    let mut columns = types::columns_of(rows.schema().as_arrow());
    for column in &mut columns {
        column.name = types::find(like, &column.name).map_or(&column.name, |other| &other.name).clone();
    }
    fit_columns(rows, &columns)
}

/// The run and the values of each row of a batch of `_meta.retracted`.
fn parsed_rows(batch: &RecordBatch) -> impl Iterator<Item = (Option<i64>, Row)> {
    StoredRow::all(batch).map(|row| {
        let text = row.cell("row").and_then(|text| show_value(&text, 0)).unwrap_or_default();
        (row.number("_execution_id"), serde_json::from_str(&text).unwrap_or_default())
    })
}

/// One column of those rows. A value is NULL if the column's type has changed since, and cannot hold it.
fn typed_values(rows: &[Row], column: &Column) -> Result<ArrayRef> {
    let text_of = |row: &Row| match row.iter().find(|(name, _)| same_name(name, &column.name))?.1 {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    };
    if column.data_type == DataType::Binary {
        return Ok(Arc::new(BinaryArray::from_iter(rows.iter().map(|row| hex::decode(text_of(row)?).ok()))));
    }
    let texts: ArrayRef = Arc::new(StringViewArray::from_iter(rows.iter().map(text_of)));
    let convert = |texts: &ArrayRef| types::convert(texts, &column.data_type, Strictness::Pinned).ok();
    if let Some(values) = convert(&texts) {
        return Ok(values);
    }
    let one = |at| convert(&texts.slice(at, 1)).unwrap_or_else(|| new_null_array(&column.data_type, 1));
    let values: Vec<_> = (0..rows.len()).map(one).collect();
    Ok(arrow::compute::concat(&values.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}
