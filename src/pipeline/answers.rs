//! The methods that tell what has happened and why. None of them writes to the warehouse.

use std::sync::Arc;

use datafusion::prelude::DataFrame;

use super::{LogOptions, Pipeline};
use crate::Result;
use crate::commands::diff::{self, RowChanges, Span, TableDiff};
use crate::commands::explain::{self, Explanation, Occasion};
use crate::commands::{describe, history, log, retracted};
use crate::compile::script;
use crate::config::{Selection, TableConfig};
use crate::engine::{Resources, Session, staged_batch};
use crate::model::{RowChange, Status, TableRun};
use crate::project::Project;
use crate::project::runs::{self, RunName};
use crate::{Error, ErrorKind};

impl Pipeline {
    /// `pipetree explain`: where a key's rows went in a run, and which rule decided. There is one answer for each run.
    ///
    /// The key is as for [`history`](Self::history).
    pub async fn explain(&self, table: &str, key: &[(String, String)], occasion: Occasion) -> Result<Vec<Explanation>> {
        let name = self.name_of(table)?;
        let key = key.to_vec();
        self.ask(move |project, resources| async move {
            explain::explain(&project, &name, &key, occasion, &resources).await
        })
        .await
    }

    /// `pipetree history`: one key's life, and then its retracted versions. The key is its columns or the surrogate key, each
    /// with its value as text. An empty value is NULL.
    pub async fn history(&self, table: &str, key: &[(String, String)]) -> Result<Vec<RowChange>> {
        let config = self.project.config.table(table)?.clone();
        let key = key.to_vec();
        self.ask(move |project, resources| async move { life_of(&project, &config, &key, &resources).await }).await
    }

    /// `pipetree history --sql`: the steps that give that answer.
    pub async fn history_sql(&self, table: &str, key: &[(String, String)]) -> Result<String> {
        let config = self.project.config.table(table)?.clone();
        let key = key.to_vec();
        self.ask(move |project, resources| async move {
            resources.start_transcript();
            life_of(&project, &config, &key, &resources).await?;
            Ok(transcript(format!("{}: history", config.name), &resources))
        })
        .await
    }

    /// The end of a sentence that names the stored keys which are most like this one. It is empty if there are none.
    pub async fn nearest_keys(&self, table: &str, key: &[(String, String)]) -> Result<String> {
        let name = self.name_of(table)?;
        let pairs = key.to_vec();
        self.ask(move |project, resources| async move {
            let past = project.past_of(&name, &project.open(&name).await?).await?;
            match history::key_of(&past, &pairs, &resources).await? {
                Some(key) => explain::remark_on_unknown_key(&past, &key, &resources).await,
                None => Ok(String::new()),
            }
        })
        .await
    }

    /// `pipetree diff`: what has changed in a table. The span may be just a run, or `None` for the table's last.
    pub async fn diff(&self, table: &str, span: impl Into<Span>) -> Result<RowChanges> {
        self.compare(table, span.into()).await?.changes().await
    }

    /// The same, for a caller that wants the summary of the changes, or what a guard says of pending ones.
    pub async fn compare(&self, table: &str, span: Span) -> Result<TableDiff> {
        let name = self.name_of(table)?;
        self.ask(move |project, resources| async move { diff::compare(&project, &name, span, resources).await }).await
    }

    /// `pipetree diff --sql`: the steps that give those changes, or their summary.
    pub async fn diff_sql(&self, table: &str, span: Span, of_summary: bool) -> Result<String> {
        let name = self.name_of(table)?;
        self.ask(move |project, resources| async move {
            resources.start_transcript();
            let diff = diff::compare(&project, &name, span, resources.clone()).await?;
            if of_summary {
                diff.summary().await?;
            }
            Ok(transcript(format!("{name}: diff"), &resources))
        })
        .await
    }

    /// `pipetree describe`: a table's columns, or else the tables, each with its description.
    pub async fn describe(&self, table: Option<&str>) -> Result<DataFrame> {
        let config = table.map(|table| self.project.config.table(table).cloned()).transpose()?;
        self.ask(move |project, resources| async move {
            let rows = match &config {
                Some(config) => describe::columns(&project, config).await.map_err(|error| error.at(&config.name))?,
                None => describe::tables(&project).await?,
            };
            Ok(Session::new(&resources, 0).frame(staged_batch("described", &rows, &resources)?))
        })
        .await
    }

