//! The parts of a load that follow its plan: evaluating, writing, committing, and cleaning up.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::logical_expr::LogicalPlan;
use tracing::{Instrument, info_span};

use super::checks;
use super::checks::OtherTables;
use super::environment::RunEnvironment;
use super::events::Event;
use super::quarantine::SetAside;
use crate::clock::show_time;
use crate::compile::{CONFLICTS, CORRECTIONS, Finding, LOOKALIKES, Measures, Plan, QUARANTINED, Step};
use crate::engine::{
    Evaluation, Refusal, Resources, Session, Stage, Target, Verdict, converted_rows, fit_columns, no_rows,
};
use crate::message::message;
use crate::model::{Note, OnFailure, TableRun, Warning, thresholds};
use crate::project::run_log;
use crate::source::{Extract, Label};
use crate::store::{Change, DataFile, Location, NewFiles, Provenance, Stored, Table};
use crate::types;
use crate::{Error, ErrorKind, Result};

/// The inputs besides the stored rows and `run`, each with its name. `former` is the table before a redo.
pub fn given_inputs(
    plan: &Plan,
    extract: Option<&Extract>,
    location: &Location,
    former: Option<&Stored>,
    resources: &Arc<Resources>,
) -> Result<Vec<(&'static str, LogicalPlan)>> {
    let source = match extract {
        Some(extract) => fit_columns(extract.rows.plan("source")?, &plan.source)?,
        None => no_rows(&types::schema_of(&plan.source))?,
    };
    let mut inputs = vec![("source", source)];
    if !plan.former.is_empty()
        && let Some(former) = former
    {
        inputs.push(("former", converted_rows(location, former, &plan.former, &plan.former_fits)?));
    }
    if !plan.unreadable.is_empty() {
        let rows = match extract.and_then(|extract| extract.unreadable.as_ref()) {
            Some(unreadable) => fit_columns(unreadable.rows.plan("unreadable")?, &plan.unreadable)?,
            None => no_rows(&types::schema_of(&plan.unreadable))?,
        };
        inputs.push(("unreadable", rows));
    }
    if let Some(erased) = &plan.erased {
        let stage = Stage::new(resources);
        stage.push((0, 0), erased)?;
        inputs.push(("erased", stage.finish(erased.schema_ref()).plan("erased")?));
    }
    Ok(inputs)
}

/// A session that is sized for a plan's inputs.
pub fn session_for(plan: &Plan, target: &Target, extract: Option<&Extract>, resources: &Arc<Resources>) -> Session {
    let stored_rows: usize = target.files().iter().map(DataFile::live_rows).sum();
    let stored_bytes = usize::try_from(target.files().iter().map(|file| file.size).sum::<u64>()).unwrap_or(usize::MAX);
    let (rows, row_bytes) = extract.map_or((0, 0), |extract| (extract.rows.rows(), extract.rows.row_bytes()));
    let row_bytes = row_bytes.max(stored_bytes / stored_rows.max(1));
    let session = Session::new(resources, stored_rows + rows).expecting_row_bytes(row_bytes).with_run_time(plan.clock);
    if plan.has_distant_repeats { session.expecting_distant_repeats() } else { session }
}

/// A plan on its way to a commit. It must end with [`Execution::clean_up`].
pub struct Execution<'a> {
    plan: &'a Plan,
    extract: Option<&'a Extract>,
    former: Option<Arc<Stored>>,
    environment: &'a RunEnvironment,
    evaluation: Evaluation<'a>,
    /// A few of the keys whose rows have tied and differed, if there are any.
    conflicts: Option<RecordBatch>,
    notes: Vec<Note>,
    step_notes: Vec<String>,
    /// The files that are being written, from the time that there may be some.
    files: Option<Arc<NewFiles>>,
}

impl<'a> Execution<'a> {
    pub fn new(plan: &'a Plan, table: &Table, extract: Option<&'a Extract>, environment: &'a RunEnvironment) -> Self {
        let target = Target::new(table, plan);
        let session = session_for(plan, &target, extract, &environment.resources);
        Self {
            plan,
            extract,
            former: None,
            environment,
            evaluation: Evaluation::new(plan, session, target),
            conflicts: None,
            notes: Vec::new(),
            step_notes: Vec::new(),
            files: None,
        }
    }

    /// Gives it the table as it was before a redo.
    pub fn with_former(self, former: Option<Arc<Stored>>) -> Self {
        Self { former, ..self }
    }

