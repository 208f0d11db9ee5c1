//! A table's corrections, and their rows as `_meta.retracted` has them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray};
use datafusion::functions::expr_fn::contains;
use datafusion::functions_aggregate::expr_fn::min;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident, lit};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use crate::compile::{ReadPlan, compiler_of, retracted};
use crate::config::{Input, TableConfig, TableName};
use crate::engine::{Resources, Session, export, stored_rows};
use crate::load::LoadSettings;
use crate::model::row_change::{Row, StoredRow};
use crate::model::{Definition, Key};
use crate::project::{Past, Project, own_tables};
use crate::store::Stored;
use crate::text::{has_name, same_name};
use crate::types::{self, show_value};
use crate::{Error, Result};

pub struct Correction {
    pub run: i64,
    /// The columns whose values of that time the table may no longer store.
    pub withheld: Vec<String>,
    /// The table before it, and just before the next or else now. `None` once its rows are kept, or those files are gone.
    versions: Option<(Arc<Stored>, Arc<Stored>)>,
}

pub struct Corrections<'a> {
    project: &'a Project,
    config: &'a TableConfig,
    renames: Vec<(String, String)>,
    pub past: Past,
    pub all: Vec<Correction>,
    /// One kept row of each correction that has any.
    samples: HashMap<i64, Row>,
    pub session: Session,
    pub resources: &'a Arc<Resources>,
}

/// The run and the values of a row of `_meta.retracted`.
pub fn parsed(row: StoredRow<'_>) -> (i64, Row) {
    let text = row.cell("row").and_then(|text| show_value(&text, 0)).unwrap_or_default();
    (row.number("_execution_id").unwrap_or(0), serde_json::from_str(&text).unwrap_or_default())
}

impl<'a> Corrections<'a> {
    /// `None` unless it is a table with a source that has been loaded.
    pub async fn of(
        project: &'a Project,
        config: &'a TableConfig,
        resources: &'a Arc<Resources>,
    ) -> Result<Option<Self>> {
        let table = project.open(&config.name).await?;
        if table.stored.is_none() || matches!(config.input, Input::Logic { .. }) {
            return Ok(None);
        }
        let past = project.past_of(&config.name, &table).await?;
        let session = Session::new(resources, past.present.rows());
        let renames = [past.present.state.former_column_names(), config.recorded.renames()].concat();
        let mut corrections =
            Self { project, config, renames, past, all: Vec::new(), samples: HashMap::new(), session, resources };
        corrections.find().await?;
        Ok(Some(corrections))
    }

    async fn find(&mut self) -> Result<()> {
        let Past { ledger, versions, .. } = &self.past;
        let undoing =
            ledger.entries().iter().filter(|entry| entry.version > 0 && (entry.undoes_loads() || entry.starts_anew()));
        let undoing: Vec<_> = undoing.collect();
        if undoing.is_empty() {
            return Ok(());
        }
        let samples = LogicalPlanBuilder::from(self.kept().await?)
            .aggregate([ident("_execution_id")], [min(ident("row")).alias("row")])?;
        self.samples = StoredRow::all(&self.session.fetch(samples.build()?, None).await?).map(parsed).collect();

        for (at, entry) in undoing.iter().enumerate() {
            let Some(run) = entry.execution_id else { continue };
            let mut correction =
                Correction { run, withheld: self.withheld_before(entry.version).await?, versions: None };
            let last = undoing.get(at + 1).map_or(self.past.present.version, |next| next.version - 1);
            if !self.samples.contains_key(&run)
                && let Some(before) = versions.whole(entry.version - 1).await?
                && compiler_of(before.definition()).traits().keeps_history
            {
                correction.versions = versions.whole(last).await?.map(|after| (before, after));
            }
            self.all.push(correction);
        }
        Ok(())
    }

    /// Whoever excludes a column, or derives it in another way, and then loads anew, wants its old values gone.
    async fn withheld_before(&self, version: u64) -> Result<Vec<String>> {
        let first_load = self.past.ledger.up_to(version - 1).loads().first().map(|load| load.version);
        let mut then = None;
        if !self.config.rules.derived.is_empty()
            && let Some(commit) = self.past.table().commits_at(Vec::from_iter(first_load)).await?.pop()
            && let Some(run) = commit.run()
        {
            then = LoadSettings::of_run(self.project, run).await?.map(|settings| settings.config);
        }
        Ok(self.config.withheld_since(then.as_ref()))
    }

    /// No correction has rows that are kept, or files in which to look for them.
    pub fn has_no_rows(&self) -> bool {
        self.samples.is_empty() && self.unkept().next().is_none()
    }

    pub fn unkept(&self) -> impl Iterator<Item = &Correction> {
        self.all.iter().filter(|correction| correction.versions.is_some())
    }

    /// What the table calls a column of the time before this run. `None` if it no longer has it, or may not have those values.
    fn present_name(&self, name: &str, run: i64) -> Option<&String> {
        let columns = &self.past.present.columns;
        let renamed = || self.renames.iter().find(|(from, _)| same_name(from, name)).map(|(_, to)| to);
        let column = types::find(columns, name).or_else(|| types::find(columns, renamed()?))?;
        let correction = self.all.iter().find(|correction| correction.run == run);
        let withheld = correction.map_or(&self.config.rules.exclude_columns, |correction| &correction.withheld);
        (!has_name(withheld, name) && !has_name(withheld, &column.name)).then_some(&column.name)
    }

