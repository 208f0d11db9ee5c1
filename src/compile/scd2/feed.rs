//! A change feed: each source row is an event, the table keeps every event as a row, and validity is derived from those.
//!
//! The derivation is the steps from `known` to `validity`. A load runs it over the stored and the new events of the delivered
//! keys. The table as it was runs it over the events that had been stored by then. So order and batching cannot matter.

use serde::Serialize;

use super::source_time::TimeColumn;
use super::{event_time, source_time, truncates};
use crate::clock::Time;
use crate::compile::merge::{MergeContext, MergeOptions, Outcome};
use crate::compile::reading::{EarlierRows, Moment};
use crate::compile::templates::{Steps, fetched, quoted, template};
use crate::compile::{Basis, Finding, LoadFacts, Plan, REMOVED, ROW_ID, ReadPlan, stamped};
use crate::model::{Definition, RunValues, SourceTime};
use crate::text::has_name;
use crate::types::{self, Column, time_value};
use crate::{Error, Result};

/// What the templates of the derivation know.
#[derive(Serialize)]
pub struct Derivation {
    /// The columns that name an event: the key and the time.
    event: Vec<String>,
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
        Self {
            event: [quoted(key), vec!["_valid_from".to_owned()]].concat(),
            has_repeats,
            compared: quoted(&compared),
            carried: quoted(&compared),
            arrivals: Vec::new(),
        }
    }

    /// Adds the steps from `related` to the stored events that hold.
    fn add_winners(steps: &mut Steps) -> Result<()> {
        steps.stage(template!("feed/validity/known"))?;
        steps.stage(template!("feed/validity/winners"))
    }

    /// Adds the steps from those and the arrivals to `validity`.
    fn add_validity(&self, steps: &mut Steps) -> Result<()> {
        steps.view(template!("feed/validity/chain"))?;
        if self.has_repeats {
            steps.view(template!("feed/validity/marked"))?;
        }
        steps.stage(template!("feed/validity/validity"))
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
    /// The columns of those rows that `ends` does not copy.
    not_copied: Vec<String>,
    /// The rules of the derivation may be new, so it runs for all keys.
    is_rekeyed: bool,
}

pub fn load(basis: &Basis<'_>, facts: &LoadFacts<'_>, merge: MergeOptions<'_>) -> Result<Plan> {
    truncates::check_config(basis, &merge)?;
    let config = merge.config;
    let is_rekeyed = basis.flags.rekey;
    let no_time = || Error::internal("a change feed has no time column");
    let time = TimeColumn::of_merge(config, &merge.layout, facts)?.ok_or_else(no_time)?;
    let remembered = source_time::remembered(config).ok_or_else(no_time)?;
    let mut derivation = Derivation::new(&merge.layout.source, &merge.layout.key, &remembered);
    derivation.carried.push(ROW_ID.to_owned());
    derivation.arrivals.push("accepted");
    derivation.arrivals.extend(is_rekeyed.then_some("ends"));

    let mut context = merge.context();
    context.new_rows.extend(is_rekeyed.then_some("ends"));
    context.table.keeps_versions = true;
    let added = [vec!["restated"], merge.numbered(&context.new_rows)].concat();
    let not_copied = context.table.surrogate_key.iter().cloned().chain([ROW_ID.to_owned()]).collect();
    let context = LoadContext {
        merge: context,
        derivation: &derivation,
        time: &time,
        intervals: "target",
        versions: "target",
        not_copied,
        is_rekeyed,
    };
    let mut steps = stamped::first_steps(&context, &merge.layout)?;

    // From the extract to one event for each key and time.
    merge.add_candidates(&mut steps)?;
    if is_rekeyed {
        steps.guard(template!("scd2/overlapping"), overlaps)?;
    }
    truncates::add_guards(&mut steps, basis, &merge)?;
    if merge.truncates() {
        event_time::add_events(&mut steps, &merge, &time, truncates::DELIVERED)?;
        truncates::add_steps(&mut steps, &merge, &time)?;
    } else {
        event_time::add_events(&mut steps, &merge, &time, "events")?;
    }
    merge.add_batch(&mut steps)?;

    // Which of them are stored, and the validity that all events of their keys then have.
    if is_rekeyed {
        steps.view(template!("feed/all_related").named("related"))?;
    } else {
        steps.stage(template!("feed/touched"))?;
        steps.stage(template!("feed/related_ids"))?;
        steps.view(fetched("related", "related_ids", "Those events with all their values."))?;
    }
    Derivation::add_winners(&mut steps)?;
    steps.stage(template!("feed/contested"))?;
    steps.view(fetched("rivals", "contested", "Those winners with all their values."))?;
    steps.stage(template!("feed/accepted"))?;
    source_time::add_guard_on_future(&mut steps, config)?;
    event_time::add_guard_on_deletes(&mut steps, &merge)?;
    steps.on_request(template!("feed/corrections"))?;
    if is_rekeyed {
        steps.stage(template!("feed/ends"))?;
    }
    derivation.add_validity(&mut steps)?;

    // The new rows, and the stored ones whose validity has changed.
    steps.stage(template!("feed/latest"))?;
    steps.stage(template!("feed/changes"))?;
    steps.view(template!("feed/inserted"))?;
    merge.add_extras(&mut steps)?;
    steps.stage(template!("feed/moved"))?;
    steps.stage(fetched(REMOVED, "moved", "Their stored rows, which leave the table."))?;
    steps.view(template!("feed/restated"))?;
    if merge.counts_active() {
        steps.view(template!("merge/active"))?;
    }
    merge.add_counts_and_guards(&mut steps)?;
    steps.end(&added, true)?;

    let about_times = event_time::brief(&merge, &time);
    let needs_run_time = basis.rules.unknown_member || event_time::deletes_take_run_time(&merge);
    let takes_truncates = merge.truncates();
    let mut plan = merge.plan(facts, steps, effect)?;
    plan.next.state.takes_truncates = takes_truncates;
    source_time::complete(&mut plan, config, facts);
    plan.brief.extend(about_times);
    if needs_run_time {
        plan.run.push(("run_time".into(), time_value(Some(facts.run_time))));
    }
    Ok(plan)
}

