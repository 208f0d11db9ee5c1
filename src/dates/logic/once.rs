//! Sees to it that an `append` query takes each delivered row once.
//!
//! A query that reads a parent whole has that parent's rows again in each run in which they are still there. An `append`
//! table refuses such a load. A `replace` table takes it and records that, so that an `append` table below it can refuse.
//! In a periodic snapshot the run time makes other rows of the same ones, for as long as a column that is made of it is kept.
//! Only the rows show whether it really does, so the load looks at those.

use std::collections::{HashMap, HashSet};

use arrow::datatypes::DataType;

use super::OpenQuery;
use super::gains::{delivery_of, load_seen_after};
use super::open::QueryDelivery;
use crate::clock::{Time, show_time};
use crate::config::{TableConfig, TableName};
use crate::lineage::Use;
use crate::model::RunsOfParents;
use crate::project::Past;
use crate::store::LedgerEntry;
use crate::syntax::WantedRows;
use crate::text::fold;
use crate::{Error, Result, types};

/// Why a load has rows that an earlier one may have had, or lacks some that none has had.
pub struct Repeat {
    /// The table that they are from.
    origin: String,
    refusal: Error,
    /// The columns of the result that are made of a parent's run time.
    dated_by: Vec<String>,
    /// A run time has picked the rows.
    is_picked: bool,
}

impl Repeat {
    fn new(origin: impl ToString, refusal: Error) -> Self {
        Self { origin: origin.to_string(), refusal, dated_by: Vec::new(), is_picked: false }
    }

    fn is_snapshot(&self) -> bool {
        self.is_picked || !self.dated_by.is_empty()
    }
}

const KEEP_ONE_OF_EACH: &str = "use `strategy: replace`, or scd2 for the history of a key";
const OR_A_SNAPSHOT: &str = "a periodic snapshot has current_date in its rows";

impl OpenQuery {
    /// Refuses a delivery for its repeats, or records them. `own` is the table that it is for.
    pub fn judge_repeats(&self, repeats: Vec<Repeat>, delivery: &mut QueryDelivery, own: &TableConfig) {
        let lineage = &self.lineage;
        delivery.label.is_picked_by_day = lineage.picks_each_row_once;
        delivery.label.stamps.clone_from(&lineage.stamps);
        let Some(mut repeat) = repeats.into_iter().min_by_key(Repeat::is_snapshot) else { return };
        repeat.dated_by.extend_from_slice(&lineage.dated_columns);
        repeat.is_picked |= lineage.picks_by_run_time;
        if own.rules.strategy.replaces_rows() {
            delivery.label.upstream.repeats = Some(repeat.origin);
            delivery.label.upstream.dated_by = repeat.dated_by;
            delivery.label.upstream.is_picked = repeat.is_picked;
        } else if own.rules.takes_rows_again() && repeat.is_snapshot() {
            delivery.label.snapshot_by = Some(repeat.dated_by);
        } else if own.rules.takes_rows_again() {
            delivery.refusal = Some(repeat.refusal);
        }
    }

    /// The calls of `new_rows` that it could have, as in "new_rows(a) or new_rows(b)". `None` if no parent is left.
    ///
    /// Only the author knows which parent has the rows and which is a lookup, so the advice names them all.
    fn possible_new_rows(&self, except: Option<&TableName>) -> Option<String> {
        let mut calls = Vec::new();
        for (_, parent, _) in self.uses() {
            let call = format!("new_rows({})", parent.name);
            if parent.rules.has_new_rows() && Some(&parent.name) != except && !calls.contains(&call) {
                calls.push(call);
            }
        }
        if calls.is_empty() { None } else { Some(calls.join(" or ")) }
    }

    fn advice_to_read_new_rows(&self, except: Option<&TableName>) -> Option<String> {
        let calls = self.possible_new_rows(except)?;
        Some(format!(
            "read the table whose rows are to be appended with new_rows, as in {calls}, and leave the tables that are joined to it as they are"
        ))
    }

