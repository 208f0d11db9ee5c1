//! The load of an extract that has one state for each key. A change closes the current version and opens a new one.

use serde::Serialize;

use super::source_time::{self, TimeColumn};
use crate::clock::show_time;
use crate::compile::merge::{MergeContext, MergeOptions, Outcome};
use crate::compile::templates::template;
use crate::compile::{Basis, Finding, LoadFacts, Plan, stamped};
use crate::config::Merge;
use crate::types::time_value;
use crate::{Error, Result};

/// What the templates in `sql/scd2/` know.
#[derive(Serialize)]
struct VersionsContext<'a> {
    #[serde(flatten)]
    merge: MergeContext,
    time: Option<&'a TimeColumn>,
    /// A key's first version is valid from `first_valid_from`.
    reaches_back: bool,
    /// The step `dated` says when each change happens. Otherwise that is the run time.
    is_dated: bool,
    /// The helper columns of `changes`, and those that `dated` adds.
    not_inserted: Vec<&'static str>,
}

pub fn load(basis: &Basis<'_>, facts: &LoadFacts<'_>, merge: MergeOptions<'_>) -> Result<Plan> {
    let config = merge.config;
    let has_late_rows = merge.has(Outcome::Late);
    let time = TimeColumn::of_merge(config, &merge.layout, facts)?;
    let context = context(&merge, time.as_ref());

    // From the extract to what happens to each key.
    let mut steps = stamped::first_steps(&context, &merge.layout)?;
    merge.add_candidates(&mut steps)?;
    if let Some(time) = &time {
        time.add_check(&mut steps)?;
    } else if basis.flags.rekey && basis.remembered().is_some_and(|state| state.valid_from.is_some()) {
        steps.guard(template!("scd2/time/ahead"), ahead)?;
    }
    merge.add_batch(&mut steps)?;
    merge.add_active(&mut steps)?;
    if has_late_rows {
        steps.stage(template!("scd2/late"))?;
    }
    merge.add_changes(&mut steps, template!("scd2/changes"))?;

    source_time::add_guard_on_future(&mut steps, config)?;

    // The versions that begin.
    if context.is_dated {
        steps.stage(template!("scd2/time/boundaries"))?;
        steps.view(template!("scd2/time/dated"))?;
    }
    steps.view(template!("scd2/inserted"))?;
    if has_late_rows {
        steps.view(template!("scd2/neighbours"))?;
        steps.stage(template!("scd2/backdated"))?;
    }
    merge.add_extras(&mut steps)?;

    // The stored versions that end, or take other values.
    steps.stage(template!("merge/removed"))?;
    steps.view(template!("scd2/closed"))?;
    let mut added = vec!["closed"];
    if merge.has(Outcome::Refresh) {
        steps.view(template!("merge/refreshed"))?;
        added.push("refreshed");
    }
    added.extend(merge.numbered(&context.merge.new_rows));

    merge.add_counts_and_guards(&mut steps)?;
    if let Some(column) = &config.valid_from {
        let text = format!(
            "change(s) came without a newer {column}, and are dated by the run time, or by their key's last change if that is later"
        );
        steps.note(template!("scd2/time/undated"), &text, None)?;
    } else {
        let gains_dates = facts.date.is_some() && basis.remembered().is_some_and(|state| state.last_extract.is_none());
        steps.guard(template!("scd2/too_early"), move |finding| too_early(finding, gains_dates))?;
    }
    if has_late_rows && config.snapshot.is_none() {
        let text =
            "of the duplicate(s) were earlier changes of their key; to keep each as a version, set merge.valid_from";
        steps.note(template!("scd2/superseded"), text, Some("duplicates_dropped"))?;
    }
    steps.end(&added, true)?;

    let mut plan = merge.plan(facts, steps, if time.is_some() { effect_at_own_time } else { effect })?;
    plan.brief.extend(about_times(config));
    source_time::complete(&mut plan, config, facts);
    plan.run.push(("run_time".into(), time_value(Some(facts.run_time))));
    if time.is_none() {
        let last_run_time = basis.remembered().and_then(|state| state.last_run_time);
        plan.run.push(("last_run_time".into(), time_value(last_run_time)));
    }
    if config.first_valid_from.is_some() {
        plan.run.push(("first_valid_from".into(), time_value(config.first_valid_from)));
    }
    Ok(plan)
}

fn context<'a>(merge: &MergeOptions<'_>, time: Option<&'a TimeColumn>) -> VersionsContext<'a> {
    let reaches_back = merge.config.first_valid_from.is_some();
    let mut context = merge.context();
    context.new_rows.extend(merge.has(Outcome::Late).then_some("backdated"));
    context.table.keeps_versions = true;
    if reaches_back {
        context.table.unknown_since = "run.first_valid_from";
    }
    let is_dated = reaches_back || time.is_some();
    let mut dating_columns = Vec::new();
    dating_columns.extend(is_dated.then_some("_changed_at"));
    dating_columns.extend(time.map(|_| "_is_undated"));
    let not_inserted = [context.helper_columns.clone(), dating_columns].concat();
    VersionsContext { merge: context, time, reaches_back, is_dated, not_inserted }
}

fn effect(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Missing | Outcome::Delete | Outcome::Purge | Outcome::Truncated => {
            "its current version ends at the run time and is marked as deleted"
        }
        Outcome::Late => "a data row is kept as a version that was never valid, unless it repeats the one before it",
        Outcome::Insert | Outcome::Revive => "a version begins at the run time",
        Outcome::Update => "the current version ends at the run time, and a new one begins",
        Outcome::Refresh => "the current version takes those values, and keeps its stamp",
    }
}

fn effect_at_own_time(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Missing | Outcome::Delete | Outcome::Purge | Outcome::Truncated => {
            "its current version ends and is marked as deleted"
        }
        Outcome::Insert | Outcome::Revive => "a version begins",
        Outcome::Update => "the current version ends, and a new one begins",
        Outcome::Late | Outcome::Refresh => effect(outcome),
    }
}

fn about_times(config: &Merge) -> Vec<String> {
    let mut sentences = vec![match &config.valid_from {
        Some(column) => format!(
            "A change happens at its row's {column}, if that is after the key's last change. Otherwise it happens at the \
             run time, and never before that last change."
        ),
        None => "The run fails if it would change a key and its run time is not after the last.".into(),
    }];
    if let Some(time) = config.first_valid_from {
        sentences.push(format!("A key's very first version is valid from {}.", show_time(time)));
    }
    sentences
}

/// With `gains_dates`, this is the first dated extract of a table that has been loaded by the clock.
fn too_early(finding: &Finding<'_>, gains_dates: bool) -> Error {
    let time = finding.cell("run_time");
    let last = finding.cell("last_run_time");
    let help = if gains_dates {
        format!(
            "the table has been loaded by the clock so far; `{} --init` builds its history anew from the dated files that are there",
            finding.command
        )
    } else {
        "history only grows forward: use a later --as-of, or first go back with `pipetree restore`".to_owned()
    };
    Error::data(format!("the run time {time} is not after the table's last run time, {last}")).with_help(help)
}

fn ahead(finding: &Finding<'_>) -> Error {
    Error::data("--rekey is refused, because stored versions begin or end after the run time")
        .with_details(finding.lines())
        .with_help("keep merge.valid_from until those times have passed, or load the table anew with --init")
}
