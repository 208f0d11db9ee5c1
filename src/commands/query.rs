//! `query`: one query over the tables as they are, as they were after a run, or as of a time.
//!
//! Every table is shown exactly as it was, or the query is refused. A table that keeps history shows what was valid at the
//! time. Any other shows the rows of its last load up to it.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::DataFrame;

use crate::clock::{Time, show_time};
use crate::compile::ReadPlan;
use crate::config::{TableConfig, VersionMarks};
use crate::engine::{Resources, Session, fit_columns};
use crate::lineage::Use;
use crate::model::{Definition, TableRun};
use crate::project::Planner;
use crate::project::{Named, Past, PastRows, Project, runs};
use crate::store::LedgerEntry;
use crate::syntax::{Query, WantedRows};
use crate::text::some_of;
use crate::types;
use crate::{Error, Result};

/// With both, it is what was believed after that run about that time.
#[derive(Clone, Copy)]
pub struct Moment {
    pub after_run: Option<i64>,
    pub as_of: Option<Time>,
}

pub async fn query(project: &Project, query: &Query, moment: Moment, resources: &Arc<Resources>) -> Result<DataFrame> {
    if query.has_new_rows() {
        return Err(Error::sql("new_rows is for the query of a `logic` table, which has a last run")
            .with_help("name the table itself; `pipetree diff` shows what a run has added"));
    }
    let mut named = Vec::new();
    let mut tables = Vec::new();
    for input in query.inputs() {
        let table = Named::by(input, project)?;
        let help = "load it with `pipetree apply`, or check --warehouse";
        tables.push(
            table.rows(project).await.map_err(|error| if error.is_damage() { error } else { error.with_help(help) })?,
        );
        named.push(table);
    }
    let present = Planner::new(project, resources).plan(query, tables.clone()).await?;
    if moment.after_run.is_none() && moment.as_of.is_none() {
        return present.rows(None);
    }

    let lineage = present.lineage()?;
    let runs = match moment.after_run {
        Some(id) => runs::runs_that_include(project, id, resources).await?,
        None => Vec::new(),
    };
    let mut exceptions = Vec::new();
    for (input, name) in named.iter().enumerate().filter_map(|(input, named)| Some((input, named.configured()?))) {
        let config = project.config.table(&name.to_string())?;
        let mut past = project.past_of(name, &project.open(name).await?).await.map_err(|error| error.at(name))?;
        past.only_for(&lineage.columns_read(|other| other == input));
        let then = TableThen { project, config, past, query, moment, resources };
        let (usual, all_versions) = then.rows(&runs).await.map_err(|error| error.at(name))?;
        tables[input] = usual;
        for (number, used) in lineage.uses.iter().enumerate().filter(|(_, used)| used.input == input) {
            let wants_all = query.inputs()[input].wanted == WantedRows::AllVersions || picks_a_version(used, config);
            if wants_all && let Some(rows) = &all_versions {
                exceptions.push((number, rows.clone()));
            }
        }
    }
    let mut plan = Planner::new(project, resources).plan(query, tables).await?;
    for (number, rows) in exceptions {
        plan.replace_use(number, rows)?;
    }
    plan.rows(moment.as_of)
}

/// Such a use means the version of some other time, such as a fact's, and not the one that is valid at the time asked for.
fn picks_a_version(used: &Use, config: &TableConfig) -> bool {
    let surrogate_key = VersionMarks::of(&config.rules).and_then(|marks| marks.surrogate_key);
    let tests_validity = used.tested.contains("_valid_from") || used.tested.contains("_valid_to");
    tests_validity || surrogate_key.is_some_and(|key| used.joined.contains(&key))
}

struct TableThen<'a> {
    project: &'a Project,
    config: &'a TableConfig,
    past: Past,
    query: &'a Query,
    moment: Moment,
    resources: &'a Arc<Resources>,
}