    /// `pipetree log`: the rows of the newest runs, with the newest run first.
    ///
    /// A run that ended between its commit and the run log is among them. A load has a note here if it has been undone, or had
    /// other settings than the one before it.
    pub async fn log(&self, options: &LogOptions) -> Result<Vec<TableRun>> {
        let all = self.runs_of(&options.tables).await?;
        let LogOptions { limit, folds_idle_runs, .. } = *options;
        self.run(move |project| async move {
            let mut shown = Vec::new();
            let mut counted = 0;
            let mut follows_idle = false;
            for run in all.chunk_by(|one, next| one.execution_id == next.execution_id).rev() {
                let is_idle = folds_idle_runs && run.iter().all(TableRun::is_idle);
                counted += usize::from(!(is_idle && follows_idle));
                if limit.is_some_and(|limit| counted > limit) {
                    break;
                }
                follows_idle = is_idle;
                shown.extend_from_slice(run);
            }
            log::add_notes(&project, &all, &mut shown).await;
            Ok(shown)
        })
        .await
    }

    /// `pipetree log --diff`: how the settings and queries of a run's tables differ from those of their loads before.
    pub async fn settings_diff(&self, execution_id: i64, tables: &[String]) -> Result<String> {
        let all = self.runs_of(tables).await?;
        self.run(move |project| async move { log::settings_diff(&project, &all, execution_id).await }).await
    }

    /// `pipetree log --sql`: the scripts that a run executed for these tables, or for all. Each is held to its hash.
    pub async fn executed_sql(&self, execution_id: i64, tables: &[String]) -> Result<Vec<String>> {
        let rows = self.runs_of(tables).await?;
        if !rows.iter().any(|row| row.execution_id == execution_id) {
            return Err(runs::unknown_run(execution_id, rows.iter().map(|row| row.execution_id)));
        }
        self.run(move |project| async move {
            let mut scripts = Vec::new();
            for row in rows.iter().filter(|row| row.execution_id == execution_id) {
                scripts.extend(runs::sql_of(&project, row).await?);
            }
            if scripts.is_empty() {
                let help = "it was a restore, found no new extract, or failed before its plan was compiled; `pipetree log` says which";
                return Err(Error::new(ErrorKind::Config, format!("run {execution_id} executed no SQL")).with_help(help));
            }
            Ok(scripts)
        })
        .await
    }

    /// The id of the run after which the chosen tables were as `run` says. For a date, it fails if they never were so at once.
    pub async fn run_id(&self, run: RunName, selection: &Selection) -> Result<i64> {
        let names = self.names_in(selection)?;
        self.run(move |project| async move { runs::id_of(&project, run, &names).await }).await
    }

    /// Each of these tables, or else of all, that has a load which `run` stands for, with its id. An id stands for itself.
    pub async fn run_ids(&self, run: RunName, tables: &[String]) -> Result<Vec<(i64, Vec<String>)>> {
        let date = match run {
            RunName::Id(id) => return Ok(vec![(id, tables.to_vec())]),
            RunName::Date(date) => date,
        };
        let names = self.names_in(&Selection { select: tables.to_vec(), ..Selection::default() })?;
        let found = self.run(move |project| async move { runs::ids_on(&project, date, &names).await }).await?;
        Ok(found.into_iter().map(|(id, name)| (id, vec![name.to_string()])).collect())
    }

    /// The rows in which these tables ran, oldest first. Without tables it gives all rows.
    async fn runs_of(&self, tables: &[String]) -> Result<Vec<TableRun>> {
        let mut names = Vec::new();
        for word in tables {
            names.extend(self.project.config.tables_named(word)?.iter().map(ToString::to_string));
        }
        let mut rows =
            self.ask(move |project, resources| async move { runs::runs(&project, &resources).await }).await?;
        rows.retain(|row| names.is_empty() || (names.contains(&row.table_fqn) && row.status != Status::Skipped));
        Ok(rows)
    }

    /// Does work that only reads the warehouse.
    async fn ask<T: Send + 'static, F: Future<Output = Result<T>>>(
        &self,
        work: impl FnOnce(Project, Arc<Resources>) -> F + Send + 'static,
    ) -> Result<T> {
        self.run(move |project| async move {
            project.warehouse.check_reachable().await?;
            work(project, Resources::standard()?).await
        })
        .await
    }
}

async fn life_of(
    project: &Project,
    config: &TableConfig,
    pairs: &[(String, String)],
    resources: &Arc<Resources>,
) -> Result<Vec<RowChange>> {
    let table = project.open(&config.name).await?;
    let life = async {
        let past = project.past_of(&config.name, &table).await?;
        let Some(key) = history::key_of(&past, pairs, resources).await? else { return Ok(Vec::new()) };
        let mut changes = history::of_key(&past, key.clone(), resources).await?;
        changes.extend(retracted::of_key(project, config, &key, resources).await?);
        Ok(changes)
    };
    life.await.map_err(|error: Error| error.at(&config.name))
}

fn transcript(title: String, resources: &Resources) -> String {
    let inputs = "`target` is a version of the table, and `run` one row with what is asked for. Steps are in the order in which they ran.";
    script(&[title, inputs.to_owned()], "", &resources.end_transcript())
}