fn effect(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Late => "it goes in at its own time, and takes the place of a stored event of that very time",
        Outcome::Missing | Outcome::Delete | Outcome::Purge | Outcome::Truncated => {
            "that version ends and is marked as deleted"
        }
        Outcome::Insert | Outcome::Revive => "a version begins",
        Outcome::Update | Outcome::Refresh => "that version ends, and a new one begins",
    }
}

fn overlaps(finding: &Finding<'_>) -> Error {
    let fault =
        "--rekey is refused, because stored versions overlap under this key, and those of a change feed never do";
    let help = "choose a key under which they do not, or drop the rows and load the table anew with --init";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}

#[derive(Serialize)]
struct ReadContext<'a> {
    #[serde(flatten)]
    derivation: &'a Derivation,
    key: Vec<String>,
    columns: Vec<String>,
    unknown_member: bool,
    is_diff: bool,
}

fn derivation_of(table: Definition<'_>) -> Result<Derivation> {
    let time = table.state.valid_from.as_ref().ok_or_else(|| Error::internal("a change feed has no time column"))?;
    Ok(Derivation::new(&stamped::source_columns(table), &table.state.business_key, time))
}

fn read_steps(table: Definition<'_>, derivation: &Derivation, is_diff: bool) -> Steps {
    Steps::new(&ReadContext {
        derivation,
        key: quoted(&table.state.business_key),
        columns: quoted(&types::names(&stamped::source_columns(table))),
        unknown_member: table.state.unknown_member,
        is_diff,
    })
}

/// The steps up to the stored events that held after the run in `run`.
fn winners_then(table: Definition<'_>, derivation: &Derivation, is_diff: bool) -> Result<Steps> {
    let mut steps = read_steps(table, derivation, is_diff);
    steps.view(template!("feed/past/related_then").named("related"))?;
    Derivation::add_winners(&mut steps)?;
    Ok(steps)
}

pub fn as_it_was(table: Definition<'_>, moment: Moment) -> Result<EarlierRows> {
    let derivation = derivation_of(table)?;
    let mut steps = winners_then(table, &derivation, false)?;
    derivation.add_validity(&mut steps)?;
    steps.view(template!("feed/past/as_it_was"))?;
    let run = vec![("started_at".into(), time_value(Some(moment.started_at)))];
    Ok(EarlierRows { read: ReadPlan::new(steps.finish(table.columns)?, run), timestamps: None })
}

pub fn new_rows(table: Definition<'_>, since: Option<Time>) -> Result<ReadPlan> {
    let mut steps = read_steps(table, &derivation_of(table)?, false);
    steps.view(template!("feed/past/new_rows"))?;
    Ok(ReadPlan::new(steps.finish(table.columns)?, vec![("since".into(), time_value(since))]))
}

pub fn diff(table: Definition<'_>, run: RunValues) -> Result<ReadPlan> {
    let mut values = types::names(&stamped::source_columns(table));
    values.retain(|name| !table.state.business_key.contains(name));
    let mut steps = winners_then(table, &Derivation { carried: quoted(&values), ..derivation_of(table)? }, true)?;
    steps.view(template!("feed/past/diff"))?;
    Ok(ReadPlan::new(steps.finish(table.columns)?, run))
}
