//! A table's rules and two schemas to a [`Plan`]: named SQL steps. A pure function, with no I/O and no clock.
//!
//! Rust decides which steps there are. The templates in `sql/` say what each one does.

pub mod audit;
mod drift;
mod layout;
mod merge;
mod plan;
pub mod reading;
mod templates;
pub mod timeline;

pub use layout::{Delivery, Layout, TimelineLayout, UnknownMove, sentinel, source_columns, unknown_key};
pub use plan::{Check, Plan, Role, Stays, Step, script, sha256};

use crate::Result;
use crate::config::{Rules, Strategy};
use crate::types::type_name;

/// The flags of a run that add or change a step.
#[derive(Debug, Clone, Copy, Default)]
pub struct Variant {
    /// The key is new, so the stored rows are checked against it.
    pub rekey: bool,
    /// A timeline's known snapshot may come with other rows.
    pub replace_snapshots: bool,
}

/// `title` says which table this is and where its rows come from.
pub fn compile(title: String, rules: &Rules, layout: &Layout, variant: Variant) -> Result<Plan> {
    let resolve = |condition: &crate::syntax::Condition| condition.resolve(&layout.delivered());
    let filter = rules.filter.as_ref().map(resolve).transpose().map_err(|error| error.at("source.where"))?;
    let mut plan = match (&rules.strategy, &layout.timeline) {
        (Strategy::Timeline(_), Some(names)) => timeline::add(names, filter.as_ref(), variant)?,
        _ => merge::compile(rules, layout, filter.as_ref(), variant)?,
    };
    plan.foreign.extend(filter.filter(|condition| !condition.portable).map(|_| "source.where"));
    let columns = layout.source.iter().map(|column| {
        let remark = if layout.absent.contains(&column.name) { ", no longer delivered" } else { "" };
        format!("{} ({}{remark})", column.name, type_name(&column.kind))
    });
    let inputs =
        "Inputs: `source` is the extract, `target` the stored table, and `run` one row of this run's own values.";
    plan.header = [
        vec![title],
        plan.header,
        plan::wrap_list("Columns", columns),
        vec![inputs.into(), plan.stays.sentence().into()],
    ]
    .concat();
    Ok(plan)
}
