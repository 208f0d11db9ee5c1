//! Runs a plan that changes a table, reads its outputs, and writes the rows that result.
//!
//! The step `result` is the whole table, but most stored files would come out of it as they went in. So the rows of
//! `removed` are marked in deletion vectors, or else `result` runs over their files alone. The rows of `added` follow.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident};
use datafusion::prelude::DataFrame;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tracing::Instrument;

use super::cluster::{ClusterExecutor, Workplace};
use super::executor::Writing;
use super::file_changes::FileChanges;
use super::interpreter::is_empty;
use super::rules::fetch::Fetcher;
use super::scan::row_ids::RowIds;
use super::{Session, Target, Verdict, constants, no_rows};
use crate::compile::{ADDED, COUNTS, EXAMPLES, GuardStep, Measures, Plan, REMOVED, Staging, Step};
use crate::config::RESULT;
use crate::store::NewFiles;
use crate::types;
use crate::{Error, Result};

/// A guard that has found something.
pub struct Refusal {
    pub guard: GuardStep,
    /// Its first rows.
    pub rows: RecordBatch,
}

/// A plan that is being run.
pub struct Evaluation<'a> {
    plan: &'a Plan,
    session: Session,
    target: Target,
    /// The only stored rows that the steps have to see, if those are not all.
    compared: Option<RowIds>,
    /// The ids in `removed`, once the steps have run.
    removed: RowIds,
    /// The row of `counts`, once that step has run.
    pub measures: Measures,
    /// What the table's own checks have found so far.
    pub verdicts: Vec<Verdict>,
}

impl<'a> Evaluation<'a> {
    pub fn new(plan: &'a Plan, mut session: Session, target: Target) -> Self {
        if target.location.on_disk().is_none() {
            session = session.keeping_downloads();
        }
        session.fetcher = Fetcher::of(&target);
        Self {
            plan,
            session,
            target,
            compared: None,
            removed: RowIds::default(),
            measures: Measures::default(),
            verdicts: Vec::new(),
        }
    }

    /// Has the steps see only these stored rows. The others stay as they are, and are in `result`.
    pub fn compare_only(&mut self, rows: Option<RowIds>) {
        self.compared = rows;
    }

    /// Has the steps run on a cluster.
    pub fn run_at(&mut self, workplace: Arc<Workplace>) {
        self.session.executor = Box::new(ClusterExecutor { workplace, key: self.plan.target.key.clone() });
    }

    /// Binds the stored rows, `run` and these other inputs.
    pub async fn bind(&self, inputs: Vec<(&str, LogicalPlan)>) -> Result<()> {
        let session = &self.session;
        for (name, rows) in inputs {
            session.bind(name, session.executor.import(session, name, rows).await?)?;
        }
        session.bind(self.plan.stored_input(), self.target.input_of(self.compared.as_ref())?)?;
        session.bind("run", constants(self.plan.run.clone())?)
    }

    /// Runs the steps until a guard finds something. `on_step` is told each step as it begins.
    pub async fn run_steps(&mut self, on_step: &(dyn Fn(&Step) + Sync)) -> Result<Option<Refusal>> {
        for step in &self.plan.steps {
            on_step(step);
            let span = tracing::info_span!("step", name = step.name.as_str());
            if let Some(refusal) = self.run_and_read(step).instrument(span).await? {
                return Ok(Some(refusal));
            }
        }
        if self.compared.is_some() {
            self.session.bind("target", self.target.input()?)?;
        }
        Ok(None)
    }

    /// Runs one step, and reads it if it is an output.
    async fn run_and_read(&mut self, step: &Step) -> Result<Option<Refusal>> {
        let session = &self.session;
        let outputs = &self.plan.outputs;
        // A query may read other tables, so the caller runs such a check, over `result_rows`.
        if let Some(check) = outputs.checks.iter().find(|check| check.step == step.name && check.query.is_none()) {
            let verdict = async { Verdict::of_step(check, &session.run_step(step).await?, session).await };
            self.verdicts.push(verdict.await.map_err(|error| check.explain(error))?);
        }
        if step.staging == Staging::OnRequest {
            return Ok(None);
        }

        let rows = session.run_step(step).await?;
        if step.name == COUNTS {
            self.measures = Measures::of(&session.fetch(rows, None).await?)?;
        } else if step.name == REMOVED
            && let Some(fetcher) = &session.fetcher
        {
            self.removed = fetcher.ids_in(&rows, session).await?;
        } else if !is_empty(&rows)
            && let Some(guard) = outputs.guards.iter().find(|guard| guard.step == step.name)
        {
            let rows = session.fetch(rows, Some(EXAMPLES)).await?;
            if rows.num_rows() > 0 {
                return Ok(Some(Refusal { guard: guard.clone(), rows }));
            }
        }
        Ok(None)
    }

    /// Runs a step that waits to be asked for, once those before it have run. It tells whether the plan has that step.
    pub async fn request(&self, name: &str) -> Result<bool> {
        let Some(step) = self.plan.step(name) else { return Ok(false) };
        self.session.run_step(&Step { staging: Staging::Staged, ..step.clone() }).await?;
        Ok(true)
    }

