//! The events of a change feed that delete all keys.
//!
//! A truncate is stored as a delete event without a key. Each key that has had values since the truncate before gets a delete
//! event of its own at that time, also if those values arrive later. So the derivation of validity knows nothing of truncates.

use minijinja::{Value, context};

use super::event_time::OrderAtInstant;
use super::source_time::TimeColumn;
use crate::compile::Finding;
use crate::compile::merge::{MergeOptions, Outcome};
use crate::compile::templates::{Steps, quoted, template};
use crate::{Error, Result, types};

/// The step that has the delivered events, before those of the swept keys join them.
pub const DELIVERED: &str = "delivered_events";

/// Adds the guards against rows that lack the key and are no truncates.
pub fn add_guards(steps: &mut Steps, merge: &MergeOptions<'_>) -> Result<()> {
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
