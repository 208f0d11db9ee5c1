//! What was believed before a correction: the rows that a redo, a restore or `--init` has taken out of a table's history.
//!
//! While the files from before it are there, those rows are found in them. Before `vacuum` or `erase` removes such files,
//! [`keep`] copies the rows to `_meta.retracted`. They are JSON there, since each correction may have had other types.
//! A row that the table has got back since is not shown.

mod corrections;
mod typed;

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use self::corrections::Corrections;
use crate::clock::show_time;
use crate::compile::compiler_of;
use crate::config::{TableConfig, TableName};
use crate::engine::{Resources, Session};
use crate::model::row_change::StoredRow;
use crate::model::{ChangeKind, Key, RowChange};
use crate::project::{Project, own_tables};
use crate::store::Table;
use crate::types::{self, show_value};
use crate::{Error, Result};

/// Copies the rows that are not in `_meta.retracted` yet, and takes out there what the table may no longer store.
pub async fn keep(project: &Project, config: &TableConfig, resources: &Arc<Resources>) -> Result<()> {
    let Some(corrections) = Corrections::of(project, config, resources).await? else { return Ok(()) };
    corrections.reshape_kept().await?;
    for correction in corrections.unkept() {
        let rows = corrections.session.keep("retracted", &corrections.found(correction, None).await?).await?;
        if corrections.session.fetch(rows.clone(), Some(1)).await?.num_rows() > 0 {
            let batches = || corrections.as_kept(correction.run, rows.clone());
            own_tables::append(&project.warehouse, &TableName::retracted(), batches).await?;
        }
    }
    Ok(())
}

/// Gives the rows in `_meta.retracted` the columns that the table has now.
pub async fn reshape(project: &Project, config: &TableConfig, resources: &Arc<Resources>) -> Result<()> {
    let Some(corrections) = Corrections::of(project, config, resources).await? else { return Ok(()) };
    corrections.reshape_kept().await
}

/// Whether `_meta.retracted` has any file, if only one of a run that crashed.
pub async fn has_kept_any(project: &Project) -> Result<bool> {
    Ok(!project.warehouse.table(&TableName::retracted()).names().await?.is_empty())
}

/// `retracted(t)`. It has the table's present columns, and then the run that took the row out, and the whole row as JSON.
pub async fn rows_of(project: &Project, config: &TableConfig, resources: &Arc<Resources>) -> Result<LogicalPlan> {
    let Some(corrections) = Corrections::of(project, config, resources).await? else {
        return Err(Error::sql("a `logic` table keeps no retracted rows, as it can be made again")
            .with_help("look at those of its parents"));
    };
    if !corrections.past.compiler.traits().keeps_history && corrections.has_no_rows() {
        return Err(Error::sql("only an scd2 table or a timeline keeps retracted rows").with_help(
            "`pipetree query --after-run ID` shows what this table had before a correction, until `vacuum`",
        ));
    }
    let kept = Table::open_to_append(project.warehouse.table(&TableName::retracted())).await?;
    if kept.was_deleted() {
        return Err(Error::damage(format!("{} held the retracted rows, and has been deleted", kept.location))
            .with_help("put the folder back from a backup"));
    }
    typed::rows(&corrections, None).await
}

/// One key's, as `history` tells them. Each has the run that took it out.
pub async fn of_key(
    project: &Project,
    config: &TableConfig,
    key: &Key,
    resources: &Arc<Resources>,
) -> Result<Vec<RowChange>> {
    let Some(corrections) = Corrections::of(project, config, resources).await? else { return Ok(Vec::new()) };
    if corrections.all.is_empty() {
        return Ok(Vec::new());
    }
    let table = corrections.past.present.definition();
    let [from, own @ ..] = match &table.state.timeline {
        Some(names) => names.system_columns(),
        None => ["_valid_from", "_valid_to", "_is_deleted"].map(str::to_owned),
    };
    let mut columns = compiler_of(table).source_columns(table);
    columns.extend(own.iter().filter_map(|name| types::find(table.columns, name)).cloned());

    let found = Session::new(resources, 0).fetch(typed::rows(&corrections, Some(key)).await?, None).await?;
    let mut changes = Vec::new();
    for row in StoredRow::all(&found) {
        let mut values = row.values(&columns);
        values.retain(|name, value| name != "_is_deleted" || *value == true);
        let mut change = RowChange::between(ChangeKind::Retracted, None, Some(&values), &key.columns);
        change.execution_id = row.number(typed::RUN);
        change.time = row.time(&from).map(show_time).or_else(|| show_value(&row.cell(&from)?, 0));
        changes.push(change);
    }
    // The values decide among the events of one instant, so that the order never depends on the files.
    changes.sort_by_cached_key(|change| {
        (change.execution_id, change.time.clone(), serde_json::json!(change.columns).to_string())
    });
    Ok(changes)
}
