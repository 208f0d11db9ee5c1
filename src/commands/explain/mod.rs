//! `explain`: why a run did to one key what it did.
//!
//! The run's load is put together again, and its own steps run over that key's rows: that is the [`rerun`]. The [`story`]
//! puts into words where each row went and which `WHEN` decided. For a `logic` table, [`parents`] goes on to the rows that
//! fed the key. Where a run cannot be had again, [`recorded`] tells what the table and the quarantine know. Nothing is written.

mod answer;
mod nearest;
mod parents;
mod recorded;
mod rerun;
mod story;
mod trust;
mod wording;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;

use self::rerun::Rerun;
use super::past_load::PastLoad;
use super::{history, log};
use crate::clock::{Time, show_time};
use crate::config::{Selection, TableName};
use crate::engine::Resources;
use crate::model::{Key, TableRun};
use crate::project::runs;
use crate::project::{Past, Project};
use crate::run::{ApplyOptions, runner};
use crate::{Error, ErrorKind, Result};

pub use answer::{DeliveredRow, ExplainedStep, Explanation, Fate, KeyOutcome};
pub use nearest::remark_on_unknown_key;

/// The runs that [`Pipeline::explain`](crate::Pipeline::explain) tells of.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub enum Occasion {
    /// The table's last load, also if that was refused.
    #[default]
    Last,
    /// Its loads of this date.
    On(Time),
    /// Its load in the run with this id.
    Run(i64),
    /// Those of the next `apply` of it and its ancestors. Nothing is written.
    Pending,
}

/// The key as it is asked for.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    Given(&'a [(String, String)]),
    OfRow(&'a Key),
}

struct Explainer<'a> {
    project: &'a Project,
    /// All runs, oldest first.
    runs: Vec<TableRun>,
    /// The runs from this id on have been tried on an overlay, and have not happened.
    pending_from: i64,
    resources: &'a Arc<Resources>,
}

/// One key of one table in one run.
#[derive(Clone, Copy)]
struct Case<'a> {
    explainer: &'a Explainer<'a>,
    name: &'a TableName,
    run: &'a TableRun,
    /// `None` if the table has never been loaded.
    past: Option<&'a Past>,
    key: &'a Key,
}

pub async fn explain(
    project: &Project,
    name: &TableName,
    pairs: &[(String, String)],
    occasion: Occasion,
    resources: &Arc<Resources>,
) -> Result<Vec<Explanation>> {
    let mut project = project.clone();
    let mut pending_from = i64::MAX;
    if matches!(occasion, Occasion::Pending) {
        project = project.overlaid(resources)?;
        let selection = Selection { select: vec![name.to_string()], with_ancestors: true, ..Selection::default() };
        let options = ApplyOptions { selection, ..ApplyOptions::default() };
        pending_from = runner::run_in(&project, &options, resources.clone()).await?.execution_id;
    }
    let runs = runs::runs(&project, resources).await?;
    let explainer = Explainer { project: &project, runs, pending_from, resources };
    let mut explanations = Vec::new();
    for run in explainer.runs_of(name, occasion).await.map_err(|error| error.at(name))? {
        explanations.push(explainer.explain(name, Wanted::Given(pairs), &run).await.map_err(|error| error.at(name))?);
    }
    Ok(explanations)
}

