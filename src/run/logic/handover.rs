//! Where `new_rows` begin for each parent, also after the query has been changed to read another table.
//!
//! A parent that is added brings all its rows. One that takes the place of another may have rows that the table has had from
//! that one, as when a layer is put in between. The records of their loads tell how far that goes, or the load is refused.

use super::OpenQuery;
use super::gains::{delivery_of, load_seen_after};
use crate::config::TableName;
use crate::model::RunsOfParents;
use crate::run::past::Past;
use crate::store::{Commit, LedgerEntry};
use crate::text::some_of;
use crate::{Error, Result};

impl OpenQuery {
    /// For each parent that it reads through `new_rows`, the run up to which the table had its rows after the `last` load.
    ///
    /// A parent of which it has had none is left out.
    pub async fn seen_by(&self, last: &LedgerEntry) -> Result<RunsOfParents> {
        let present: Vec<_> = self.tables.iter().filter_map(|table| Some(table.configured()?.to_string())).collect();
        let dropped: Vec<_> = last.parents().filter(|name| !present.contains(name)).cloned().collect();
        let mut runs = RunsOfParents::new();
        for name in self.incremental_parents() {
            let mut run = last.saw(&name.to_string());
            if run.is_none() && !dropped.is_empty() && !self.source.planned.contains_key(name) {
                run =
                    self.handed_over(name, &dropped, last).await.map_err(|error| error.at(&self.source.label.shown))?;
            }
            runs.extend(run.map(|run| (name.to_string(), run)));
        }
        Ok(runs)
    }

    async fn handed_over(&self, name: &TableName, dropped: &[String], last: &LedgerEntry) -> Result<Option<i64>> {
        let past = self.past_of_any(name).await?;
        let commits = past.table().commits().await?;
        let mut reads_dropped = false;
        for former_name in dropped {
            let Some(run) = last.saw(former_name) else { continue };
            // It is the same table under a new name.
            if commits.iter().filter_map(Commit::run).any(|own| own.table_fqn == *former_name) {
                return Ok(Some(run));
            }
            let Some(former) = self.past_of_dropped(former_name).await? else { continue };
            let Some(taken) = load_seen_after(&former, run) else { continue };

            // The former parent was made of this one.
            if taken.parents().any(|parent| *parent == name.to_string()) {
                return Ok(taken.saw(&name.to_string()));
            }

            // This one is made of the former parent, and one of its loads ends where the table's last does.
            for load in past.ledger.loads().iter().rev().filter(|load| load.parents().any(|own| own == former_name)) {
                reads_dropped = true;
                let its_own = load.saw(former_name).and_then(|run| load_seen_after(&former, run));
                let is_in_step = its_own.is_some_and(|own| delivery_of(&former, own) == delivery_of(&former, taken));
                if is_in_step && load.date() <= last.date() {
                    return Ok(load.execution_id);
                }
            }
        }

        // A table that begins after the last load carries on where the former one has ended.
        let has_earlier_rows = past.ledger.loads().iter().any(|load| load.time() <= last.time());
        if !reads_dropped && !has_earlier_rows {
            return Ok(None);
        }
        let way_on = match reads_dropped {
            true => {
                "apply once more with the former query, so that both tables have had the same deliveries, and change it then"
            }
            false => "to take those rows, apply once with a query that reads both, and filter out any that it has had",
        };
        Err(Error::config(format!(
            "it now reads new_rows({name}) in place of {}, and may have had the earlier rows of that table",
            some_of(dropped)
        ))
        .with_help(format!("{way_on}; or load this table anew with --init")))
    }

    /// `None` if the warehouse no longer has it.
    async fn past_of_dropped(&self, name: &str) -> Result<Option<Past>> {
        let Some(name) = TableName::parse(name) else { return Ok(None) };
        let table = self.source.project.open(&name).await?;
        if table.stored.is_none() {
            return Ok(None);
        }
        Past::of(&table, &[]).await.map(Some)
    }
}
