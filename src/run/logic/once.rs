//! Sees to it that an `append` query takes each delivered row once.
//!
//! A query that reads a parent whole has that parent's rows again in each run in which they are still there. An `append`
//! table refuses such a load. A `replace` table takes it and records that, so that an `append` table below it can refuse.

use super::OpenQuery;
use super::open::QueryDelivery;
use crate::clock::{Time, show_time};
use crate::config::{TableConfig, TableName};
use crate::lineage::Use;
use crate::model::RunsOfParents;
use crate::syntax::WantedRows;
use crate::{Error, Result};

/// Why a load has rows that an earlier one may have had.
#[derive(Clone)]
pub struct Repeat {
    /// The table that they are from.
    origin: String,
    refusal: Error,
}

impl Repeat {
    fn of_whole(parent: &TableName) -> Self {
        let refusal = Error::config(format!("it reads all rows of {parent}, so each run would append them again")).with_help(format!(
            "read only what is new, with new_rows({parent}); or use `strategy: replace`; a periodic snapshot has current_date in its rows"
        ));
        Self { origin: parent.to_string(), refusal }
    }

    fn of_stale(parent: &TableName, what: &str) -> Self {
        let refusal = Error::source(format!("{parent} {what}, so its rows would be appended again")).with_help(format!(
            "read the table whose rows are to be appended with new_rows, as in new_rows({parent}); the tables that are joined to it may stay as they are; \
             a periodic snapshot has current_date in its rows"
        ));
        Self { origin: parent.to_string(), refusal }
    }

    fn through(parent: &TableName, origin: &str) -> Self {
        let refusal = Error::source(format!("{parent} has the rows of {origin} in more than one load, so they would be appended again"))
            .with_help(format!(
                "write the query of {parent} into this one, with new_rows for the table whose rows are to be appended, as in new_rows({origin}); \
                 a periodic snapshot has current_date in its rows"
            ));
        Self { origin: origin.to_owned(), refusal }
    }

    /// `own` is the table that the delivery is for.
    pub fn apply_to(self, delivery: &mut QueryDelivery, own: &TableConfig) {
        if own.rules.takes_rows_again() {
            delivery.refusal = Some(self.refusal);
        } else if own.rules.strategy.replaces_rows() {
            delivery.label.repeats = Some(self.origin);
        }
    }
}

impl OpenQuery {
    /// The uses whose rows come again in each run in which their parent still has them.
    fn whole_uses(&self) -> impl Iterator<Item = (&Use, &TableConfig)> {
        // With the run time in them they are other rows, as those of a periodic snapshot are.
        let can_repeat = !self.lineage.is_periodic;
        self.uses().filter(move |(used, ..)| can_repeat && !used.meets_new_rows).map(|(used, parent, _)| (used, parent))
    }

    /// Whether a `replace` table is only a lookup, as the query starts with another one.
    fn is_lookup(&self, used: &Use) -> bool {
        !used.is_leading
            && self.uses().any(|(first, parent, _)| first.is_leading && parent.rules.strategy.replaces_rows())
    }

    /// Whether it passes on the rows of each load of this parent, and does not only look values up in it.
    fn passes_on(&self, name: &TableName) -> bool {
        let mut own =
            self.uses().filter(|(_, parent, _)| parent.name == *name && parent.rules.strategy.replaces_rows());
        let is_whole = |used: &Use| !used.meets_new_rows && !self.is_lookup(used);
        !self.lineage.is_periodic && own.any(|(used, _, wanted)| wanted == WantedRows::New || is_whole(used))
    }

    fn repeat_in_each_run(&self) -> Option<Repeat> {
        // A `loaded_at` does not make a snapshot of a table that only grows.
        if self.lineage.is_periodic && !self.lineage.only_stamps_rows {
            return None;
        }
        let (_, parent, _) =
            self.uses().find(|(used, parent, _)| !used.meets_new_rows && parent.rules.takes_rows_again())?;
        Some(Repeat::of_whole(&parent.name))
    }

    pub(super) fn check_appends_once(&self, own: &TableConfig) -> Result<()> {
        match self.repeat_in_each_run() {
            Some(repeat) if own.rules.takes_rows_again() => Err(repeat.refusal),
            _ => Ok(()),
        }
    }

    pub fn repeat_on_date(&self, date: Time) -> Option<Repeat> {
        if let Some(repeat) = self.repeat_in_each_run() {
            return Some(repeat);
        }
        for (used, parent) in self.whole_uses().filter(|(_, parent)| parent.rules.strategy.replaces_rows()) {
            let is_stale = match self.followed.iter().find(|followed| followed.name == parent.name) {
                Some(followed) => {
                    let seen = followed.past.seen_after(date);
                    seen.runs > 0 && seen.extracts.is_none()
                }
                None => !self.is_lookup(used),
            };
            if is_stale {
                return Some(Repeat::of_stale(&parent.name, &format!("has no extract of {}", show_time(date))));
            }
        }
        for parent in self.followed.iter().filter(|parent| self.passes_on(&parent.name)) {
            let load = parent.past.ledger.loads().iter().rfind(|load| load.date() == Some(date));
            if let Some(origin) = load.and_then(|load| load.repeats.as_ref()) {
                return Some(Repeat::through(&parent.name, origin));
            }
        }
        None
    }

    /// The same without dates. `has_delivered` are the parents with a new delivery since the table's last load.
    pub(super) fn repeat_in_run(&self, has_delivered: &[&TableName]) -> Option<Repeat> {
        let is_stale =
            |parent: &TableConfig| parent.rules.strategy.replaces_rows() && !has_delivered.contains(&&parent.name);
        let stale = self.whole_uses().find(|(used, parent)| !self.is_lookup(used) && is_stale(parent));
        self.repeat_in_each_run().or_else(|| Some(Repeat::of_stale(&stale?.1.name, "has no new extract")))
    }

    /// A repeat among the loads that it takes of its parents without dates. Those up to the runs of `since` are not new.
    pub async fn repeat_in_undated_parents(&self, since: &RunsOfParents) -> Result<Option<Repeat>> {
        for parent in self.others.iter().filter(|parent| self.passes_on(&parent.name)) {
            if self.source.planned.contains_key(&parent.name) {
                continue;
            }
            let mut loads = self.past_of(parent).await?.ledger.loads();
            if !self.incremental_parents().any(|name| *name == parent.name) {
                loads = &loads[loads.len().saturating_sub(1)..];
            }
            let seen = since.get(&parent.name.to_string()).copied();
            let mut new = loads.iter().filter(|load| load.execution_id > seen);
            if let Some(origin) = new.find_map(|load| load.repeats.as_ref()) {
                return Ok(Some(Repeat::through(&parent.name, origin)));
            }
        }
        Ok(None)
    }
}
