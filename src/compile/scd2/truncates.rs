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

/// Refuses a feed without `truncate_when` on a table that may hold truncates, as late events would get past those.
pub fn check_config(basis: &Basis<'_>, merge: &MergeOptions<'_>) -> Result<()> {
    if merge.truncates() || !basis.remembered().is_some_and(|state| state.takes_truncates) {
        return Ok(());
    }
    let fault =
        "the config has changed: `truncate_when` is gone, and the table's truncates would no longer end late events";
    let help = "put it back, as `truncate_when: 1 = 0` if no further event is a truncate; \
        or drop the rows and load the table anew with --init";
    Err(Error::config(fault).with_help(help))
}

/// Adds the guards against taking a truncate for another row, or another row for a truncate.
pub fn add_guards(steps: &mut Steps, basis: &Basis<'_>, merge: &MergeOptions<'_>) -> Result<()> {
    if let Some(state) = basis.remembered().filter(|state| basis.flags.rekey && state.takes_truncates) {
        let own = context! { former_key => quoted(&state.business_key) };
        steps.guard(template!("feed/truncate/given_a_key").knowing(own), given_a_key)?;
    }
    if merge.truncates() && basis.rules.checks.quarantines_unreadable {
        steps.guard(template!("feed/truncate/unreadable_keyless"), unreadable_keyless)?;
    }
    if let Some(name) = merge.layout.key.iter().find(|name| merge.layout.implied.contains(name)).cloned() {
        steps.guard(template!("feed/truncate/unkeyed"), move |finding| unkeyed(finding, &name))?;
    }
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
    steps.stage(template!("feed/truncate/truncates").knowing(own.clone()))?;
    steps.stage(template!("feed/truncate/spans"))?;
    steps.view(template!("feed/truncate/exposed").knowing(own.clone()))?;
    steps.stage(template!("feed/truncate/swept").knowing(own.clone()))?;
    steps.view(template!("feed/truncate/events").knowing(own))
}

fn given_a_key(finding: &Finding<'_>) -> Error {
    let fault =
        "--rekey is refused, because stored truncates have values in this key, and would then delete only that key";
    let help = "choose a key without the columns of `truncate_when`, `sequence_by` and `valid_from`, \
        or drop the rows and load the table anew with --init";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}

fn unreadable_keyless(finding: &Finding<'_>) -> Error {
    let rows = finding.cell("_rows");
    let fault =
        format!("{} has {rows} row(s) without a key that cannot be read, and each may be a truncate", finding.source);
    Error::data(fault).with_help("correct them in the extract; a run without `on_bad_row` shows the first one")
}

fn unkeyed(finding: &Finding<'_>, column: &str) -> Error {
    let fault = format!(
        "{} has no column `{column}`, which business_key names, and rows that are no truncates",
        finding.source
    );
    Error::schema(fault)
        .with_details(finding.lines())
        .with_help("if the extract calls it otherwise, map it with `rename:`")
}

fn keyless_deletes(finding: &Finding<'_>) -> Error {
    let fault = format!("{} has deletes without a key, so the rows that they mean would stay", finding.source);
    let help = "if such an event deletes all keys, name it with `truncate_when` under `merge`; \
        otherwise have the key delivered, or leave those rows out with source.where";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}
