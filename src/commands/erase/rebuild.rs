//! Builds a `replace` table again from its parents, once those have been erased.
//!
//! That is a commit of the erasure, and no load. So the table's dates stay as they are, and no follower redoes one.

use crate::clock::Time;
use crate::compile::Plan;
use crate::config::{Input, TableConfig};
use crate::dates::QuerySource;
use crate::load::{Load, Origin};
use crate::model::OnFailure;
use crate::project::PlannedTables;
use crate::run::Frame;
use crate::source::Extract;
use crate::store::Table;
use crate::{Error, Result};

/// The plan and the rows of its query over the parents as they are now, at the run time of its last load.
pub async fn prepare(frame: &Frame<'_>, config: &TableConfig, table: &Table, start: Time) -> Result<(Plan, Extract)> {
    let Input::Logic { path, query } = &config.input else {
        return Err(Error::config("an erasure has to build it again, and it has no `logic` any more")
            .with_help("give it its query back, and finish the erasure"));
    };
    // The parents have been erased already. A check that finds NULL for their values must not keep the old ones here.
    let mut rules = config.rules.clone();
    for check in rules.checks.list.iter_mut().filter(|check| check.on_failure == OnFailure::Fail) {
        check.on_failure = OnFailure::Warn;
    }
    let delivery = QuerySource::new(frame.project, config, path, query, &PlannedTables::new());
    let load = Load {
        config: Some(config),
        origin: Origin::of(config, path.clone()),
        as_of: table.state().and_then(|state| state.last_run_time),
        ..Load::new(&rules, &delivery, start, &frame.environment)
    };
    let (extract, plan) = load.prepare(table, true).await?;
    Ok((plan, extract))
}