    /// The values under those names. Its times stay even if the table now keeps no history.
    pub fn reshaped(&self, run: i64, row: Row) -> Row {
        let mut shaped = Row::new();
        for (name, value) in row {
            let is_validity = ["_valid_from", "_valid_to"].contains(&name.as_str());
            if let Some(name) = self.present_name(&name, run).cloned().or(is_validity.then_some(name)) {
                shaped.insert(name, value);
            }
        }
        shaped
    }

    /// Writes `_meta.retracted` anew if it has a column of this table that has been dropped, renamed or withheld since.
    pub async fn reshape_kept(&self) -> Result<()> {
        if self.samples.iter().all(|(run, row)| self.reshaped(*run, row.clone()) == *row) {
            return Ok(());
        }
        let table = self.config.name.to_string();
        own_tables::rewrite(&self.project.warehouse, &TableName::retracted(), |batch| {
            let mut texts = Vec::new();
            for row in StoredRow::all(&batch) {
                let text = |column: &str| show_value(&row.cell(column)?, 0);
                let (run, values) = parsed(row);
                let is_own = text("table_fqn").as_ref() == Some(&table);
                texts.push(if is_own {
                    Some(serde_json::json!(self.reshaped(run, values)).to_string())
                } else {
                    text("row")
                });
            }
            let values = vec![batch.column(0).clone(), batch.column(1).clone(), Arc::new(StringViewArray::from(texts))];
            types::batch_of(batch.schema(), values, batch.num_rows())
        })
        .await
    }

    async fn kept(&self) -> Result<LogicalPlan> {
        let all = own_tables::rows(&self.project.warehouse, &TableName::retracted()).await?;
        Ok(LogicalPlanBuilder::from(all).filter(ident("table_fqn").eq(lit(self.config.name.to_string())))?.build()?)
    }

    /// The rows of a correction that is not kept yet, in their own types. With a key, most rows of other keys are left out.
    pub async fn found(&self, correction: &Correction, key: Option<&Key>) -> Result<LogicalPlan> {
        let (before, after) =
            correction.versions.as_ref().ok_or_else(|| Error::internal("a correction has no files"))?;
        let session = Session::new(self.resources, before.rows());
        let mut sides = Vec::new();
        for stored in [before, after] {
            let (mut columns, mut values) = (Vec::new(), Vec::new());
            let own_columns = compiler_of(stored.definition()).source_columns(stored.definition());
            for column in &stored.columns {
                let is_delivered = types::find(&own_columns, &column.name).is_some();
                let name =
                    if is_delivered { self.present_name(&column.name, correction.run) } else { Some(&column.name) };
                if let Some(name) = name.filter(|name| types::find(&columns, name).is_none()) {
                    values.push(ident(&column.name).alias(name));
                    columns.push(types::Column { name: name.clone(), ..column.clone() });
                }
            }
            let rows = stored_rows(&self.past.table().location, stored, |_| true)?;
            let mut rows = LogicalPlanBuilder::from(rows).project(values)?.build()?;
            // In another type a key may be spelled in several ways.
            if let Some(key) = key.filter(|key| key.has_types_of(&columns)) {
                session.bind("target", rows)?;
                rows = session.read(&ReadPlan::rows_of(key)?).await?;
            }
            sides.push((columns, rows));
        }
        session.bind("former", sides[0].1.clone())?;
        session.bind("target", sides[1].1.clone())?;
        let before = Definition { columns: &sides[0].0, ..before.definition() };
        let after = Definition { columns: &sides[1].0, ..after.definition() };
        session.read(&retracted::plan(before, after, &self.past.untracked_columns())?).await
    }

    /// Those rows in the columns of `_meta.retracted`.
    pub fn as_kept(&self, run: i64, rows: LogicalPlan) -> BoxStream<'static, Result<RecordBatch>> {
        let table = self.config.name.to_string();
        let as_json = move |batch: RecordBatch| {
            let count = batch.num_rows();
            let values: Vec<ArrayRef> = vec![
                Arc::new(Int64Array::from_value(run, count)),
                Arc::new(StringViewArray::from_iter_values(std::iter::repeat_n(&table, count))),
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
    pub async fn rows(&self, key: Option<&Key>) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let mut kept = LogicalPlanBuilder::from(self.kept().await?);
        for text in key.map(Key::texts).transpose()?.into_iter().flatten().flatten() {
            if text.chars().all(char::is_alphanumeric) {
                kept = kept.filter(contains(ident("row"), lit(text)))?;
            }
        }
        // Two runs of `vacuum` side by side may each have copied a row.
        let mut parts = vec![self.stream(kept.distinct()?.build()?)];
        for correction in self.unkept() {
            parts.push(self.as_kept(correction.run, self.found(correction, key).await?));
        }
        Ok(futures::stream::iter(parts).flatten().boxed())
    }
}