    /// Runs the steps, and records their counts. It gives the first check that has found something.
    pub async fn evaluate(&mut self, table: &Table, record: &mut TableRun) -> Result<Option<Refusal>> {
        let (environment, evaluation) = (self.environment, &mut self.evaluation);
        let inputs =
            given_inputs(self.plan, self.extract, &table.location, self.former.as_deref(), &environment.resources)?;
        let on_step =
            |step: &Step| environment.tell(Event::Step { table: &record.table_fqn, name: &step.name, sql: &step.sql });
        let run = async {
            evaluation.bind(inputs, table, environment.cluster.as_deref()).await?;
            evaluation.run_steps(&on_step).await
        };
        let refusal = environment.unless_stopped(run).await?;

        let measures = &self.evaluation.measures;
        record.missing_ratio = measures.share("missing_ratio");
        record.missing_limit = record.missing_ratio.and(measures.share("missing_limit"));
        if refusal.is_none() {
            record.counts = measures.counts()?;
            self.step_notes = environment.unless_stopped(self.evaluation.notes()).await?;
            environment.unless_stopped(self.find_conflicts(record.counts.duplicates_dropped)).await?;
        } else if measures.count("snapshot_deleted") > 0
            && environment.unless_stopped(self.evaluation.request(LOOKALIKES)).await?
        {
            let counted = self.evaluation.rows_of(LOOKALIKES).await?;
            self.evaluation.measures.add(&counted)?;
        }
        Ok(refusal)
    }

    /// A row that has lost a tie is one of the dropped duplicates, so without those there is nothing to look for.
    async fn find_conflicts(&mut self, duplicates_dropped: i64) -> Result<()> {
        if duplicates_dropped > 0 && self.evaluation.request(CONFLICTS).await? {
            let keys = self.evaluation.examples_of(CONFLICTS, &self.plan.target.key).await?;
            self.conflicts = (keys.num_rows() > 0).then_some(keys);
        }
        Ok(())
    }

    /// How many events of a change feed take a stored one's place, only because they are delivered after it.
    pub async fn count_corrections(&self) -> Result<usize> {
        if !self.environment.unless_stopped(self.evaluation.request(CORRECTIONS)).await? {
            return Ok(0);
        }
        Ok(self.evaluation.rows_of(CORRECTIONS).await?.num_rows())
    }

    pub fn has_conflicts(&self) -> bool {
        self.conflicts.is_some()
    }

    /// Runs the checks that are queries, over the table as it would be.
    pub async fn run_query_checks(&mut self, others: &OtherTables<'_>) -> Result<()> {
        for (rule, query) in self.plan.outputs.query_checks() {
            let run = async {
                let violations = others.violations(rule, query, self.evaluation.result_rows().await?).await?;
                Verdict::of_query(rule, violations).await.map_err(|error| rule.explain(error))
            };
            let span = info_span!("check", name = ?rule.name);
            let verdict = self.environment.unless_stopped(run.instrument(span)).await?;
            self.evaluation.verdicts.push(verdict);
        }
        Ok(())
    }

    /// Records how the table's own checks went, and fails if one of them or a built-in one refuses the delivery.
    ///
    /// `command` is the one that runs this table alone.
    pub fn judge(
        &self,
        refusal: Option<Refusal>,
        delivery: &Label,
        command: &str,
        record: &mut TableRun,
    ) -> Result<()> {
        let verdicts = &self.evaluation.verdicts;
        record.checks = verdicts.iter().map(|verdict| verdict.outcome.clone()).collect();
        // A row that fails a check may well be why a later step refuses, so the check is the one to tell of.
        let own = checks::refusal(verdicts, &delivery.shown);
        let Some(error) = own.or_else(|| refusal.map(|refusal| self.explain(&refusal, delivery, command))) else {
            return Ok(());
        };
        let way_past = |date| format!("to pass over this extract for good: {command} --skip-extract {date}");
        Err(error.with_details(delivery.late_from.or(delivery.date).map(show_time).map(way_past)))
    }

    fn explain(&self, refusal: &Refusal, delivery: &Label, command: &str) -> Error {
        let finding =
            Finding { rows: &refusal.rows, measures: &self.evaluation.measures, source: &delivery.shown, command };
        let error = (refusal.guard.wording)(&finding);
        if error.kind() != ErrorKind::Check {
            return error;
        }
        // Too many rows are bad. A refused load quarantines none, so the message has to show some.
        let unreadable = self.extract.and_then(|extract| extract.unreadable.as_ref());
        error
            .with_details(unreadable.iter().flat_map(|unreadable| unreadable.examples.clone()))
            .with_details(checks::details(&self.evaluation.verdicts, OnFailure::Quarantine))
    }

    /// What the plan and its steps have to say of the load.
    pub fn notes(&self) -> Vec<Note> {
        let of_steps = self.step_notes.iter().map(Note::from);
        self.plan.notes.iter().chain(&self.notes).cloned().chain(of_steps).collect()
    }

