//! A table's own checks within a load: running those that are queries, and putting all verdicts into words.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::DataFrame;
use tracing::{Instrument, info_span};

use crate::clock::Time;
use crate::compile::{CheckStep, Finding, Measures, Plan};
use crate::config::{RESULT, TableName};
use crate::engine::{Evaluation, Resources, Verdict};
use crate::message::{Message, message};
use crate::model::{CheckOutcome, Note, OnFailure, Warning};
use crate::project::Planner;
use crate::project::{Named, Past, PlannedTables, Project, present_rows};
use crate::store::Table;
use crate::syntax::{Query, QueryInput};
use crate::{Error, ErrorKind, Result};

/// What the query of a check can read besides `result`.
pub struct OtherTables<'a> {
    pub project: &'a Project,
    pub resources: &'a Arc<Resources>,
    /// The date of the load, if it has one.
    pub date: Option<Time>,
    pub run_time: Time,
    pub planned: &'a PlannedTables,
}

impl OtherTables<'_> {
    /// Runs the checks that are queries, over the table as it would be.
    pub async fn run_checks(&self, plan: &Plan, evaluation: &mut Evaluation<'_>) -> Result<()> {
        for (check, query) in plan.outputs.query_checks() {
            let run = async {
                let violations = self.violations(plan, check, query, evaluation.result_rows().await?).await?;
                let verdict = async { Verdict::of_query(check, evaluation.at_hand(violations).await?).await };
                verdict.await.map_err(|error| check.explain(error))
            };
            let verdict = run.instrument(info_span!("check", name = ?check.name)).await?;
            evaluation.verdicts.push(verdict);
        }
        Ok(())
    }

    /// Plans a check's query. `result` is the table as it would be.
    pub async fn violations(
        &self,
        plan: &Plan,
        check: &CheckStep,
        query: &Query,
        result: LogicalPlan,
    ) -> Result<DataFrame> {
        let mut tables = Vec::new();
        for input in query.inputs() {
            tables.push(if input.parts == [RESULT] { result.clone() } else { self.rows(check, query, input).await? });
        }
        let Self { project, resources, planned, .. } = *self;
        let planner = Planner { project, resources, planned: Some(planned), result: &plan.next.columns };
        let planned = planner.plan(query, tables).await;
        planned.and_then(|plan| plan.rows(Some(self.run_time))).map_err(|error| check.explain(error))
    }

    /// The rows of a table that the query names.
    pub async fn rows(&self, check: &CheckStep, query: &Query, input: &QueryInput) -> Result<LogicalPlan> {
        let rows = match Named::by(input, self.project) {
            Ok(Named::Configured(name)) => self.rows_for_the_date(name, query).await,
            Ok(own) => own.rows(self.project).await,
            Err(unknown) => Err(unknown),
        };
        rows.map_err(|error| error.at(format!("checks.{}", check.name)))
    }

    /// In a backfill the other table is already at its last date, so a dated load sees it as it was then, if that is known.
    async fn rows_for_the_date(&self, name: TableName, query: &Query) -> Result<LogicalPlan> {
        if let Some(planned) = self.planned.get(&name) {
            return planned.rows();
        }
        let table = self.project.open(&name).await?;
        let last_date = table.state().and_then(|state| state.last_extract);
        if let Some(date) = self.date.filter(|date| Some(*date) < last_date) {
            let mut past = Past::of(&table, &[]).await?;
            // Later values of ignored columns are still nearer to the truth than all rows of today.
            past.only_for(&[]);
            if past.seen_after(date).runs > 0 && past.can_give_date(date) {
                let rows = past.after_date(date, self.resources).await.map_err(|error| error.at(&name))?;
                return rows.for_query(query, &past.present.columns);
            }
        }
        present_rows(&name, &table)
    }
}

/// The verdicts of the checks that have failed and have this effect.
fn failed(verdicts: &[Verdict], effect: OnFailure) -> impl Iterator<Item = &Verdict> {
    verdicts.iter().filter(move |verdict| verdict.outcome.on_failure == effect && verdict.outcome.failed_rows > 0)
}

/// A line for each such check with its count, and below it a few of its rows.
pub fn details(verdicts: &[Verdict], effect: OnFailure) -> Vec<Message> {
    let mut lines = Vec::new();
    for Verdict { outcome, examples } in failed(verdicts, effect) {
        lines.push(format!("{}: {} row(s)", outcome.name, outcome.failed_rows).into());
        if let Some(rows) = examples {
            let finding = Finding { rows, measures: &Measures::default(), source: "", command: "" };
            lines.extend(finding.lines().into_iter().map(|row| message!["  ", row]));
        }
    }
    lines
}

/// The error for the checks that refuse a load of `source`, if any does.
pub fn refusal(verdicts: &[Verdict], source: &str) -> Option<Error> {
    let names: Vec<_> = failed(verdicts, OnFailure::Fail).map(|verdict| verdict.outcome.name.as_str()).collect();
    let which = match names.len() {
        0 => return None,
        1 => "check",
        _ => "checks",
    };
    let error = Error::new(ErrorKind::Check, format!("{source} fails the {which} {}", names.join(", ")));
    Some(error.with_details(details(verdicts, OnFailure::Fail)).with_help(
        "correct the rows; or load them with `on_failure: warn`, or, except in a timeline, set those of an `expect` aside with `on_failure: quarantine`",
    ))
}

/// Tells of the NULLs that an erasure has left, if a check has refused a load of such a table.
pub fn with_hint_on_erasures(error: Error, table: &Table) -> Error {
    let has_erasures = table.state().is_some_and(|state| state.lasting.erasure_list > 0);
    if error.kind() == ErrorKind::Check && has_erasures {
        return error.with_detail("values have been erased; if the check finds NULL in their place, let it pass NULL");
    }
    error
}

/// A note for each check that has failed and lets its rows load.
pub fn warnings(outcomes: &[CheckOutcome]) -> Vec<Note> {
    let mut notes = Vec::new();
    for check in outcomes.iter().filter(|check| check.warns()) {
        let said = format!("{} row(s) fail the check {}, which only warns", check.failed_rows, check.name);
        notes.push(Note::warning(Warning::Check, said));
    }
    notes
}
