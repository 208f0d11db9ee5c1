//! Chooses the steps that only read a stored table: for `query --as-of`, `history`, `diff` and `verify`.

use minijinja::context;

use super::Role::{self, Staged, View};
use super::templates::{Steps, quoted};
use super::{Check, Step, TimelineLayout, timeline};
use crate::Result;
use crate::store::Stored;
use crate::syntax::identifier;
use crate::types::{self, Column};

fn one(template: &'static str, columns: &[Column], context: minijinja::Value) -> Result<Vec<Step>> {
    let mut steps = Steps::new(columns, context);
    steps.add(template, View);
    steps.finish()
}

/// The scd2 versions that were valid at `run.as_of`.
pub fn valid_then() -> Result<Vec<Step>> {
    one("audit/valid_then", &[], context! {})
}

/// The rows whose `key` columns have the values `run.key_1` and so on.
pub fn versions(key: &[String]) -> Result<Vec<Step>> {
    one("audit/versions", &[], context! { key => quoted(key) })
}

/// The rows of active keys, and the unknown member.
pub fn active(strategy: &str) -> Result<Vec<Step>> {
    one("merge/active", &[], context! { strategy, unknown_member => false })
}

/// `old_rows` and `new_rows` of an scd2 run, from the table alone.
pub fn closed_and_opened() -> Result<Vec<Step>> {
    let mut steps = Steps::new(&[], context! {});
    steps.add_as("old_rows", "audit/closed_by_run", View);
    steps.add_as("new_rows", "audit/opened_by_run", View);
    steps.finish()
}

/// How `new_rows` differs from `old_rows`: the kind of change, then each column's old and new value.
pub fn difference(columns: &[Column], key: &[String], has_late_rows: bool) -> Result<Vec<Step>> {
    let template = if key.is_empty() { "audit/keyless_diff" } else { "audit/keyed_diff" };
    one(template, columns, context! { columns => quoted(&types::names(columns)), key => quoted(key), has_late_rows })
}

/// A table's invariants. Each check lists the rows that break one.
pub fn invariants(stored: &Stored, timeline: Option<&TimelineLayout>) -> Result<Vec<Step>> {
    const CHECK: Role = Role::Check(Check::Invariant);
    if let Some(timeline) = timeline {
        let mut steps = timeline::steps(timeline, context! {});
        steps.add("timeline/known", Staged);
        steps.add("verify/listed", Staged);
        steps.add("verify/wrong_stretches", CHECK);
        steps.add("verify/split_stretches", CHECK);
        return steps.finish();
    }
    let state = &stored.state;
    let context = context! {
        strategy => state.strategy,
        key => quoted(&state.business_key),
        surrogate_key => state.surrogate_key.as_deref().map(identifier),
        rekeyed => state.rekeyed_at.is_some(),
    };
    let mut steps = Steps::new(&stored.columns, context);
    steps.add_if(state.strategy.starts_with("scd"), "verify/repeated_keys", CHECK);
    if state.strategy == "scd2" {
        steps.add_as("overlapping_versions", "verify/overlaps", CHECK);
    }
    steps.add("verify/wrong_flags", CHECK);
    steps.add_if(state.surrogate_key.is_some(), "verify/wrong_surrogates", CHECK);
    steps.add_if(state.unknown_member, "verify/wrong_unknown_member", CHECK);
    steps.finish()
}
