//! A change feed: each source row is an event, the table keeps every event as a row, and validity is derived from those.
//!
//! The derivation is the steps from `known` to `validity`. A load runs it over the stored and the new events of the delivered
//! keys. The table as it was runs it over the events that had been stored by then. So order and batching cannot matter.

use serde::Serialize;

use super::source_time::{self, TimeColumn};
use crate::clock::Time;
use crate::compile::merge::{MergeContext, MergeOptions, Outcome};
use crate::compile::reading::{EarlierRows, Moment};
use crate::compile::templates::{Steps, quoted, template};
use crate::compile::{Basis, Finding, LoadFacts, Plan, ReadPlan, Role, stamped};
use crate::message::message;
use crate::model::{Definition, RunValues, SourceTime};
use crate::text::has_name;
use crate::types::{self, Column, time_value};
use crate::{Error, Result};

/// What the templates of the derivation know.
#[derive(Serialize)]
pub struct Derivation {
    /// The columns that name an event: the key and the time.
    event: Vec<String>,
    /// The columns that tell a stored row from the others of its key and time.
    identity: Vec<String>,
    /// Two events in a row can have the same tracked values, as the time is not tracked.
    has_repeats: bool,
    /// The columns that tell whether an event is a repeat. There are none if no event can be.
    compared: Vec<String>,
    /// The columns besides the key that `known` has.
    carried: Vec<String>,
    /// The steps whose events join the stored ones.
    arrivals: Vec<&'static str>,
}

impl Derivation {
    /// A column that is no longer delivered is still compared, or the versions that differ only in it would merge.
    pub fn new(columns: &[Column], key: &[String], time: &SourceTime) -> Self {
        let is_ignored = |name: &String| has_name(&time.ignored, name);
        let has_repeats = is_ignored(&time.column);
        let mut compared = types::names(columns);
        compared.retain(|name| has_repeats && !key.contains(name) && !is_ignored(name));
        let key_and = |others: &[&str]| quoted(key).into_iter().chain(others.iter().map(|&name| name.into())).collect();
        Self {
            event: key_and(&["_valid_from"]),
            identity: key_and(&["_valid_from", "_valid_to", "_inserted_at", "_updated_at"]),
            has_repeats,
            compared: quoted(&compared),
            carried: quoted(&compared),
            arrivals: Vec::new(),
        }
    }

    /// Adds the steps from `related` to the stored events that hold.
    fn add_winners(steps: &mut Steps) -> Result<()> {
        steps.add(template!("feed/validity/known"), Role::Staged)?;
        steps.add(template!("feed/validity/winners"), Role::Staged)
    }

    /// Adds the steps from those and the arrivals to `validity`.
    fn add_validity(&self, steps: &mut Steps) -> Result<()> {
        steps.add(template!("feed/validity/chain"), Role::View)?;
        if self.has_repeats {
            steps.add(template!("feed/validity/marked"), Role::View)?;
        }
        steps.add(template!("feed/validity/validity"), Role::Staged)
    }
}

#[derive(Serialize)]
struct LoadContext<'a> {
    #[serde(flatten)]
    merge: MergeContext,
    #[serde(flatten)]
    derivation: &'a Derivation,
    time: &'a TimeColumn,
    /// The rows that `overlapping` and `ends` read, when the table becomes a feed.
    intervals: &'static str,
    versions: &'static str,
    versions_are_numbered: bool,
    /// The rules of the derivation may be new, so it runs for all keys.
    is_rekeyed: bool,
}