    fn repeat_of_whole(&self, parent: &TableConfig) -> Repeat {
        let mut advice = KEEP_ONE_OF_EACH.to_owned();
        if let Some(new_rows) = self.advice_to_read_new_rows(None) {
            advice = match parent.rules.has_new_rows() {
                true => format!("{new_rows}; or {advice}"),
                false => format!("if {} is only a lookup, {new_rows}; otherwise {advice}", parent.name),
            };
        }
        let fault = format!("it reads all rows of {}, so each run would append them again", parent.name);
        Repeat::new(&parent.name, Error::config(fault).with_help(format!("{advice}; {OR_A_SNAPSHOT}")))
    }

    fn repeat_of_stale(&self, parent: &TableName, what: &str) -> Repeat {
        let advice = self.advice_to_read_new_rows(None).unwrap_or_default();
        let refusal = Error::source(format!("{parent} {what}, so its rows would be appended again"))
            .with_help(format!("{advice}; {OR_A_SNAPSHOT}"));
        Repeat::new(parent, refusal)
    }

    /// The repeat that it takes over with a load of a parent, if that has one.
    fn repeat_through(&self, parent: &TableName, load: &LedgerEntry) -> Option<Repeat> {
        let origin = load.upstream.repeats.as_ref()?;
        let dated = &load.upstream.dated_by;
        let mut dated_by = Vec::new();
        let mut is_picked = false;
        let mut is_undated = dated.is_empty() && !load.upstream.is_picked;
        for (number, used) in self.lineage.uses.iter().enumerate() {
            if self.tables[used.input].configured() != Some(parent) {
                continue;
            }
            let kept = self.lineage.columns_made_of(number, dated);
            if self.passes_on_use(used) {
                let picks_rows = load.upstream.is_picked || dated.iter().any(|column| used.tested.contains(column));
                is_picked |= picks_rows;
                is_undated |= kept.is_empty() && !picks_rows;
            }
            dated_by.extend(kept);
        }
        if is_undated {
            dated_by.clear();
            is_picked = false;
        }

        let mut advice = format!(
            "write the query of {parent} into this one, with new_rows for the table whose rows are to be appended"
        );
        if self.source.project.config.table(origin).is_ok_and(|table| !table.rules.has_new_rows()) {
            advice = KEEP_ONE_OF_EACH.to_owned();
        }
        if let Some(for_lookup) = self.advice_to_read_new_rows(Some(parent)) {
            advice = format!("if {parent} is only a lookup, {for_lookup}; otherwise {advice}");
        }
        let fact = format!(
            "{parent} does not have each delivery of {origin} just once, so rows would be appended twice or not at all"
        );
        let snapshot = match dated.first() {
            Some(column) => format!("for a periodic snapshot, select its column {column} too"),
            None => OR_A_SNAPSHOT.to_owned(),
        };
        let refusal = Error::source(fact).with_help(format!("{advice}; {snapshot}"));
        Some(Repeat { dated_by, is_picked, ..Repeat::new(origin, refusal) })
    }

    /// The `replace` parents whose rows come again in each run in which they still have them.
    ///
    /// The order of a join says nothing, so one that is only meant as a lookup is among them.
    fn whole_replace_parents(&self) -> Vec<&TableConfig> {
        let mut parents = Vec::new();
        for (used, parent, _) in self.uses() {
            if parent.rules.strategy.replaces_rows() && !used.meets_new_rows {
                parents.push(parent);
            }
        }
        parents
    }

    /// Whether it passes on the rows of a use, and does not only look values up in it.
    fn passes_on_use(&self, used: &Use) -> bool {
        self.source.query.inputs()[used.input].wanted == WantedRows::New || !used.meets_new_rows
    }

