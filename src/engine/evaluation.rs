//! Runs the steps of a load in order, and writes the rows that result.
//!
//! The step `result` is the whole table, but most stored files would come out of it as they went in. So the engine
//! first asks `replaced` where the rows are that do not stay. It marks them in deletion vectors, or else runs `kept` over
//! their files alone. It then runs `result` without `kept`, which gives the rows to add.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tracing::Instrument;

use super::executor::{Executor, Rewrite};
use super::file_changes::FileChanges;
use super::local::LocalExecutor;
use super::rules::dedup::rank_only_repeated_keys;
use super::scan::downloaded::Downloaded;
use super::scan::partners::Partners;
use super::scan::places::Places;
use super::scan::stored::FileChoice;
use super::session::{Staging, rows_scanned};
use super::{Session, Target, Verdict, cluster, constants, no_rows};
use crate::compile::{COUNTS, EXAMPLES, Measures, Plan, Role, Rule, Step, Wording};
use crate::model::Shortcut;
use crate::store::{DataFile, NewFiles, Table, check_data_files, check_hashes_once};
use crate::types;
use crate::{Error, Result};

/// A check that has found something.
pub struct Refusal {
    pub step: String,
    pub wording: Wording,
    /// Its first rows.
    pub rows: RecordBatch,
}

/// A plan that is being run.
pub struct Evaluation<'a> {
    plan: &'a Plan,
    session: Session,
    executor: Box<dyn Executor>,
    target: Target,
    /// The stored rows that do not stay.
    leaving: Places,
    /// The only rows that can be selected or replaced, once a step has told.
    bounds: Option<Places>,
    /// The stored rows that a comparison has kept, until `replaced` takes them.
    partners: Option<Partners>,
    /// `replaced` has its rows, and does not read the files.
    has_replaced_rows: bool,
    is_on_cluster: bool,
    /// The row of `counts`, once that step has run.
    pub measures: Measures,
    /// What the steps that count for a note have found.
    pub notes: Vec<String>,
    /// What the table's own checks have found so far.
    pub verdicts: Vec<Verdict>,
}

impl<'a> Evaluation<'a> {
    pub fn new(plan: &'a Plan, session: Session, target: Target) -> Self {
        let session = if target.location.on_disk().is_some() { session } else { session.keeping_downloads() };
        let executor = Box::new(LocalExecutor::default());
        Self {
            plan,
            session,
            executor,
            target,
            leaving: Places::default(),
            bounds: None,
            partners: None,
            has_replaced_rows: false,
            is_on_cluster: false,
            measures: Measures::default(),
            notes: Vec::new(),
            verdicts: Vec::new(),
        }
    }

    /// Binds the three inputs. With the URL of a `cluster`, that is where the steps will run.
    pub async fn bind_inputs(&mut self, source: LogicalPlan, table: &Table, cluster: Option<&str>) -> Result<()> {
        if let Some(url) = cluster {
            self.is_on_cluster = true;
            check_hashes_once(&self.target.location, self.target.version(), self.target.files().iter()).await?;
            self.executor = cluster::connect(url, &self.session, table, &self.target, rows_scanned(&source)?).await?;
        }
        self.session.bind("source", self.executor.import(&self.session, source).await?)?;
        self.session.bind("target", self.executor.target_rows(&self.target, FileChoice::All)?)?;
        self.session.bind("run", constants(self.plan.run.clone())?)
    }

    /// Binds an input that only some plans have, after the other three.
    pub async fn bind_input(&self, name: &str, rows: LogicalPlan) -> Result<()> {
        self.session.bind(name, self.executor.import(&self.session, rows).await?)
    }

    /// Runs the steps until a check finds something. `on_step` is told each step as it begins.
    pub async fn run_steps(&mut self, on_step: &(dyn Fn(&Step) + Sync)) -> Result<Option<Refusal>> {
        for step in &self.plan.steps {
            on_step(step);
            let refusal =
                self.run_step(step).instrument(tracing::info_span!("step", name = step.name.as_str())).await?;
            if refusal.is_some() {
                return Ok(refusal);
            }
        }
        Ok(None)
    }

