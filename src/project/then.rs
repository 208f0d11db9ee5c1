//! A table after a run or as of a time, exactly as it was, or else a refusal.
//!
//! A table that keeps history shows what was valid at the time. Any other shows the rows of its last load up to it.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::{Past, PastRows, Project, runs};
use crate::clock::{Time, show_time};
use crate::compile::ReadPlan;
use crate::config::TableConfig;
use crate::engine::{Resources, Session, fit_columns};
use crate::model::{Definition, TableRun};
use crate::store::LedgerEntry;
use crate::text::some_of;
use crate::types;
use crate::{Error, Result};

/// With both, it is what was believed after that run about that time.
#[derive(Clone, Copy)]
pub struct Moment {
    pub after_run: Option<i64>,
    pub as_of: Option<Time>,
}

impl Moment {
    pub fn is_present(self) -> bool {
        self.after_run.is_none() && self.as_of.is_none()
    }
}

pub struct TableThen<'a> {
    pub project: &'a Project,
    pub config: &'a TableConfig,
    pub past: &'a Past,
    /// Those of the present columns that are NULL if it did not have them yet. It lacks the others then.
    pub named: &'a [String],
    pub moment: Moment,
    pub resources: &'a Arc<Resources>,
}

impl TableThen<'_> {
    /// Its rows, and all versions that had begun if it has versions. `runs` are the run log's.
    pub async fn rows(&self, runs: &[TableRun]) -> Result<(LogicalPlan, Option<LogicalPlan>)> {
        let past = self.past;
        if let Some(id) = self.moment.after_run {
            runs::check_not_given_up(&self.config.name, &past.table().commits().await?, runs, id)?;
        }
        let Some(time) = self.moment.as_of else {
            return Ok((self.after_run().await?.with_columns(self.named, &past.present.columns)?, None));
        };
        if !past.compiler.traits().keeps_history {
            return Ok((self.after_last_load(time).await?.with_columns(self.named, &past.present.columns)?, None));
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
        let rows = then.with_columns(self.named, &past.present.columns)?;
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
            return self.with_loads(self.past, &loads, time).await;
        };
        let Some(version) = version else { return self.after_run().await };
        if let Some(last) = self.past.ledger.position_of(version) {
            let mut loads = self.past.loads_up_to(time);
            loads.retain(|&position| position <= last);
            return self.with_loads(self.past, &loads, time).await;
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
