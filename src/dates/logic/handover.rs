//! Where `new_rows` begin for each parent, also after the query has been changed to read another table.
//!
//! A parent that is added brings all its rows. But one may have rows that the table has had by another way, as when a layer is
//! put in between. So each load records the origins of its rows. They tell where to go on, or else the load is refused.

use super::gains::{delivery_of, load_seen_after};
use super::open::QueryDelivery;
use crate::config::{TableConfig, TableName};
use crate::dates::OpenQuery;
use crate::model::{RowOrigins, RunsOfParents};
use crate::project::Past;
use crate::store::{Commit, LedgerEntry};
use crate::text::some_of;
use crate::{Error, Result};

/// A load that has recorded none is an origin itself.
fn origins_of(name: &TableName, past: &Past, load: &LedgerEntry) -> RowOrigins {
    if load.upstream.origins.is_empty() {
        [(name.to_string(), delivery_of(past, load))].into()
    } else {
        load.upstream.origins.clone()
    }
}

impl OpenQuery {
    /// The order of a join says nothing, so only a table that is joined to `new_rows` is known to be a lookup.
    fn may_pass_on_rows_of(&self, name: &TableName) -> bool {
        let is_read_whole = self
            .uses()
            .any(|(used, parent, _)| parent.name == *name && parent.rules.has_new_rows() && !used.meets_new_rows);
        is_read_whole || self.is_driven_by(name)
    }

    /// The parents whose rows it passes on, with their past.
    async fn driving_parents(&self) -> Result<Vec<(&TableName, &Past)>> {
        let mut parents = Vec::new();
        for name in self.tables.iter().filter_map(|table| table.configured()) {
            if self.may_pass_on_rows_of(name) && !self.source.planned.contains_key(name) {
                parents.push((name, self.past_of_any(name).await?));
            }
        }
        Ok(parents)
    }

    /// Only a table that has or reads `new_rows` needs them. `own` is the table that the delivery is for.
    pub async fn record_origins(&self, delivery: &mut QueryDelivery, own: &TableConfig) -> Result<()> {
        if !own.rules.has_new_rows() && !self.source.query.has_new_rows() {
            return Ok(());
        }
        let label = &mut delivery.label;
        for (name, past) in self.driving_parents().await? {
            let key = name.to_string();
            let followed = label.parents.get(&key).map(|seen| seen.last_run);
            let run = followed.or_else(|| label.upstream.saw.as_ref()?.get(&key).copied());
            if let Some(load) = run.and_then(|run| load_seen_after(past, run)) {
                label.upstream.origins.extend(origins_of(name, past, load));
            }
        }
        Ok(())
    }

    /// For each parent that it reads through `new_rows`, the run up to which the table has had its rows in these `loads`.
    ///
    /// A parent of which it has had none is left out.
    pub async fn seen_by(&self, loads: &[LedgerEntry]) -> Result<RunsOfParents> {
        let mut runs = RunsOfParents::new();
        let Some(last) = loads.last() else { return Ok(runs) };
        for name in self.incremental_parents() {
            let mut run = last.saw(&name.to_string());
            if run.is_none() && !self.source.planned.contains_key(name) {
                run = self.seen_earlier(name, loads).await.map_err(|error| error.at(&self.source.label.shown))?;
            }
            runs.extend(run.map(|run| (name.to_string(), run)));
        }
        Ok(runs)
    }

    /// The same for a parent that the last of the `loads` has not read.
    async fn seen_earlier(&self, name: &TableName, loads: &[LedgerEntry]) -> Result<Option<i64>> {
        let past = self.past_of_any(name).await?;
        let Some(newest) = past.ledger.loads().last() else { return Ok(None) };
        let origins = origins_of(name, past, newest);
        let commits = past.table().commits().await?;
        let names: Vec<_> = commits.iter().filter_map(Commit::run).map(|run| &run.table_fqn).collect();

        for own in loads.iter().rev() {
            // It has read the parent itself, perhaps under a former name.
            if let Some(name_then) = own.parents().find(|parent| names.contains(parent)) {
                return Ok(own.saw(name_then));
            }
            let Some(shared) = origins.keys().find(|origin| own.upstream.origins.contains_key(*origin)) else {
                continue;
            };

            // It has had rows of the same origin. It can go on after a load of the parent that ends where its own did.
            let is_in_step = |load: &&LedgerEntry| {
                let origins = origins_of(name, past, load);
                load.date() <= own.date()
                    && origins.iter().all(|(origin, hash)| own.upstream.origins.get(origin) == Some(hash))
            };
            let in_step: Vec<_> = past.ledger.loads().iter().filter(is_in_step).collect();
            let before = in_step.iter().rfind(|load| load.execution_id <= own.execution_id);
            return match before.or(in_step.first()) {
                Some(load) => Ok(load.execution_id),
                None => Err(Error::config(format!(
                    "it now reads new_rows({name}), and has had some of those rows by another way, from {shared}"
                ))
                .with_help(
                    "apply once more with the former query, so that both tables have had the same deliveries, and change it then; \
                     or load this table anew with --init",
                )),
            };
        }
        match loads.last() {
            Some(last) => self.check_replaces_no_source(name, past, last).await.map(|()| None),
            None => Ok(None),
        }
    }

    /// Another source may take over from the former one, and have its rows too. That is not so if it begins after the `last` date.
    async fn check_replaces_no_source(&self, name: &TableName, past: &Past, last: &LedgerEntry) -> Result<()> {
        let mut dropped = last.upstream.origins.clone();
        for (parent, past) in self.driving_parents().await? {
            let origins = past.ledger.loads().last().map(|load| origins_of(parent, past, load)).unwrap_or_default();
            dropped.retain(|origin, _| !origins.contains_key(origin));
        }
        if dropped.is_empty() || past.ledger.loads().iter().all(|load| load.date() > last.date()) {
            return Ok(());
        }
        let dropped = some_of(&Vec::from_iter(dropped.into_keys()));
        let fault = format!(
            "it now reads new_rows({name}) in place of {dropped}, and may have had the earlier rows of that table"
        );
        let help = "to take those rows, apply once with a query that reads both, and filter out any that it has had; \
            or load this table anew with --init";
        Err(Error::config(fault).with_help(help))
    }
}