    async fn run_step(&mut self, step: &Step) -> Result<Option<Refusal>> {
        let rows = match &step.role {
            Role::View => self.plan_step(step).await?,
            Role::Comparing { through } if self.wants_partners() => self.compare(step, *through).await?,
            Role::Quarantined if !self.verdicts.iter().any(Verdict::sets_rows_aside) => {
                no_rows(self.plan_step(step).await?.schema().inner())?
            }
            Role::Staged | Role::Quarantined | Role::Comparing { .. } | Role::Check(_) | Role::Invariant => {
                self.executor.keep(&self.session, &step.name, &self.plan_step(step).await?).await?
            }
            Role::Rule(rule @ Rule { query: None, .. }) => {
                let failing = self.plan_step(step).await.map_err(|error| rule.blame(error))?;
                let verdict = Verdict::of_step(rule, &failing, &self.session, self.executor.as_ref()).await;
                let verdict = verdict.map_err(|error| rule.blame(error))?;
                let has_rows = verdict.outcome.failed_rows > 0;
                self.verdicts.push(verdict);
                if has_rows { failing } else { no_rows(failing.schema().inner())? }
            }
            Role::Rest { whole, without, is_staged } => match self
                .session
                .staging_of(&self.session.relation(without).await?)?
            {
                Staging::Needless(LogicalPlan::EmptyRelation(_)) => self.session.relation(whole).await?,
                _ if *is_staged => self.executor.keep(&self.session, &step.name, &self.plan_step(step).await?).await?,
                _ => self.plan_step(step).await?,
            },
            Role::Note { text, only_with } => {
                let rows = self.plan_step(step).await?;
                if only_with.is_none_or(|name| self.measures.count(name) > 0) {
                    self.take_note(step, &rows, text).await?;
                }
                return Ok(None);
            }
            // A run that rewrites all files may have converted them already, and then their rows have no numbers.
            Role::Selected { .. } | Role::Replaced { .. } if self.target.shape.rewrites_all => {
                self.plan_step(step).await?
            }
            Role::Selected { bounds_the_rest } => {
                let places = self.places_of(step).await?;
                let rows = self.plan_over(step, &places).await?;
                if *bounds_the_rest {
                    self.bounds = Some(places);
                }
                rows
            }
            Role::Replaced { .. } => {
                self.leaving = self.places_of(step).await?;
                match self.partners.take().and_then(|partners| partners.holding(&self.leaving)) {
                    Some(stored) => {
                        tracing::debug!("partners: the leaving rows are those that were compared");
                        self.has_replaced_rows = true;
                        self.session.plan_with("target", stored, &step.sql).await?
                    }
                    None => self.plan_over(step, &self.leaving).await?,
                }
            }
            Role::OnRequest => return Ok(None),
            // These two run when the files are written.
            Role::Kept | Role::Result => return Ok(None),
            // A query may read other tables, so the caller runs it, over `result_rows`.
            Role::Rule(Rule { query: Some(_), .. }) => return Ok(None),
        };
        self.session.bind(&step.name, rows.clone())?;

        if step.name == COUNTS {
            self.measures = Measures::of(&self.session.fetch(rows, None).await?)?;
        } else if let Role::Check(wording) = &step.role
            && !matches!(rows, LogicalPlan::EmptyRelation(_))
        {
            let rows = self.session.fetch(rows, Some(EXAMPLES)).await?;
            if rows.num_rows() > 0 {
                return Ok(Some(Refusal { step: step.name.clone(), wording: wording.clone(), rows }));
            }
        }
        Ok(None)
    }

    /// Runs a step that waits to be asked for, once those before it have run.
    pub async fn request(&self, step: &Step) -> Result<()> {
        let rows = self.executor.keep(&self.session, &step.name, &self.plan_step(step).await?).await?;
        self.session.bind(&step.name, rows)
    }

    /// The first few values that a step which has run has in these columns, each once.
    pub async fn examples_of(&self, step: &str, columns: &[String]) -> Result<RecordBatch> {
        let rows = LogicalPlanBuilder::from(self.relation(step).await?).project(columns.iter().map(ident))?;
        let rows = rows.distinct()?.sort_by(columns.iter().map(ident).collect::<Vec<_>>())?.build()?;
        self.session.fetch(rows, Some(EXAMPLES)).await
    }

    async fn plan_step(&self, step: &Step) -> Result<LogicalPlan> {
        let rows = self.session.plan(&step.sql).await?;
        rank_only_repeated_keys(rows, &self.session, self.executor.as_ref()).await
    }