    pub fn measures(&self) -> &Measures {
        &self.evaluation.measures
    }

    /// Stores the rows that the load sets aside, if there are any.
    pub async fn quarantine(&mut self, record: &TableRun) -> Result<()> {
        let Some(extract) = self.extract else { return Ok(()) };
        let quarantined = record.counts.quarantined;
        if quarantined == 0 && !self.has_conflicts() {
            return Ok(());
        }
        let (mut way_to_them, mut head_warning) = (String::new(), None);
        if let Some(quarantine) = &self.environment.quarantine {
            let mut steps = Vec::new();
            steps.extend(self.plan.step(QUARANTINED).map(|_| QUARANTINED));
            steps.extend(self.has_conflicts().then_some(CONFLICTS));
            let rows = SetAside { evaluation: &self.evaluation, steps, extract, record };
            head_warning = quarantine.store(rows).instrument(info_span!("quarantine")).await?;
            way_to_them = format!("; to see them: {}", quarantine.command(record));
        }
        if quarantined > 0 {
            self.notes
                .push(Note::warning(Warning::Quarantine, format!("{quarantined} row(s) quarantined{way_to_them}")));
        }
        if let Some(rows) = &self.conflicts {
            let keys = Finding { rows, measures: &self.evaluation.measures, source: "", command: "" }.keys();
            let outcome = format!("; the greatest counts, and the others are quarantined{way_to_them}");
            self.notes
                .push(Note::warning(Warning::Conflict, message!["conflict: rows tie and differ for ", keys, outcome]));
        }
        self.notes.extend(head_warning.map(Note::from));
        Ok(())
    }

    /// Writes the new files, and gives the commit that would put them into the table.
    pub async fn write(&mut self, table: &Table, provenance: Provenance, record: &mut TableRun) -> Result<Change> {
        self.environment.tell(Event::Writing { table: &record.table_fqn });
        let mut next = self.plan.next.clone();
        if let Some(completion) = &self.plan.completion {
            (completion.complete)(&self.evaluation.rows_of(completion.step).await?, &mut next)?;
        }
        let files = self.files.insert(NewFiles::new(table, &self.plan.next.columns, next.split.clone()));
        let changes = self.evaluation.file_changes();
        let touched = changes.touched(table.stored.as_ref().map_or(&[], |stored| &stored.files));
        let writing = self.evaluation.write(&changes, files).instrument(info_span!("write"));
        let written = self.environment.unless_stopped(writing).await?;
        record.counts.rows_written = i64::try_from(written).unwrap_or(i64::MAX);

        let rewritten: usize = touched.iter().map(DataFile::live_rows).sum();
        let could_mark =
            !next.state.deletion_vectors && !self.plan.target.rewrites_all && self.environment.cluster.is_none();
        // A run that rewrites many rows to change under 5% of them is told of deletion vectors.
        if could_mark && rewritten >= thresholds().vector_rows && written * 20 < rewritten {
            self.step_notes.push(format!(
                "{rewritten} rows were rewritten to change {written}; `deletion_vectors: true` would write only those"
            ));
        }

        let remove = match &table.stored {
            Some(stored) if !self.plan.builds_on_stored_rows => stored.files.clone(),
            _ => touched,
        };
        Ok(Change {
            columns: self.plan.next.columns.clone(),
            partition_column: next.split.partition_column().map(str::to_owned),
            state: next.state,
            add: files.finished(),
            remove,
            provenance: Provenance { snapshots: next.snapshots, ..provenance },
        })
    }

    /// Commits with the record, which gets the `notes` unless the commit fails. Once begun, it is not stopped.
    pub async fn commit(
        &self,
        table: &mut Table,
        mut change: Change,
        record: &mut TableRun,
        notes: Vec<Note>,
        even_without_change: bool,
    ) -> Result<()> {
        let mut finished = record.clone();
        finished.add_notes(notes);
        finished.end();
        let has_same_shape = table.stored.as_ref().is_some_and(|stored| {
            stored.columns == change.columns && stored.state.timestamps == change.state.timestamps
        });
        if even_without_change || !has_same_shape || !change.add.is_empty() || !change.remove.is_empty() {
            finished.table_version = Some(table.next_version());
            change.provenance.run = Some(finished.to_store());
            table.commit(change).instrument(info_span!("commit")).await?;
            finished.notes.extend(table.take_head_fault().as_ref().map(run_log::head_warning));
        }
        *record = finished;
        Ok(())
    }

    /// Removes what was staged, and the new files too unless a commit may have them. It passes `outcome` on.
    pub async fn clean_up(self, outcome: Result<()>) -> Result<()> {
        self.evaluation.close().await;
        match self.files {
            Some(files) => files.settle(outcome).await,
            None => outcome,
        }
    }
}
