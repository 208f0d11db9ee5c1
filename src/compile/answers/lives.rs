//! The plans that give the report the keys which have changed of late.

use minijinja::context;

use crate::Result;
use crate::clock::Time;
use crate::compile::ReadPlan;
use crate::compile::templates::{Steps, quoted, template};
use crate::model::Definition;
use crate::syntax::identifier;
use crate::types::{self, time_value};

/// No more than these would fit into a page.
pub const MOST_KEYS: usize = 100_000;

/// For a table that keeps its history. Each row has the key, a version's start and end, whether it was deleted, and these columns.
///
/// `first_start` is the start of the first run that stands for a time from `since` on.
pub fn of_versions(
    table: Definition<'_>,
    columns: &[String],
    since: Time,
    first_start: Option<Time>,
) -> Result<ReadPlan> {
    let own = table.state.timeline.as_ref().map(|names| names.system_columns());
    let from = own.as_ref().map_or("_valid_from", |[from, ..]| from);
    let mut steps = Steps::new(&());
    steps.view(template!("audit/lives").knowing(context! {
        key => quoted(&table.state.business_key),
        columns => quoted(columns),
        is_timeline => own.is_some(),
        has_own_times => table.state.valid_from.is_some(),
        // A timeline's snapshots may be numbered.
        is_dated => types::find(table.columns, from).is_some_and(|column| column.data_type.is_temporal()),
        from => identifier(from),
        to => own.as_ref().map(|[_, to, _]| identifier(to)),
        most_keys => MOST_KEYS,
    }))?;
    let run = vec![("since".into(), time_value(Some(since))), ("first_start".into(), time_value(first_start))];
    Ok(ReadPlan::new(steps.finish(table.columns)?, run))
}

/// For any other, whose `changes(t)` is bound as `target` and has this key.
pub fn of_changes(key: &[String]) -> Result<ReadPlan> {
    ReadPlan::of_template(template!("audit/changes_by_key").knowing(context! { key => quoted(key) }), Vec::new())
}