    /// Whether the run will mark rows, and so would read their files only to fetch them.
    fn wants_partners(&self) -> bool {
        self.marks_rows() && !self.is_on_cluster && !self.target.files().is_empty() && Shortcut::Partners.is_on()
    }

    /// Stages the step, and with it the stored rows that it lets through.
    async fn compare(&mut self, step: &Step, through: Option<&str>) -> Result<LogicalPlan> {
        let mut stored = self.executor.numbered_rows(&self.target, FileChoice::All)?;
        if let Some(view) = self.plan.steps.iter().find(|earlier| Some(earlier.name.as_str()) == through) {
            stored = self.session.plan_with("target", stored, &view.sql).await?;
        }
        let compared = self.session.plan_with(through.unwrap_or("target"), stored, &step.sql).await?;
        let (rows, partners) =
            Partners::stage(&step.name, &compared, self.target.files(), &self.session, self.executor.as_ref()).await?;
        self.partners = partners;
        Ok(rows)
    }

    async fn plan_over(&self, step: &Step, places: &Places) -> Result<LogicalPlan> {
        let stored = self.executor.target_rows(&self.target, FileChoice::Holding(places))?;
        self.session.plan_with("target", stored, &step.sql).await
    }

    async fn take_note(&mut self, step: &Step, rows: &LogicalPlan, text: &str) -> Result<()> {
        let counted = self.session.fetch(self.executor.keep(&self.session, &step.name, rows).await?, None).await?;
        let count = Measures::of(&counted)?.count(counted.schema().field(0).name());
        if count > 0 {
            self.notes.push(format!("{count} {text}"));
        }
        Ok(())
    }

    /// Runs a step over a `target` that has the place of each row, and keeps only those places.
    async fn places_of(&self, step: &Step) -> Result<Places> {
        if self.target.files().is_empty() || self.bounds.as_ref().is_some_and(Places::is_empty) {
            return Ok(Places::default());
        }
        let stored = self
            .executor
            .numbered_rows(&self.target, self.bounds.as_ref().map_or(FileChoice::All, FileChoice::Holding))?;
        let rows = self.session.plan_with("target", stored, &step.sql).await?;
        self.executor.locate(&self.session, rows, self.target.files()).await
    }

    /// All rows of a step that has run.
    pub async fn rows_of(&self, step: &str) -> Result<RecordBatch> {
        self.session.fetch(self.session.relation(step).await?, None).await
    }

    /// A step that has run, as a relation.
    pub async fn relation(&self, step: &str) -> Result<LogicalPlan> {
        self.session.relation(step).await
    }