    /// What the steps that count for a note have to say, once the others have run.
    pub async fn notes(&self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for note in &self.plan.outputs.notes {
            if note.only_with.is_some_and(|name| self.measures.count(name) == 0) {
                continue;
            }
            self.request(&note.step).await?;
            let counted = self.rows_of(&note.step).await?;
            let count = Measures::of(&counted)?.count(counted.schema().field(0).name());
            if count > 0 {
                notes.push(format!("{count} {}", note.text));
            }
        }
        Ok(notes)
    }

    /// The first few values that a step which has run has in these columns, each once.
    pub async fn examples_of(&self, step: &str, columns: &[String]) -> Result<RecordBatch> {
        let rows = LogicalPlanBuilder::from(self.relation(step).await?).project(columns.iter().map(ident))?;
        let rows = rows.distinct()?.sort_by(columns.iter().map(ident).collect::<Vec<_>>())?.build()?;
        self.session.fetch(rows, Some(EXAMPLES)).await
    }

    /// All rows of a step that has run.
    pub async fn rows_of(&self, step: &str) -> Result<RecordBatch> {
        self.session.fetch(self.relation(step).await?, None).await
    }

    /// A step that has run, as a relation.
    pub async fn relation(&self, step: &str) -> Result<LogicalPlan> {
        self.session.relation(step).await
    }

    /// The same rows, with the heavy part of a user's query done where the steps are.
    pub async fn at_hand(&self, query: DataFrame) -> Result<DataFrame> {
        if self.session.executor.is_this_process() {
            return Ok(query);
        }
        let query = query.into_optimized_plan()?;
        Ok(self.session.frame(self.session.executor.stage(&self.session, "query", query).await?))
    }

    /// Gives the rows of a relation to this process.
    pub async fn stream(&self, rows: LogicalPlan) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let rows = self.session.executor.at_hand(&self.session, rows).await?;
        Ok(self.session.frame(rows).execute_stream().await?.map_err(Error::from).boxed())
    }

    /// Runs a step that is not among the plan's own, once those have run.
    pub async fn stream_of(&self, step: &Step) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        self.stream(self.session.plan(&step.sql).await?).await
    }

    /// The whole table as it would be after the run, once the steps have run.
    pub async fn result_rows(&self) -> Result<LogicalPlan> {
        self.session.plan(self.result_sql()?).await
    }

    fn result_sql(&self) -> Result<&'a str> {
        Ok(&self.plan.step(RESULT).ok_or_else(|| Error::internal("a plan has no result"))?.sql)
    }

    /// What becomes of the stored files, once the steps have run.
    pub fn file_changes(&self) -> FileChanges {
        let files = self.target.files();
        let state = &self.plan.next.state;
        if self.target.shape.rewrites_all {
            FileChanges::rewriting_all(files)
        } else if !state.deletion_vectors || state.is_append_only() || self.target.shape.keeps_no_marks {
            FileChanges::without_vectors(files, &self.removed)
        } else if self.removed.is_empty() && self.measures.count("inserted") == 0 {
            // Upkeep waits for a run that writes anyway.
            FileChanges::default()
        } else {
            FileChanges::with_vectors(files, &self.removed)
        }
    }

    /// Writes the part of `result` that is not in a file which stays, and tells how many rows are new or changed.
    pub async fn write(&self, changes: &FileChanges, files: &Arc<NewFiles>) -> Result<usize> {
        let FileChanges { rewritten, marked } = changes;
        if !marked.is_empty() {
            let marked_files = marked.len();
            let rewritten_files = rewritten.len();
            tracing::debug!("vectors: rows are marked in {marked_files} file(s), and {rewritten_files} are rewritten");
        }
        let staying_rows = rewritten.iter().map(|&number| self.target.files()[number].live_rows()).sum();
        let marked_rows: usize = marked.values().map(|rows| rows.count_set_bits()).sum();
        let new_rows: i64 = ["inserted", "updated", "late"].iter().map(|name| self.measures.count(name)).sum();
        let added_rows = marked_rows + usize::try_from(new_rows).unwrap_or(0);

        let added = self.added_rows().await?;
        let staying = self.staying_rows(&Vec::from_iter(rewritten.iter().copied())).await?;
        let writing = Writing { target: &self.target, changes, staying, staying_rows, added, added_rows };
        self.session.executor.write(&self.session, writing, files).await
    }

    /// `result` without any stored row.
    async fn added_rows(&self) -> Result<LogicalPlan> {
        let stored = self.relation("target").await?;
        self.session.bind("target", no_rows(stored.schema().inner())?)?;
        let added = self.result_rows().await;
        self.session.bind("target", stored)?;
        added
    }

    /// `result` over the files with these numbers, and without the added rows.
    async fn staying_rows(&self, rewritten: &[usize]) -> Result<LogicalPlan> {
        let session = &self.session;
        let nothing = no_rows(&types::schema_of(&self.plan.next.columns))?;
        session.bind(ADDED, nothing.clone())?;
        if self.target.shape.rewrites_all {
            return self.result_rows().await;
        }
        if rewritten.is_empty() {
            return Ok(nothing);
        }
        if session.fetcher.is_some() {
            // The scan leaves the removed rows out, so no join has to.
            session.bind(REMOVED, no_rows(self.relation(REMOVED).await?.schema().inner())?)?;
        }
        let wanted = self.removed.others_in(rewritten, self.target.files());
        session.bind("target", self.target.input_of(Some(&wanted))?)?;
        self.result_rows().await
    }
}
