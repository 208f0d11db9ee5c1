//! scd1: one row for each key, with its latest values.

use super::merge::{MergeOptions, Outcome};
use super::reading::{HistoryPlan, StandingRows};
use super::stamped::Keys;
use super::templates::template;
use super::{Basis, LoadFacts, Plan, ReadPlan, RowMeaning, StrategyCompiler, Traits, merge, stamped};
use crate::Result;
use crate::config::{Scd1Deletes, Strategy};
use crate::model::{Definition, Key, audit_columns};

pub struct Scd1;

fn effect(outcome: Outcome, removes_rows: bool) -> &'static str {
    match outcome {
        Outcome::Missing | Outcome::Delete | Outcome::Truncated if !removes_rows => "its row is marked as deleted",
        Outcome::Missing | Outcome::Delete | Outcome::Truncated => "its row is removed",
        Outcome::Purge => "that row is removed",
        Outcome::Late => "nothing changes",
        Outcome::Insert => "the row is added",
        Outcome::Revive => "the row takes the delivered values and is active again",
        Outcome::Update => "the row takes the delivered values",
        Outcome::Refresh => "the row takes those values, and keeps its stamp",
    }
}

impl StrategyCompiler for Scd1 {
    fn traits(&self) -> Traits {
        Traits { builds_on_stored_rows: true, row_meaning: RowMeaning::Latest, ..Traits::default() }
    }

    fn load(&self, basis: &Basis<'_>, facts: &LoadFacts<'_>) -> Result<Plan> {
        let removes_rows = matches!(basis.rules.strategy, Strategy::Scd1 { deletes: Scd1Deletes::Hard, .. });
        let own_outcomes: &[_] = if removes_rows { &[Outcome::Purge, Outcome::Revive] } else { &[Outcome::Revive] };
        let merge = MergeOptions::resolve(basis, facts, audit_columns::stamp(), own_outcomes)?;
        let marks_rows = !removes_rows && (merge.has(Outcome::Missing) || merge.has(Outcome::Delete));

        let mut steps = stamped::first_steps(&merge.context(), &merge.layout)?;
        merge.add_candidates(&mut steps)?;
        merge.add_batch(&mut steps)?;
        merge.add_changes(&mut steps, template!("scd1/changes"))?;
        steps.view(template!("scd1/inserted"))?;
        merge.add_extras(&mut steps)?;

        // A stored row that changes leaves the table, and enters it again with its new values.
        steps.stage(template!("merge/removed"))?;
        steps.view(template!("scd1/updated"))?;
        let mut added = vec!["updated"];
        if marks_rows {
            steps.view(template!("scd1/deleted"))?;
            added.push("deleted");
        }
        if merge.has(Outcome::Refresh) {
            steps.view(template!("merge/refreshed"))?;
            added.push("refreshed");
        }
        added.extend(merge.numbered(&["inserted"]));

        if merge.counts_active() {
            merge.add_active(&mut steps)?;
        }
        merge.add_counts_and_guards(&mut steps)?;
        steps.end(&added, true)?;
        merge.plan(facts, steps, |outcome| effect(outcome, removes_rows))
    }

    fn invariants(&self, table: Definition<'_>) -> Result<ReadPlan> {
        stamped::invariants(table, Keys::OneRowEach)
    }

    fn history(&self, table: Definition<'_>, key: &Key) -> Result<Option<HistoryPlan>> {
        merge::require_business_key(table, &key.columns)?;
        Ok(None)
    }

    fn standing_rows(&self, table: Definition<'_>) -> Result<StandingRows> {
        stamped::standing_rows(table, Keys::OneRowEach)
    }
}