    /// Runs a relation in this process.
    pub async fn stream(&self, rows: LogicalPlan) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        Ok(self.session.frame(rows).execute_stream().await?.map_err(Error::from).boxed())
    }

    /// The whole table as it would be after the run, once the steps have run.
    pub async fn result_rows(&self) -> Result<LogicalPlan> {
        let result = &self.result_step()?.sql;
        let Some(kept) = self.kept_step() else { return self.session.plan(result).await };
        self.session.plan_with(&kept.name, self.session.plan(&kept.sql).await?, result).await
    }

    fn result_step(&self) -> Result<&'a Step> {
        let result = self.plan.steps.iter().find(|step| matches!(step.role, Role::Result));
        result.ok_or_else(|| Error::internal("a plan has no result"))
    }

    fn marks_rows(&self) -> bool {
        let (state, shape) = (&self.plan.next.state, &self.target.shape);
        state.deletion_vectors && !state.is_append_only() && !shape.rewrites_all && !shape.keeps_no_marks
    }

    /// What becomes of the stored files, once the steps have run.
    pub fn file_changes(&self) -> FileChanges {
        let files = self.target.files();
        if self.marks_rows() {
            // Upkeep waits for a run that writes anyway.
            let is_idle = self.leaving.is_empty() && self.measures.count("inserted") == 0;
            if is_idle { FileChanges::default() } else { FileChanges::with_vectors(files, &self.leaving) }
        } else if self.target.shape.rewrites_all {
            FileChanges::rewriting_all(files)
        } else {
            FileChanges::without_vectors(files, &self.leaving)
        }
    }

    /// The stored files that the commit takes out. Those that only get a new vector are put in again.
    pub fn touched_files(&self, changes: &FileChanges) -> Vec<DataFile> {
        let numbers = changes.rewritten.iter().chain(changes.marked.keys());
        numbers.map(|&number| self.target.files()[number].clone()).collect()
    }

    /// Marks or rewrites the touched files. It gives the staged rows of `replaced`, if that step has waited.
    async fn write_stored(
        &mut self,
        FileChanges { rewritten, marked }: FileChanges,
        replaced: Option<&Step>,
        files: &Arc<NewFiles>,
    ) -> Result<Option<LogicalPlan>> {
        let mut staged = None;
        if !marked.is_empty() {
            tracing::debug!(
                "vectors: rows are marked in {} file(s), and {} are rewritten",
                marked.len(),
                rewritten.len()
            );
            files.mark(self.target.version(), self.target.files(), &marked).await?;
            if let Some(step) = replaced {
                let rows = self.session.relation(&step.name).await?;
                staged = Some(self.executor.keep(&self.session, &step.name, &rows).await?);
            }
        }
        if rewritten.is_empty() {
            return Ok(staged);
        }
        let rewrite = Rewrite {
            session: &self.session,
            target: &self.target,
            touched: &Vec::from_iter(rewritten),
            kept: self.kept_step(),
            replaced: replaced.filter(|_| staged.is_none()),
        };
        Ok(self.executor.write_kept(&rewrite, files).await?.or(staged))
    }

    /// About how many rows the new files will have.
    fn rows_to_write(&self, changes: &FileChanges) -> usize {
        let rewritten: usize = changes.rewritten.iter().map(|&number| self.target.files()[number].live_rows()).sum();
        let marked: usize = changes.marked.values().map(|rows| rows.count_set_bits()).sum();
        let entering: i64 = ["inserted", "updated", "late"].iter().map(|name| self.measures.count(name)).sum();
        rewritten + marked + usize::try_from(entering).unwrap_or(0)
    }

    fn kept_step(&self) -> Option<&'a Step> {
        self.plan.steps.iter().find(|step| matches!(step.role, Role::Kept))
    }

    /// Writes the part of `result` that is not in a file which stays, and tells how many rows are new or changed.
    ///
    /// It checks the files that it takes rows from, since the rows of a damaged one would get a new hash.
    pub async fn write(&mut self, changes: FileChanges, files: &Arc<NewFiles>) -> Result<usize> {
        let (location, version) = (self.target.location.clone(), self.target.version());
        let mut to_check = self.touched_files(&changes);
        to_check.retain(DataFile::awaits_check);
        let Some(downloaded) = self.session.state().config().get_extension::<Downloaded>() else {
            let checking = check_data_files(&location, version, to_check);
            let ((), written) = futures::try_join!(checking, self.write_unchecked(changes, files))?;
            return Ok(written);
        };
        // Most of their bytes are here once the rows have been written.
        let written = self.write_unchecked(changes, files).await?;
        downloaded.check(&location, version, &to_check).await?;
        Ok(written)
    }

    async fn write_unchecked(&mut self, changes: FileChanges, files: &Arc<NewFiles>) -> Result<usize> {
        let (steps, kept) = (&self.plan.steps, self.kept_step());
        let waiting = steps.iter().position(|step| matches!(step.role, Role::Replaced { can_wait: true }));
        let waiting = waiting.filter(|_| !self.has_replaced_rows);
        let result = self.result_step()?;
        self.executor.expect_rows(self.rows_to_write(&changes));

        let staged = self.write_stored(changes, waiting.map(|at| &steps[at]), files).await?;
        if let (Some(staged), Some(at)) = (staged, waiting) {
            // The views after `replaced` are planned again, so that they read its staged rows and not the files.
            self.session.bind(&steps[at].name, staged)?;
            for view in steps[at..].iter().filter(|step| matches!(step.role, Role::View)) {
                self.session.bind(&view.name, self.session.plan(&view.sql).await?)?;
            }
        }

        let written_already = kept.map_or("target", |step| &step.name);
        let nothing = no_rows(&types::schema_of(&self.plan.target.columns))?;
        let rest = self.session.plan_with(written_already, nothing, &result.sql).await?;
        self.executor.write_rest(&self.session, rest, files).await
    }

    /// Ends the work. On a cluster this removes the staged files.
    pub async fn close(self) {
        self.executor.close().await;
    }
}