impl Explainer<'_> {
    async fn runs_of(&self, name: &TableName, occasion: Occasion) -> Result<Vec<TableRun>> {
        let ledger = self.project.open(name).await?.ledger().await?;
        let loads = runs::loads_of(&self.runs, name, &ledger);
        let unloaded =
            || Error::table("it has not been loaded yet").with_help("--pending tells what the next run would do");
        let chosen = match occasion {
            Occasion::Last => vec![*loads.last().ok_or_else(unloaded)?],
            Occasion::On(_) if loads.is_empty() => return Err(unloaded()),
            Occasion::On(date) => runs::loads_on(&loads, date)?,
            Occasion::Run(id) => vec![self.load_in(name, id)?],
            Occasion::Pending => {
                let pending: Vec<_> = loads.into_iter().filter(|run| run.execution_id >= self.pending_from).collect();
                if pending.is_empty() {
                    return Err(self.nothing_pending());
                }
                pending
            }
        };
        Ok(chosen.into_iter().cloned().collect())
    }

    /// A table's load in a run, whether or not that still counts.
    fn load_in(&self, name: &TableName, id: i64) -> Result<&TableRun> {
        let table = name.to_string();
        let loads = || self.runs.iter().filter(|run| run.table_fqn == table && run.has_met_an_extract());
        loads().find(|run| run.execution_id == id).ok_or_else(|| {
            let unknown = runs::unknown_run(id, loads().map(|run| run.execution_id));
            if !self.runs.iter().any(|run| run.execution_id == id) {
                return unknown;
            }
            Error::config(format!("run {id} merged no extract into it")).with_help(unknown.help().unwrap_or_default())
        })
    }

    fn nothing_pending(&self) -> Error {
        let failed = self.runs.iter().find(|run| run.execution_id >= self.pending_from && run.error_message.is_some());
        match failed {
            Some(run) => {
                Error::table(format!("the next run would not get to it, as {} would fail", run.table_fqn)).with_help(
                    format!("`pipetree explain {} --pending` or `pipetree apply --dry-run` tells why", run.table_fqn),
                )
            }
            None => Error::table("nothing is waiting for it").with_help("without --pending, it tells of the last run"),
        }
    }

    /// It calls itself for the parents of a `logic` table.
    fn explain<'e>(
        &'e self,
        name: &'e TableName,
        wanted: Wanted<'e>,
        run: &'e TableRun,
    ) -> LocalBoxFuture<'e, Result<Explanation>> {
        let explaining = async move {
            let table = self.project.open(name).await?;
            let past = if table.stored.is_some() { Some(self.project.past_of(name, &table).await?) } else { None };
            let key = match (wanted, &past) {
                (Wanted::OfRow(key), _) => Some(key.clone()),
                (Wanted::Given(pairs), Some(past)) => Some(self.key_in(past, pairs).await?),
                (Wanted::Given(_), None) => None,
            };

            let load = match run.sql_sha256 {
                Some(_) => PastLoad::of(self.project, run).await,
                None => Err(Error::source("it was refused before it had a plan")),
            };
            let prepared = match &load {
                Ok(load) => rerun::prepare(self, load, past.as_ref()).await,
                Err(error) => Err(error.clone()),
            };
            // Before its first commit, only the extract tells which columns a table has.
            let key = match (key, wanted, &prepared) {
                (Some(key), ..) => key,
                (None, Wanted::Given(pairs), Ok(prepared)) => Key::resolve(&prepared.plan.source, pairs)?,
                (None, ..) => return Err(first_load_has_failed(run)),
            };

            let case = Case { explainer: self, name, run, past: past.as_ref(), key: &key };
            let mut answer = case.blank_answer()?;
            let rerun = match prepared {
                Ok(prepared) => Rerun::of(case, prepared).await,
                Err(error) => Err(error),
            };
            match rerun {
                Ok(rerun) => {
                    story::tell(case, &rerun, &mut answer).await?;
                    if let Some(lack) = rerun.lacks_stored_rows.as_ref().filter(|_| answer.outcomes.is_empty()) {
                        recorded::tell_outcome(case, &mut answer).await?;
                        answer.say("lacks", format!("the rule that decided, as {}", lack.message()));
                    }
                    parents::add(case, &rerun, &mut answer).await?;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Err(lack) => recorded::tell(case, &lack, &mut answer).await?,
            }
            case.conclude(&mut answer).await?;
            Ok(answer)
        };
        explaining.boxed_local()
    }

    async fn key_in(&self, past: &Past, pairs: &[(String, String)]) -> Result<Key> {
        let key = history::key_of(past, pairs, self.resources).await?.ok_or_else(|| {
            Error::config(format!("no row has the surrogate key {}", pairs[0].1))
                .with_help("`pipetree query` shows those that the table has")
        })?;
        // A table with a key takes only that one.
        past.compiler.history(past.present.definition(), &key)?;
        Ok(key)
    }
}

fn first_load_has_failed(run: &TableRun) -> Error {
    Error::table("its first load has failed before any key was looked at")
        .with_details(run.error_message.iter().flat_map(|message| message.lines().map(str::to_owned)))
}

impl Case<'_> {
    fn is_pending(&self) -> bool {
        self.run.execution_id >= self.explainer.pending_from
    }

    fn is_refused(&self) -> bool {
        !self.run.has_loaded()
    }

    fn blank_answer(&self) -> Result<Explanation> {
        Ok(Explanation {
            table: self.name.to_string(),
            key: self.key.columns.iter().cloned().zip(self.key.json_values()?).collect(),
            execution_id: (!self.is_pending()).then_some(self.run.execution_id),
            time: show_time(self.run.time()),
            outcomes: Vec::new(),
            rows: Vec::new(),
            steps: Vec::new(),
            parents: Vec::new(),
            sql: None,
        })
    }

    /// Adds what holds whether or not the run could be had again.
    async fn conclude(&self, answer: &mut Explanation) -> Result<()> {
        if answer.outcomes == [KeyOutcome::Absent]
            && let Some(past) = self.past
        {
            let project = self.explainer.project;
            let config = project.config.table(&answer.table)?;
            answer.say("table", nearest::remark(project, config, past, self.key, self.explainer.resources).await?);
        }
        if let Ok(Some(change)) = log::change_of_settings(self.explainer.project, &self.explainer.runs, self.run).await
            && !self.is_pending()
        {
            answer.say("run", change);
        }
        if self.is_refused() {
            let first_line = self.run.error_message.as_deref().and_then(|message| message.lines().next());
            let verb = if self.is_pending() { "would be" } else { "was" };
            answer.say("run", format!("{verb} refused, so none of this is stored: {}", first_line.unwrap_or_default()));
            answer.outcomes = vec![KeyOutcome::Refused];
        } else if self.past.is_some_and(|past| !runs::is_in_force(self.run, &past.ledger)) {
            answer.say("run", "has been undone since, by a restore, a redo or --init");
        }
        Ok(())
    }
}
