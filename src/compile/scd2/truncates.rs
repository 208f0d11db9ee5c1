//! The events of a change feed that delete all keys.
//!
//! A truncate is stored as a delete event without a key. Each key that has had values since the truncate before gets a delete
//! event of its own at that time, also if those values arrive later. So the derivation of validity knows nothing of truncates.

use minijinja::{Value, context};

use super::event_time::OrderAtInstant;
use super::source_time::TimeColumn;
use crate::compile::merge::{MergeOptions, Outcome};
use crate::compile::templates::{Steps, quoted, template};
use crate::compile::{Basis, Finding};
use crate::{Error, Result, types};

/// The step that has the delivered events, before those of the swept keys join them.
pub const DELIVERED: &str = "delivered_events";

/// Adds the guards against taking a truncate for another row, or another row for a truncate.
pub fn add_guards(steps: &mut Steps, basis: &Basis<'_>, merge: &MergeOptions<'_>) -> Result<()> {
    if let Some(state) = basis.remembered().filter(|state| basis.flags.rekey && state.takes_truncates) {
        let own = context! { former_key => quoted(&state.business_key) };
        steps.guard(template!("feed/truncate/given_a_key").knowing(own), given_a_key)?;
    }
    merge.add_guard_on_unreadable(steps)?;
    if merge.has(Outcome::Delete) && merge.config.delete_when.is_some() {
        steps.guard(template!("feed/truncate/keyless_deletes"), keyless_deletes)?;
    }
    Ok(())
}

/// Adds the steps from [`DELIVERED`] to `events`.
pub fn add_steps(steps: &mut Steps, merge: &MergeOptions<'_>, time: &TimeColumn) -> Result<()> {
    let mut values = types::names(&merge.layout.source);
    values.retain(|name| !merge.layout.key.contains(name));
    let order = Value::from_serialize(OrderAtInstant::of(merge, time));
    let own = context! { timed => DELIVERED, values => quoted(&values), ..order };
    if merge.config.is_by_sequence() {
        steps.stage(template!("feed/truncate/by_sequence/truncates").knowing(own.clone()))?;
        steps.stage(template!("feed/truncate/by_sequence/delivered_truncates"))?;
        steps.view(template!("feed/truncate/by_sequence/exposed").knowing(own.clone()))?;
        steps.stage(template!("feed/truncate/by_sequence/swept"))?;
    } else {
        steps.stage(template!("feed/truncate/truncates").knowing(own.clone()))?;
        steps.stage(template!("feed/truncate/spans"))?;
        steps.view(template!("feed/truncate/exposed").knowing(own.clone()))?;
        steps.stage(template!("feed/truncate/swept").knowing(own.clone()))?;
    }
    steps.view(template!("feed/truncate/events").knowing(own))
}

fn given_a_key(finding: &Finding<'_>) -> Error {
    let fault =
        "--rekey is refused, because stored truncates have values in this key, and would then delete only that key";
    let help = "choose a key without the columns of `truncate_when`, `sequence_by` and `valid_from`, \
        or drop the rows and load the table anew with --init";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}

fn keyless_deletes(finding: &Finding<'_>) -> Error {
    let fault = format!("{} has deletes without a key, so the rows that they mean would stay", finding.source);
    let help = "if such an event deletes all keys, name it with `truncate_when` under `merge`; \
        otherwise have the key delivered, or leave those rows out with source.where";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}