impl TableThen<'_> {
    /// Its rows, and all versions that had begun if it has versions. `runs` are the run log's.
    async fn rows(&self, runs: &[TableRun]) -> Result<(LogicalPlan, Option<LogicalPlan>)> {
        let past = &self.past;
        if let Some(id) = self.moment.after_run {
            runs::check_not_given_up(&self.config.name, &past.table().commits().await?, runs, id)?;
        }
        let Some(time) = self.moment.as_of else {
            return Ok((self.after_run().await?.for_query(self.query, &past.present.columns)?, None));
        };
        if !past.compiler.traits().keeps_history {
            return Ok((self.after_last_load(time).await?.for_query(self.query, &past.present.columns)?, None));
        }

        // Where validity comes from the runs, those up to the time have the ignored columns' values of then.
        let merge = self.config.rules.strategy.merge();
        let goes_by_runs = merge.is_some_and(|merge| merge.valid_from.is_none() && merge.first_valid_from.is_none())
            && !past.is_within_import(time);
        let loads = past.loads_up_to(time);
        let needs_old_files = loads.last().is_none_or(|&last| !past.refreshed_after(last).is_empty());
        if !goes_by_runs && self.moment.after_run.is_none() {
            self.check_ignored_columns_tell(time, &loads)?;
        }
        let then = match goes_by_runs && needs_old_files {
            true => self.after_last_load(time).await?,
            false => self.after_run().await?,
        };

        let stored = then.stored.clone();
        let rows = then.for_query(self.query, &past.present.columns)?;
        let columns = types::columns_of(rows.schema().as_arrow());
        let definition = Definition { columns: &columns, state: &stored.state };
        let read = async |plan: ReadPlan| {
            let session = Session::new(self.resources, stored.rows());
            session.bind("target", rows.clone())?;
            session.read(&plan).await
        };
        let valid = past.compiler.as_of(definition, time)?.ok_or_else(|| Error::internal("a history has no plan"))?;
        let valid = read(valid).await?;
        match past.compiler.begun_by(definition, time)? {
            Some(begun) => Ok((fit_columns(valid, &columns)?, Some(fit_columns(read(begun).await?, &columns)?))),
            None => Ok((valid, None)),
        }
    }

    /// A later run may have brought versions that were valid at the time, so no earlier state has them all.
    fn check_ignored_columns_tell(&self, time: Time, loads: &[usize]) -> Result<()> {
        let last = loads.last().copied().unwrap_or(0);
        let columns = self.past.refreshed_after(last);
        if columns.is_empty() {
            return Ok(());
        }
        let run = self.past.ledger.loads().get(last).and_then(|load| load.execution_id).unwrap_or_default();
        Err(Error::table(format!(
            "it has later values than those of {} in the ignored column(s) {}",
            show_time(time),
            some_of(columns)
        ))
        .with_help(format!(
            "leave those columns out of the query; or add --after-run {run}, for what was known after that run"
        )))
    }

    async fn after_run(&self) -> Result<PastRows> {
        match self.moment.after_run {
            Some(id) => self.past.after_run(id, self.resources).await,
            None => PastRows::of(self.past.table(), self.past.present.clone()),
        }
    }

    /// The rows of its last load up to a time, of those that it had after the run that is asked for.
    async fn after_last_load(&self, time: Time) -> Result<PastRows> {
        let version = self.moment.after_run.map(|id| self.past.ledger.version_after_run(id));
        let Some(version) = version else {
            let loads = self.past.loads_up_to(time);
            self.check_has_run_for(time, &loads).await?;
            return self.with_loads(&self.past, &loads, time).await;
        };
        let Some(version) = version else { return self.after_run().await };
        if let Some(last) = self.past.ledger.position_of(version) {
            let mut loads = self.past.loads_up_to(time);
            loads.retain(|&position| position <= last);
            return self.with_loads(&self.past, &loads, time).await;
        }
        // That run has been undone, so its loads are not among those that count now.
        let table = self.past.table().as_at(self.after_run().await?.stored);
        let past = self.project.past_of(&self.config.name, &table).await?;
        self.with_loads(&past, &past.loads_up_to(time), time).await
    }

    async fn with_loads(&self, past: &Past, loads: &[usize], time: Time) -> Result<PastRows> {
        if let Some(rows) = past.with_loads(loads, self.resources).await? {
            return Ok(rows);
        }
        let mut times = past.ledger.loads().iter().filter_map(LedgerEntry::time).filter(|later| *later > time);
        let oldest = times.find(|later| past.can_give(&past.loads_up_to(*later)));
        let left = oldest.map(|time| format!("; the oldest time left is {}", show_time(time))).unwrap_or_default();
        let remark = past.remark_on_refreshed(loads);
        let way_on =
            if remark.is_some() { "leave those columns out of the query" } else { "leave the table out of the query" };
        Err(Error::table(format!("{} has removed its state as of {}{left}", past.remover_of(time), show_time(time)))
            .with_details(remark)
            .with_help(format!("{way_on}; a redo from its first date brings its past back, and `vacuum --retain` says how long that is kept")))
    }

    /// A table that has no load for a time may have had rows all the same, or would have had if it had run.
    async fn check_has_run_for(&self, time: Time, loads: &[usize]) -> Result<()> {
        let ledger = &self.past.ledger;
        let shown = show_time(time);
        let undone = ledger.entries().iter().rfind(|entry| entry.is_load() && entry.time() <= Some(time));
        if let Some(run) = undone.and_then(|entry| entry.execution_id)
            && loads.is_empty()
        {
            let fault = format!("it has been loaded anew since, and no longer has its rows as of {shown}");
            let help = format!("--after-run {run} shows them, for as long as `vacuum` has left their files");
            return Err(Error::table(fault).with_help(help));
        }

        let state = &self.past.present.state;
        if !state.dates.following.as_ref().is_some_and(|following| following.newest_only) {
            return Ok(());
        }
        let own = loads.last().and_then(|&last| ledger.loads()[last].time());
        for parent in &self.config.parents {
            let ledger = self.project.open(parent).await?.ledger().await?;
            let mut dates = ledger.loads().iter().filter_map(LedgerEntry::date);
            if let Some(missed) =
                dates.rfind(|date| Some(*date) > own && *date <= time && !state.dates.skipped.contains(date))
            {
                return Err(Error::table(format!(
                    "it runs only for the newest date of its parents, and has not run for {}",
                    show_time(missed)
                ))
                .with_help("ask its parents, with its own query in place of its name"));
            }
        }
        Ok(())
    }
}
