//! A change feed whose events depend on those before them: for carried values, or for their time under `order_by: sequence`.
//!
//! Any event may matter to a later one, so the table keeps also those that another of their instant has overtaken. The
//! derivation takes a key's stored events back to what was delivered, puts the new ones among them, and fills all in anew.

use minijinja::context;
use serde::Serialize;

use super::event_time;
use super::feed::Derivation;
use crate::Result;
use crate::clock::Time;
use crate::compile::merge::{MergeOptions, OrderPart};
use crate::compile::templates::{Steps, fetched, template};
use crate::compile::{Plan, REMOVED};
use crate::model::audit_columns::CARRIED;

/// What the templates in `sql/feed/chain/` know besides the table.
#[derive(Serialize)]
struct Chain<'a> {
    /// It is a load's, so the stored rows have ids and there are new ones.
    has_ids: bool,
    /// The columns that the derivation only hands on.
    passed_on: &'a [String],
    members: &'static str,
    lacking: &'static str,
    pushes: bool,
    ordering: Vec<OrderPart>,
}

impl<'a> Chain<'a> {
    fn new(sequence: Vec<OrderPart>, by_sequence: bool, passed_on: &'a [String], has_ids: bool) -> Self {
        let mut ordering = sequence;
        ordering.insert(if by_sequence { ordering.len() } else { 0 }, OrderPart::plain("_valid_from"));
        // Of events that are alike in all that, a correction comes after what it corrects.
        ordering.extend(["_is_new", "_inserted_at", "_was_valid"].map(OrderPart::plain));
        Self { has_ids, passed_on, members: "queue", lacking: CARRIED, pushes: by_sequence, ordering }
    }
}

/// Adds the steps from the events of `queue` to those that hold.
fn add_winners(steps: &mut Steps, derivation: &Derivation) -> Result<()> {
    steps.view(template!("feed/chain/queue"))?;
    steps.view(template!("carry/preceded").knowing(context! { group => derivation.key }))?;
    steps.stage(template!("feed/chain/known"))?;
    steps.view(template!("feed/chain/winners"))
}

/// For a reader: adds the steps from `related` to the stored events that hold.
pub fn add_stored_winners(
    steps: &mut Steps,
    derivation: &Derivation,
    sequence: Vec<OrderPart>,
    by_sequence: bool,
    passed_on: &[String],
) -> Result<()> {
    steps.know(&Chain::new(sequence, by_sequence, passed_on, false));
    derivation.ignored.add_stored_events(steps)?;
    add_winners(steps, derivation)
}

/// For a load: adds the steps from `related` to `changes`.
pub fn add_changes(
    steps: &mut Steps,
    merge: &MergeOptions<'_>,
    derivation: &Derivation,
    is_rekeyed: bool,
) -> Result<()> {
    let mut passed_on = vec!["_stored_id".to_owned()];
    passed_on.extend(derivation.ignored.has_originals().then(|| "_has_original".to_owned()));
    passed_on.extend(merge.truncates().then(|| "_is_swept".to_owned()));
    steps.know(&Chain::new(merge.order(), merge.config.is_by_sequence(), &passed_on, true));

    derivation.ignored.add_stored_events(steps)?;
    steps.stage(template!("feed/chain/rivals"))?;
    steps.stage(template!("feed/chain/accepted"))?;
    super::source_time::add_guard_on_future(steps, merge.config)?;
    steps.on_request(template!("feed/chain/corrections"))?;
    if is_rekeyed {
        steps.stage(
            template!("feed/ends")
                .named("endings")
                .knowing(context! { arrivals => ["accepted"], versions => "related" }),
        )?;
    }
    add_winners(steps, derivation)?;
    event_time::add_guard_on_deletes(steps, merge, template!("feed/chain/undoing"))?;
    derivation.add_validity(steps)?;
    derivation.ignored.add_settled(steps)?;
    if derivation.ignored.adds_originals() {
        steps.stage(template!("feed/ignored/originals"))?;
    }
    if is_rekeyed {
        steps.view(template!("feed/chain/ends"))?;
    }
    steps.stage(template!("feed/chain/latest"))?;
    steps.stage(template!("feed/chain/changes"))
}

/// Adds the steps for the stored events that change.
pub fn add_restated(steps: &mut Steps) -> Result<()> {
    steps.stage(template!("feed/chain/moved"))?;
    steps.stage(fetched(REMOVED, "moved", "Their stored rows, which leave the table."))?;
    steps.view(template!("feed/chain/restated"))
}

/// Has the table remember if this run, which has that start, gives stored events other values or another time.
pub fn remember_refills(plan: &mut Plan, start: Time) {
    plan.complete_with_counts(move |counts, next| {
        if counts.count("refilled") > 0 {
            next.state.refilled_at = Some(start);
        }
    });
}
