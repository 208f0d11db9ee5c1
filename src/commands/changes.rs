//! `changes(t)`: a table's whole past, with a row for each key, change and column.
//!
//! An scd2 table tells it from its own rows. For an scd1 table each load is held against the one before it.

use std::sync::Arc;

use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, Union, ident, lit};

use super::diff::compared::by_files;
use crate::clock::Time;
use crate::compile::RowMeaning;
use crate::compile::changes::{OwnChanges, column_changes};
use crate::config::TableName;
use crate::engine::{Resources, Session, fit_columns};
use crate::project::{Past, Project};
use crate::types::{self, Column};
use crate::{Error, Result};

const WHOLE_ROWS: &str = "`pipetree diff` compares whole rows, for a run or with --from and --to";

pub async fn changes_of(project: &Project, name: &TableName, resources: &Arc<Resources>) -> Result<LogicalPlan> {
    changes_from(project, name, None, resources).await
}

/// Only those from a time on. An scd1 table needs only the files of those loads.
pub async fn changes_since(
    project: &Project,
    name: &TableName,
    since: Time,
    resources: &Arc<Resources>,
) -> Result<LogicalPlan> {
    let all = changes_from(project, name, Some(since), resources).await?;
    Ok(LogicalPlanBuilder::from(all).filter(ident("changed_at").gt_eq(lit(types::time_value(Some(since)))))?.build()?)
}

/// For a table that tells its changes from old files, and has lost some: the time of the first load whose changes it can give.
pub async fn told_from(project: &Project, name: &TableName) -> Result<Option<Time>> {
    let past = project.past_of(name, &project.open(name).await?).await?;
    if past.compiler.traits().row_meaning != RowMeaning::Latest {
        return Ok(None);
    }
    let loads = past.ledger.loads();
    let last_lost = (0..loads.len()).rfind(|&last| !past.can_give(&Vec::from_iter(0..=last)));
    // The load after that one is whole, but has nothing to be held against.
    Ok(last_lost.and_then(|lost| loads.get(lost + 2)?.time()))
}

async fn changes_from(
    project: &Project,
    name: &TableName,
    since: Option<Time>,
    resources: &Arc<Resources>,
) -> Result<LogicalPlan> {
    let table = project.open(name).await?;
    let past = project.past_of(name, &table).await?;
    table.check_all_edits_accepted(&table.commits().await?)?;
    if past.present.state.rekeyed_at.is_some() {
        return Err(Error::table("it has had a --rekey, so its earlier changes may be those of other keys")
            .with_help(WHOLE_ROWS));
    }
    let Some(OwnChanges { read, comparison }) = past.compiler.changes(past.present.definition())? else {
        return load_by_load(&past, since, resources).await;
    };
    let session = Session::over(resources, &table.location, &past.present)?;
    session.bind("compared", session.read(&read).await?)?;
    session.read(&column_changes(&comparison, &[past.untracked_columns(), past.excluded.clone()].concat())?).await
}

async fn load_by_load(past: &Past, since: Option<Time>, resources: &Arc<Resources>) -> Result<LogicalPlan> {
    let key = past.compiler.standing_rows(past.present.definition())?.key;
    if key.is_empty() {
        return Err(Error::sql("changes needs a table with one row or version for each key").with_help(WHOLE_ROWS));
    }
    let loads = past.ledger.loads();
    let first = loads
        .iter()
        .rposition(|load| load.time() < since)
        .map_or(0, |earlier| earlier + 1)
        .min(loads.len().saturating_sub(1));
    if (first.saturating_sub(1)..loads.len()).any(|last| !past.can_give(&(0..=last).collect::<Vec<_>>())) {
        let remover = past.present.state.remover_of(loads.first().map_or(0, |first| first.version));
        return Err(Error::table(format!("{remover} has removed the files that would show its earlier changes"))
            .with_help("`pipetree diff` shows those of recent runs; an scd2 table keeps all of them in its rows"));
    }

    let newest =
        loads.last().ok_or_else(|| Error::table("it has no load yet").with_help("load it with `pipetree apply`"))?;
    let mut after = past.table().at(newest.version).await?;
    let mut parts = Vec::new();
    let mut columns: Option<Vec<Column>> = None;
    for (position, load) in loads.iter().enumerate().skip(first).rev() {
        let before = match position.checked_sub(1) {
            Some(previous) => past.table().at(loads[previous].version).await?,
            None => Arc::new(after.without_files()),
        };
        let compared = by_files(past.table(), &before, &after, &[], resources).await?;
        let session = Session::new(resources, past.present.rows());
        session.bind("compared", compared.stamped(load.time(), load.execution_id)?)?;
        let rows = session.read(&column_changes(&compared.comparison, &past.excluded)?).await?;
        // The newest load has the key in its widest type.
        let columns = columns.get_or_insert_with(|| types::columns_of(rows.schema().as_arrow()));
        parts.push(Arc::new(fit_columns(rows, columns)?));
        after = before;
    }
    parts.reverse();
    match &parts[..] {
        [only] => Ok(only.as_ref().clone()),
        _ => Ok(LogicalPlan::Union(Union::try_new_with_loose_types(parts)?)),
    }
}