    /// Whether it passes on the rows of each load of a `replace` parent.
    pub(super) fn passes_on(&self, name: &TableName) -> bool {
        let mut uses = self.uses().filter(|(_, parent, _)| parent.name == *name);
        uses.any(|(used, parent, _)| parent.rules.strategy.replaces_rows() && self.passes_on_use(used))
    }

    /// The repeat of a parent that keeps its rows from run to run, and is read whole.
    fn repeat_in_each_run(&self) -> Option<Repeat> {
        let mut whole = self.uses().filter(|(used, ..)| !used.meets_new_rows).map(|(_, parent, _)| parent);
        let parent = whole.find(|parent| parent.rules.takes_rows_again()).or_else(|| self.whole_merged_parent())?;
        Some(self.repeat_of_whole(parent))
    }

    /// A merged parent whose rows are passed on by themselves. One that delivered rows look up by its key is their dimension.
    fn whole_merged_parent(&self) -> Option<&TableConfig> {
        let is_delivered = |used: &Use| {
            self.source.query.inputs()[used.input].wanted == WantedRows::New
                || self.parent_of(used).is_some_and(|parent| parent.rules.strategy.replaces_rows())
        };
        if let Some(alone) =
            self.lineage.uses_apart_from(is_delivered).into_iter().find_map(|used| self.parent_of(used))
        {
            return Some(alone);
        }

        // A dimension may look up another, so this goes on until no further one is found.
        let uses = &self.lineage.uses;
        let mut is_reached: Vec<_> = uses.iter().map(|used| used.meets_new_rows || is_delivered(used)).collect();
        let is_next = |number: usize, is_reached: &[bool]| {
            let used = &uses[number];
            !is_reached[number] && self.parent_of(used).is_none_or(|parent| is_looked_up(used, parent, is_reached))
        };
        while let Some(number) = (0..uses.len()).find(|&number| is_next(number, &is_reached)) {
            is_reached[number] = true;
        }
        self.parent_of(&uses[is_reached.iter().position(|is_reached| !is_reached)?])
    }

    pub(super) fn check_appends_once(&self, own: &TableConfig) -> Result<()> {
        match self.repeat_in_each_run() {
            Some(repeat) if own.rules.takes_rows_again() && !self.lineage.is_snapshot() => Err(repeat.refusal),
            _ => Ok(()),
        }
    }

    pub fn repeats_on_date(&self, date: Time) -> Vec<Repeat> {
        let mut repeats = Vec::from_iter(self.repeat_in_each_run());
        for parent in self.whole_replace_parents() {
            let is_stale = match self.followed.iter().find(|followed| followed.name == parent.name) {
                Some(followed) => followed.past.seen_after(date).runs > 0 && !followed.has_date(date),
                None => true,
            };
            if is_stale {
                repeats.push(self.repeat_of_stale(&parent.name, &format!("has no extract of {}", show_time(date))));
            }
        }
        for parent in self.followed.iter().filter(|parent| self.passes_on(&parent.name)) {
            let load = parent.past.ledger.loads().iter().rfind(|load| parent.date_of(load) == Some(date));
            repeats.extend(load.and_then(|load| self.repeat_through(&parent.name, load)));
        }
        repeats
    }

    /// The same without dates. `has_delivered` are the parents with a new delivery since the table's last load.
    pub(super) fn repeat_in_run(&self, has_delivered: &[&TableName]) -> Option<Repeat> {
        if let Some(repeat) = self.repeat_in_each_run() {
            return Some(repeat);
        }
        let stale = self.whole_replace_parents().into_iter().find(|parent| !has_delivered.contains(&&parent.name))?;
        Some(self.repeat_of_stale(&stale.name, "has no new extract"))
    }

