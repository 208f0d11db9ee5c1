//! The net change of a table between two times. Each side is what `as_of(t, TIME)` gives.

use std::sync::Arc;

use super::Difference;
use super::compared::{Compared, Side};
use crate::clock::{self, Time, show_time};
use crate::config::TableName;
use crate::engine::{Resources, Session};
use crate::model::Definition;
use crate::project::Project;
use crate::project::then::{Moment, TableThen};
use crate::types;
use crate::{Error, Result};

pub async fn between(
    project: &Project,
    name: &TableName,
    from: Time,
    to: Option<Time>,
    resources: &Arc<Resources>,
) -> Result<Difference> {
    let to = to.unwrap_or_else(clock::now);
    if to < from {
        return Err(Error::config(format!("--from {} lies after {}", show_time(from), show_time(to)))
            .with_help("give the earlier time as --from, and the later as --to"));
    }
    let table = project.open(name).await?;
    let mut past = project.past_of(name, &table).await?;
    table.check_all_edits_accepted(&table.commits().await?)?;
    let untracked = past.untracked_columns();
    past.only_for(&[]);

    let config = project.config.table(&name.to_string())?;
    let mut key = past.compiler.standing_rows(past.present.definition())?.key;
    let side = |time| {
        let moment = Moment { after_run: None, as_of: Some(time) };
        standing_rows(TableThen { project, config, past: &past, named: &key, moment, resources })
    };
    let old = side(from).await?;
    let new = side(to).await?;

    // Before a new key was accepted, rows may have shared a value of it.
    let first_load = past.loads_up_to(from).last().and_then(|&last| past.ledger.loads()[last].started_at());
    if first_load.is_some() && first_load < past.present.state.rekeyed_at {
        key.clear();
    }
    let compared = Compared::of(Session::new(resources, past.present.rows()), old, new, key, &untracked).await?;
    Ok(Difference { compared, overwritten: Vec::new(), run: None })
}

/// The rows that count as being there at the time, and those of their columns that extracts deliver.
async fn standing_rows(then: TableThen<'_>) -> Result<Side> {
    let (rows, _) = then.rows(&[]).await?;
    let present = &then.past.present;
    let columns = types::columns_of(rows.schema().as_arrow());
    let standing = then.past.compiler.standing_rows(Definition { columns: &columns, state: &present.state })?;
    Side::standing(Session::new(then.resources, present.rows()), rows, standing).await
}
