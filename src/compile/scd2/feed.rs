//! A change feed: each source row is an event, the table keeps every event as a row, and validity is derived from those.
//!
//! The derivation is the steps from `known` to `validity`. A load runs it over the stored and the new events of the delivered
//! keys. The table as it was runs it over the events that had been stored by then. So order and batching cannot matter.

use serde::Serialize;

use super::ignored::Ignored;
use super::source_time::TimeColumn;
use super::{chain, event_time, source_time, truncates};
use crate::compile::merge::{MergeContext, MergeOptions, Outcome};
use crate::compile::templates::{Steps, fetched, quoted, template};
use crate::compile::{Basis, Finding, LoadFacts, Plan, REMOVED, ROW_ID, Staging, stamped};
use crate::model::SourceTime;
use crate::text::has_name;
use crate::types::{self, Column, time_value};
use crate::{Error, Result};

/// What the header of a load's script says of its steps.
const OUTLINE: &str = "\
In outline: each row is an event. The steps find the events that are new or that correct a stored one (`accepted`),
put them among the stored ones of their keys by time, and let each hold until the next (`validity`).
The new events are written (`inserted`), and so are the stored ones that now end at another time (`restated`).";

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
    pub kept: Vec<String>,
    #[serde(skip)]
    pub key: Vec<String>,
    /// The steps whose events join the stored ones.
    arrivals: Vec<&'static str>,
    #[serde(flatten)]
    pub ignored: Ignored,
}

impl Derivation {
    /// A column that is no longer delivered is still compared, or the versions that differ only in it would merge.
    pub fn new(columns: &[Column], key: &[String], time: &SourceTime, ignored: Ignored) -> Self {
        let is_ignored = |name: &String| has_name(&time.ignored, name);
        let has_repeats = is_ignored(&time.column);
        let mut compared = types::names(columns);
        compared.retain(|name| has_repeats && !key.contains(name) && !is_ignored(name));
        Self {
            event: [quoted(key), vec!["_valid_from".to_owned()]].concat(),
            has_repeats,
            compared: quoted(&compared),
            kept: quoted(&compared),
            key: quoted(key),
            arrivals: Vec::new(),
            ignored,
        }
    }

    /// Adds the steps from `related` to the stored events that hold.
    pub fn add_winners(steps: &mut Steps) -> Result<()> {
        steps.stage(template!("feed/validity/known"))?;
        steps.stage(template!("feed/validity/winners"))
    }

    /// Adds the steps from those and the arrivals to `validity`.
    pub fn add_validity(&self, steps: &mut Steps) -> Result<()> {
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
    let config = merge.config;
    let is_rekeyed = basis.flags.rekey;
    let no_time = || Error::internal("a change feed has no time column");
    let time = TimeColumn::of_merge(config, &merge.layout, facts)?.ok_or_else(no_time)?;
    let remembered = source_time::remembered(config).ok_or_else(no_time)?;
    let ignored = Ignored::new(&merge.carrying.latest, &[merge.layout.key.clone(), merge.within_instant()].concat());
    let mut derivation = Derivation::new(&merge.layout.source, &merge.layout.key, &remembered, ignored);
    let is_chained = merge.is_chained();
    if !is_chained {
        derivation.kept.push(ROW_ID.to_owned());
        derivation.arrivals.push("accepted");
        derivation.arrivals.extend(is_rekeyed.then_some("ends"));
    }

    let mut context = merge.context();
    context.new_rows.extend(is_rekeyed.then_some("ends"));
    context.new_rows.extend(derivation.ignored.adds_originals().then_some("originals"));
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
    if is_rekeyed && is_chained && config.is_by_sequence() {
        steps.stage(template!("feed/chain/sequenced").named("related"))?;
    } else if is_rekeyed {
        steps.view(template!("feed/all_related").named("related"))?;
    } else {
        steps.stage(template!("feed/touched"))?;
        steps.add(template!("feed/related"), Staging::ByIds)?;
    }
    let add_changes = if is_chained { chain::add_changes } else { add_changes };
    add_changes(&mut steps, &merge, &derivation, is_rekeyed)?;

    // The new rows, and the stored ones that change with them.
    steps.view(template!("feed/inserted"))?;
    merge.add_extras(&mut steps)?;
    if is_chained {
        chain::add_restated(&mut steps)?;
    } else {
        steps.stage(template!("feed/moved"))?;
        steps.stage(fetched(REMOVED, "moved", "Their stored rows, which leave the table."))?;
        steps.view(template!("feed/restated"))?;
    }
    if merge.counts_active() {
        merge.add_active(&mut steps)?;
    }
    merge.add_counts_and_guards(&mut steps)?;
    steps.end(&added, true)?;

    let about_times = event_time::brief(&merge, &time);
    let needs_run_time = basis.rules.unknown_member || event_time::deletes_take_run_time(&merge);
    let mut plan = merge.plan(facts, steps, effect)?;
    if is_chained {
        chain::remember_refills(&mut plan, facts.start);
    }
    source_time::complete(&mut plan, config, facts);
    plan.header.extend(OUTLINE.lines().map(str::to_owned));
    plan.brief.extend(about_times);
    if needs_run_time {
        plan.run.push(("run_time".into(), time_value(Some(facts.run_time))));
    }
    Ok(plan)
}

/// Adds the steps from `related` to `changes`.
fn add_changes(steps: &mut Steps, merge: &MergeOptions<'_>, derivation: &Derivation, is_rekeyed: bool) -> Result<()> {
    Derivation::add_winners(steps)?;
    steps.add(template!("feed/rivals"), Staging::ByIds)?;
    steps.stage(template!("feed/accepted"))?;
    source_time::add_guard_on_future(steps, merge.config)?;
    event_time::add_guard_on_deletes(steps, merge, template!("feed/time/undoing"))?;
    steps.on_request(template!("feed/corrections"))?;
    if is_rekeyed {
        steps.stage(template!("feed/ends"))?;
    }
    derivation.add_validity(steps)?;
    steps.stage(template!("feed/latest"))?;
    steps.stage(template!("feed/changes"))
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