    /// A `replace` parent that it reads whole, and that has had several deliveries since the `last` load. It has only the newest.
    pub(super) async fn missed_delivery(&self, last: &LedgerEntry) -> Result<Option<Repeat>> {
        for parent in self.whole_replace_parents() {
            let name = &parent.name;
            let Some(seen) = last.saw(&name.to_string()) else { continue };
            let past = self.past_of_any(name).await?;
            let later = past.ledger.loads().iter().filter(|load| load.execution_id > Some(seen));
            let mut deliveries: HashSet<_> = later.map(|load| delivery_of(past, load)).collect();
            if let Some(then) = load_seen_after(past, seen) {
                deliveries.remove(&delivery_of(past, then));
            }
            if deliveries.len() > 1 {
                let count = deliveries.len();
                let fact = format!(
                    "{name} has had {count} deliveries since this table's last run, and only the last would be appended"
                );
                let advice = self.advice_to_read_new_rows(None).unwrap_or_default();
                let help = format!("{advice}; `pipetree restore` takes back a delivery that is not wanted");
                return Ok(Some(Repeat::new(name, Error::source(fact).with_help(help))));
            }
        }
        Ok(None)
    }

    /// The repeats among the loads that it takes of its parents without dates. Those up to the runs of `since` are not new.
    pub async fn repeats_in_undated_parents(&self, since: &RunsOfParents) -> Result<Vec<Repeat>> {
        let mut repeats = Vec::new();
        for parent in self.others.iter().filter(|parent| self.passes_on(&parent.name)) {
            if self.source.planned.contains_key(&parent.name) {
                continue;
            }
            let past = self.past_of(parent).await?;
            let mut loads = past.ledger.loads();
            if !self.incremental_parents().any(|name| *name == parent.name) {
                loads = &loads[loads.len().saturating_sub(1)..];
            }
            let seen = since.get(&parent.name.to_string()).copied();
            let new: Vec<_> = loads.iter().filter(|load| load.execution_id > seen).collect();
            repeats.extend(new.iter().filter_map(|load| self.repeat_through(&parent.name, load)));
            repeats.extend(repeat_within_a_day(&parent.name, past, &new));
        }
        Ok(repeats)
    }
}

/// Whether each column of a parent's key has to equal a constant, or a value from the uses that are reached.
///
/// Otherwise the other table may be the lookup.
fn is_looked_up(used: &Use, parent: &TableConfig, is_reached: &[bool]) -> bool {
    let is_given = |name: &str| {
        let mut lookups = used.lookups.iter().filter(|lookup| lookup.column == fold(name));
        lookups.any(|lookup| lookup.by.iter().all(|&other| is_reached[other]))
    };
    let key = &parent.rules.business_key;
    parent.rules.surrogate_key().is_some_and(is_given) || (!key.is_empty() && key.iter().all(|name| is_given(name)))
}

/// Two snapshots of one day among `loads` that are taken together. The table has neither yet, so its rows cannot show that.
fn repeat_within_a_day(parent: &TableName, past: &Past, loads: &[&LedgerEntry]) -> Option<Repeat> {
    let tells_time_of_day = |name: &String| {
        types::find(&past.present.columns, name)
            .is_some_and(|column| matches!(column.data_type, DataType::Timestamp(..)))
    };
    let mut delivery_of_day = HashMap::new();
    for load in loads.iter().filter(|load| !load.upstream.dated_by.iter().any(tells_time_of_day)) {
        let (Some(origin), Some(time)) = (&load.upstream.repeats, load.time()) else { continue };
        // The rows of a load that `vacuum` has removed are not taken.
        if load.version < past.present.state.lasting.oldest_version {
            continue;
        }
        let day = time.date_naive();
        if *delivery_of_day.entry(day).or_insert(delivery_of(past, load)) != delivery_of(past, load) {
            let fault = format!("{parent} has several snapshots of {day}, so rows of {origin} would be appended twice");
            let help = format!(
                "write the query of {parent} into this one; or remove its earlier loads with `pipetree vacuum --select {parent} --retain 0s`, if this table is new"
            );
            return Some(Repeat::new(origin, Error::source(fault).with_help(help)));
        }
    }
    None
}
