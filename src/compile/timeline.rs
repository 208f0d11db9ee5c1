//! Chooses the steps that change and read a timeline.

use minijinja::{Value, context};

use super::Role::{self, Staged, View};
use super::templates::{Steps, quoted};
use super::{Check, Plan, Stays, Step, TimelineLayout, Variant};
use crate::Result;
use crate::syntax::{Resolved, identifier};
use crate::types::{self, type_name};

pub(super) fn steps(timeline: &TimelineLayout, more: Value) -> Steps {
    let [from, to, count] = timeline.names.system_columns().map(|name| identifier(&name));
    let mut names = timeline.values.clone();
    names.push(types::Column::new(&timeline.names.timestamp_column, timeline.kind.clone()));
    let context = context! {
        strategy => "timeline",
        columns => quoted(&types::names(&timeline.values)),
        timestamp_column => timeline.is_delivered.then(|| identifier(&timeline.names.timestamp_column)),
        identity => [&from, &to],
        from,
        to,
        count,
        ..more
    };
    Steps::new(&names, context)
}

/// From the pieces to the rows that are written.
fn join_pieces(steps: &mut Steps) {
    steps.add("timeline/pieces", View);
    steps.add("timeline/grouped", Staged);
    steps.add("timeline/broken", Staged);
    steps.add("timeline/stretches", View);
    steps.add("timeline/entering", View);
    steps.add("shared/kept", Role::Kept);
}

/// Adds snapshots. Creating a timeline is adding to an empty one.
pub(super) fn add(timeline: &TimelineLayout, filter: Option<&Resolved>, variant: Variant) -> Result<Plan> {
    let rows = if filter.is_some() { "selected" } else { "source" };
    let replace = variant.replace_snapshots;
    let mut steps = steps(
        timeline,
        context! { rows, replace, relisting => false, filter => filter.map(|condition| &condition.sql) },
    );
    steps.add_if(filter.is_some(), "shared/selected", View);
    steps.add("timeline/snapshots", View);
    steps.add_if(timeline.is_delivered, "timeline/undated", Role::Check(Check::Undated));
    steps.add("timeline/known", Staged);
    steps.add("timeline/arrived", Staged);
    steps.add("timeline/repeats", Staged);
    steps.add("timeline/conflicts", if replace { Staged } else { Role::Check(Check::Conflicts) });
    steps.add("timeline/timestamps", Staged);
    steps.add("timeline/extents", Staged);
    steps.add("timeline/unlisted", Role::Check(Check::Unlisted));
    steps.add("timeline/leaving", Staged);
    steps.add("shared/replaced", Role::Replaced { staged: false });
    steps.add("timeline/remains", Staged);
    join_pieces(&mut steps);
    steps.add("timeline/counts", Staged);
    let dated = match timeline.is_delivered {
        true => format!("The column {} tells the snapshots apart.", timeline.names.timestamp_column),
        false => format!("The rows are one snapshot, at run.snapshot_time ({}).", type_name(&timeline.kind)),
    };
    Ok(Plan { header: vec![dated], logic: None, steps: steps.finish()?, stays: Stays::Kept, foreign: Vec::new() })
}

/// Replaces the list of timestamps by `run.new_timestamps`.
pub fn relist(title: String, timeline: &TimelineLayout) -> Result<Plan> {
    let mut steps = steps(timeline, context! { relisting => true });
    steps.add("timeline/known", Staged);
    steps.add_as("timestamps", "timeline/relisted", Staged);
    steps.add("timeline/extents", Staged);
    steps.add("timeline/unlisted", Role::Check(Check::Unlisted));
    steps.add_as("leaving", "timeline/bordering", Staged);
    steps.add("shared/replaced", Role::Replaced { staged: false });
    join_pieces(&mut steps);
    steps.add_as("counts", "timeline/relist_counts", Staged);
    Ok(Plan {
        header: vec![title, Stays::Kept.sentence().into()],
        logic: None,
        steps: steps.finish()?,
        stays: Stays::Kept,
        foreign: Vec::new(),
    })
}

/// What to give back of a timeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Its own rows.
    Stretches,
    /// The snapshots from `run.from_time` to `run.to_time`.
    Snapshots,
    /// The last of those.
    LastSnapshot,
}

/// Reads the rows whose `key` columns have the values `run.key_1` and so on.
pub fn read(timeline: &TimelineLayout, key: &[String], form: Form) -> Result<Vec<Step>> {
    let mut steps = steps(
        timeline,
        context! { key => quoted(key), ordered => form == Form::Stretches, last_only => form == Form::LastSnapshot },
    );
    steps.add("timeline/matching", View);
    if form != Form::Stretches {
        steps.add("timeline/known", Staged);
        steps.add("timeline/chosen", Staged);
        steps.add("timeline/expanded", View);
    }
    steps.finish()
}
