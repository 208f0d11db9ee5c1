//! What follows a plan: running its steps, judging what they have found, and writing the new files.

use std::sync::Arc;

use futures::TryStreamExt;
use tracing::{Instrument, info_span};

use super::{Event, RunEnvironment, checks, given_inputs, session_for};
use crate::clock::show_time;
use crate::compile::{Finding, LOOKALIKES, NextVersion, Plan, REMEMBERING, Step, compiler_of};
use crate::engine::{Evaluation, Refusal, Resources, Session, Target, stored_rows};
use crate::model::{OnFailure, TableRun};
use crate::source::{Extract, Label};
use crate::store::{Change, NewFiles, Provenance, Stored, Table, Transaction};
use crate::{Error, ErrorKind, Result};

/// A plan on its way to a commit.
pub struct Execution<'a> {
    pub(super) plan: &'a Plan,
    pub(super) table: &'a Table,
    extract: Option<&'a Extract>,
    environment: &'a RunEnvironment,
    pub(super) evaluation: Evaluation<'a>,
    /// The files of the earlier slices of the extract, if it is the last of several.
    pub(super) written_ahead: Option<Arc<NewFiles>>,
}

impl<'a> Execution<'a> {
    pub fn new(
        plan: &'a Plan,
        table: &'a Table,
        extract: Option<&'a Extract>,
        environment: &'a RunEnvironment,
    ) -> Self {
        let target = Target::new(table, plan);
        let session = session_for(plan, &target, extract, &environment.resources);
        Self {
            plan,
            table,
            extract,
            environment,
            evaluation: Evaluation::new(plan, session, target),
            written_ahead: None,
        }
    }

    /// Runs and judges a plan that is no load, and writes nothing. The record gets the counts.
    pub async fn preview(mut self, record: &mut TableRun) -> Result<()> {
        self.run_and_judge(record).await
    }

    /// The same, and it writes the files. No reader knows of them until the transaction commits.
    pub async fn prepare(mut self, provenance: Provenance, record: &mut TableRun) -> Result<Transaction> {
        self.run_and_judge(record).await?;
        self.write(provenance, record).await
    }

    async fn run_and_judge(&mut self, record: &mut TableRun) -> Result<()> {
        let refusal = self.run_steps(None, record).await?;
        self.judge(refusal, &Label::default(), "", record)
    }

    /// Runs the steps, and records their counts. It gives the first guard that has found something.
    ///
    /// `former` is the table as it was before a redo.
    pub(super) async fn run_steps(
        &mut self,
        former: Option<&Stored>,
        record: &mut TableRun,
    ) -> Result<Option<Refusal>> {
        let environment = self.environment;
        let evaluation = &mut self.evaluation;
        let inputs =
            given_inputs(self.plan, self.extract, &self.table.location, former, &environment.resources).await?;
        let on_step =
            |step: &Step| environment.tell(Event::Step { table: &record.table_fqn, name: &step.name, sql: &step.sql });
        let run = async {
            evaluation.bind(inputs).await?;
            let refusal = evaluation.run_steps(&on_step).await?;
            // The message of the guard against a short extract says if the missing keys have only changed their spelling.
            let has_missing_keys = evaluation.measures.count("snapshot_deleted") > 0;
            if refusal.is_some() && has_missing_keys && evaluation.request(LOOKALIKES).await? {
                let counted = evaluation.rows_of(LOOKALIKES).await?;
                evaluation.measures.add(&counted)?;
            }
            Ok(refusal)
        };
        let refusal = environment.unless_stopped(run).await?;

        let measures = &self.evaluation.measures;
        record.missing_ratio = measures.share("missing_ratio");
        record.missing_limit = record.missing_ratio.and(measures.share("missing_limit"));
        if refusal.is_none() {
            record.counts = measures.counts()?;
            record.counts.passed_over = i64::try_from(self.extract.map_or(0, Extract::passed_over)).unwrap_or(i64::MAX);
        }
        Ok(refusal)
    }

    /// Runs the steps over one slice of an extract, and tells nobody of them.
    pub(super) async fn run_slice(&mut self) -> Result<Option<Refusal>> {
        let resources = &self.environment.resources;
        let inputs = given_inputs(self.plan, self.extract, &self.table.location, None, resources).await?;
        self.evaluation.bind(inputs).await?;
        self.evaluation.run_steps(&|_| ()).await
    }

    /// Records how the table's own checks went, and fails if one of them or a guard refuses the delivery.
    ///
    /// `command` is the one that runs this table alone.
    pub(super) fn judge(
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

    /// Writes the new files, and gives the transaction that would put them into the table.
    pub(super) async fn write(&self, provenance: Provenance, record: &mut TableRun) -> Result<Transaction> {
        self.environment.tell(Event::Writing { table: &record.table_fqn });
        let mut next = self.plan.next.clone();
        if let Some(completion) = &self.plan.completion {
            (completion.complete)(&self.evaluation.rows_of(completion.step).await?, &mut next)?;
        }

        let stored = self.table.stored.as_ref().map_or(&[][..], |stored| &stored.files);
        let file_changes = self.evaluation.file_changes();
        let mut change = change_to(&next, provenance);
        change.remove = if self.plan.builds_on_stored_rows { file_changes.touched(stored) } else { stored.to_vec() };

        let mut transaction = match &self.written_ahead {
            Some(files) => Transaction::continuing(files.clone(), change),
            None => Transaction::begin(self.table, change, next.split),
        };
        if let Some(remembered) = &self.plan.remembered
            && self.plan.step(REMEMBERING).is_some()
        {
            transaction.remember(self.table, self.evaluation.rows_of(REMEMBERING).await?, &remembered.columns).await?;
        }
        let writing = self.evaluation.write(&file_changes, transaction.files()).instrument(info_span!("write"));
        let written = transaction.attempt(self.environment.unless_stopped(writing)).await?;
        record.counts.rows_written += i64::try_from(written).unwrap_or(i64::MAX);
        Ok(transaction)
    }
}

/// The change that gives a table the columns and the state of this version. It has no files yet.
pub fn change_to(next: &NextVersion, provenance: Provenance) -> Change {
    Change {
        columns: next.columns.clone(),
        partition_column: next.split.partition_column().map(str::to_owned),
        state: next.state.clone(),
        add: Vec::new(),
        remove: Vec::new(),
        provenance: Provenance { snapshots: next.snapshots, ..provenance },
    }
}

/// Writes the rows of a version whose columns have been changed in memory, to take the place of all that the table has.
pub async fn rewriting(
    table: &Table,
    rows: &Stored,
    mut change: Change,
    resources: &Arc<Resources>,
) -> Result<Transaction> {
    change.add.clear();
    change.remove.clone_from(&table.loaded()?.files);
    let transaction = Transaction::begin(table, change, compiler_of(rows.definition()).split(rows.definition())?);
    let frame = Session::new(resources, rows.rows()).frame(stored_rows(&table.location, rows, |_| true)?);
    let writing = async { transaction.files().write_all(frame.execute_stream().await?.err_into()).await };
    transaction.attempt(writing).await?;
    Ok(transaction)
}