pub fn load(basis: &Basis<'_>, facts: &LoadFacts<'_>, merge: MergeOptions<'_>) -> Result<Plan> {
    let (config, is_rekeyed) = (merge.config, basis.flags.rekey);
    let no_time = || Error::internal("a change feed has no time column");
    let time = TimeColumn::of_merge(config, &merge.layout, facts)?.ok_or_else(no_time)?;
    let remembered = source_time::remembered(config).ok_or_else(no_time)?;
    let mut derivation = Derivation::new(&merge.layout.source, &merge.layout.key, &remembered);
    derivation.arrivals.push("accepted");
    derivation.arrivals.extend(is_rekeyed.then_some("ends"));

    let mut context = merge.context();
    context.new_rows.extend(is_rekeyed.then_some("ends"));
    context.table.keeps_versions = true;
    context.table.parts.extend(["kept", "restated"]);
    match config.surrogate_key {
        Some(_) => context.table.parts.push("numbered"),
        None => context.table.parts.extend(&context.new_rows),
    }
    let mut steps = Steps::new(&LoadContext {
        merge: context,
        derivation: &derivation,
        time: &time,
        intervals: "target",
        versions: "target",
        versions_are_numbered: config.surrogate_key.is_some(),
        is_rekeyed,
    });

    // From the extract to one event for each key and time.
    merge.add_candidates(&mut steps)?;
    if is_rekeyed {
        steps.add_check(template!("scd2/overlapping"), overlaps)?;
    }
    time.add_check(&mut steps)?;
    steps.add_check(template!("feed/untimed"), move |finding| untimed(finding, &remembered.column))?;
    steps.add(template!("feed/events"), Role::View)?;
    merge.add_batch(&mut steps)?;

    // Which of them are stored, and the validity that all events of their keys then have.
    if !is_rekeyed {
        steps.add(template!("feed/touched"), Role::Staged)?;
    }
    steps.add(template!("feed/related"), Role::Selected { bounds_the_rest: true })?;
    Derivation::add_winners(&mut steps)?;
    steps.add(template!("feed/contested"), Role::Staged)?;
    steps.add(template!("feed/rivals"), Role::Selected { bounds_the_rest: false })?;
    steps.add(template!("feed/accepted"), Role::Staged)?;
    steps.add(template!("feed/corrections"), Role::OnRequest)?;
    if is_rekeyed {
        steps.add(template!("feed/ends"), Role::Staged)?;
    }
    derivation.add_validity(&mut steps)?;

    // The new rows, and the stored ones whose validity has changed.
    steps.add(template!("feed/latest"), Role::Staged)?;
    steps.add(template!("feed/changes"), Role::Staged)?;
    steps.add(template!("feed/inserted"), Role::View)?;
    merge.add_extras(&mut steps)?;
    steps.add(template!("feed/moved"), Role::Staged)?;
    steps.add(template!("feed/replaced"), Role::Replaced { can_wait: true })?;
    steps.add(template!("feed/restated"), Role::View)?;
    steps.add(template!("feed/kept"), Role::Kept)?;
    if merge.counts_active() {
        steps.add(template!("merge/active"), Role::View)?;
    }
    merge.add_counts_and_guards(&mut steps)?;
    steps.add(template!("shared/result"), Role::Result)?;

    let mut plan = merge.plan(facts, steps, effect)?;
    if basis.rules.unknown_member {
        plan.run.push(("run_time".into(), time_value(Some(facts.run_time))));
    }
    Ok(plan)
}

fn effect(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Late => "it goes in at its own time, and takes the place of a stored event of that very time",
        Outcome::Missing | Outcome::Delete | Outcome::Purge => "that version ends and is marked as deleted",
        Outcome::Insert | Outcome::Revive => "a version begins",
        Outcome::Update | Outcome::Refresh => "that version ends, and a new one begins",
    }
}

fn untimed(finding: &Finding<'_>, column: &str) -> Error {
    Error::data(format!("{} has events whose {column} is NULL, so they have no place in the history", finding.source))
        .with_detail(message!["without a time: ", finding.keys()])
        .with_help("correct the extract, or leave those rows out with source.where")
}

fn overlaps(finding: &Finding<'_>) -> Error {
    Error::data(
        "--rekey is refused, because stored versions overlap under this key, and those of a change feed never do",
    )
    .with_details(finding.lines())
    .with_help("choose a key under which they do not, or drop the rows and load the table anew with --init")
}

#[derive(Serialize)]
struct ReadContext<'a> {
    #[serde(flatten)]
    derivation: &'a Derivation,
    key: Vec<String>,
    columns: Vec<String>,
    is_diff: bool,
}

fn derivation_of(table: Definition<'_>) -> Result<Derivation> {
    let time = table.state.valid_from.as_ref().ok_or_else(|| Error::internal("a change feed has no time column"))?;
    Ok(Derivation::new(&stamped::source_columns(table), &table.state.business_key, time))
}

/// The steps up to the stored events that held after the run in `run`.
fn winners_then(table: Definition<'_>, derivation: &Derivation, is_diff: bool) -> Result<Steps> {
    let columns = quoted(&types::names(&stamped::source_columns(table)));
    let mut steps = Steps::new(&ReadContext { derivation, key: quoted(&table.state.business_key), columns, is_diff });
    steps.add_as("related", template!("feed/past/related_then"), Role::View)?;
    Derivation::add_winners(&mut steps)?;
    Ok(steps)
}

pub fn as_it_was(table: Definition<'_>, moment: Moment) -> Result<EarlierRows> {
    let derivation = derivation_of(table)?;
    let mut steps = winners_then(table, &derivation, false)?;
    derivation.add_validity(&mut steps)?;
    steps.add(template!("feed/past/as_it_was"), Role::View)?;
    let run = vec![("started_at".into(), time_value(Some(moment.started_at)))];
    Ok(EarlierRows { read: ReadPlan::new(steps.finish(table.columns)?, run), timestamps: None })
}

pub fn new_rows(table: Definition<'_>, since: Time) -> Result<ReadPlan> {
    let mut steps = Steps::new(&derivation_of(table)?);
    steps.add(template!("feed/past/new_rows"), Role::View)?;
    Ok(ReadPlan::new(steps.finish(table.columns)?, vec![("since".into(), time_value(Some(since)))]))
}

pub fn diff(table: Definition<'_>, run: RunValues) -> Result<ReadPlan> {
    let mut values = types::names(&stamped::source_columns(table));
    values.retain(|name| !table.state.business_key.contains(name));
    let mut steps = winners_then(table, &Derivation { carried: quoted(&values), ..derivation_of(table)? }, true)?;
    steps.add(template!("feed/past/diff"), Role::View)?;
    Ok(ReadPlan::new(steps.finish(table.columns)?, run))
}
