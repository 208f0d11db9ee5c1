//! Refuses to build on a table that is not what its name and its runs say it is.

use super::strays;
use crate::clock::{self, show_time};
use crate::config::{TableConfig, TableName};
use crate::dates::source_of;
use crate::model::Operation;
use crate::project::{PlannedTables, Project};
use crate::store::{Commit, Move, Table};
use crate::text::shell_word;
use crate::{Error, Result};

/// Before a load. With `init` the table starts anew, so that what it has been does not matter.
pub async fn check_can_load(project: &Project, config: &TableConfig, table: &Table, init: bool) -> Result<()> {
    check_not_moved(project, &config.name, table).await?;
    if table.stored.is_none()
        && let Some(Move { to, .. }) = Move::of(&table.location).await?
        && !(init && is_in_use_or_gone(project, &to).await?)
    {
        return Err(Error::config(format!("{} has been renamed to {to}", config.name)).with_help(
            "give it that name in the config; a new table of the old name needs that one in the config too, and --init",
        ));
    }
    if init {
        return Ok(());
    }
    if table.was_deleted() {
        return Err(Error::table(format!("{} held this table, and has been deleted", table.location))
            .with_help("put the folder back from a backup; or give up its history, and load it anew with --init"));
    }
    if table.stored.is_none()
        && let Ok(source) = source_of(project, config, &PlannedTables::new())
    {
        return strays::check_is_no_rename(project, config, &source.shown()).await;
    }
    check_can_change(project, &config.name, table).await
}

/// Otherwise the config is likely one from before the rename, and would load the erased keys again.
async fn is_in_use_or_gone(project: &Project, renamed: &str) -> Result<bool> {
    let Some(name) = TableName::parse(renamed) else { return Ok(true) };
    Ok(project.config.table(renamed).is_ok() || !Table::is_at(&project.warehouse.table(&name)).await?)
}

/// Before any commit that keeps the table's rows.
pub async fn check_can_change(project: &Project, name: &TableName, table: &Table) -> Result<()> {
    table.check_not_moving()?;
    table.check_not_edited().await?;
    let Some(start) = table.last_start().filter(|start| clock::is_far_ahead(*start)) else {
        return Ok(());
    };
    let ledger = table.ledger().await?;
    let mut starts = ledger.entries().iter().filter_map(|entry| entry.started_at());
    let way_on = match starts.rfind(|start| !clock::is_far_ahead(*start)) {
        Some(sound) => format!("undo that run: {}", project.restore_command(name, Some(sound))),
        None => "load the table anew with --init".to_owned(),
    };
    Err(Error::table(format!("its last run started at {}, more than a day ahead of the clock", show_time(start)))
        .with_help(format!("check this machine's clock; if it is right, {way_on}")))
}

/// The name under which a table's last run was made, if it has another now.
pub async fn former_name(name: &TableName, table: &Table) -> Result<Option<TableName>> {
    // The head is kept under the name, so a table that has its head has not moved.
    if table.has_head() || table.stored.is_none() {
        return Ok(None);
    }
    let commits = match table.commits().await {
        Err(error) if error.is_damage() => return Ok(None),
        commits => commits?,
    };
    let last = commits.iter().filter_map(Commit::run).rfind(|run| !run.is(Operation::Timeline));
    Ok(last.and_then(|run| TableName::parse(&run.table_fqn)).filter(|former| former != name))
}

/// Its list of erased keys and its runs are kept under the former name, and would be lost.
pub async fn check_not_moved(project: &Project, name: &TableName, table: &Table) -> Result<()> {
    table.check_not_moving()?;
    let Some(former) = former_name(name, table).await? else { return Ok(()) };
    let accept = format!("pipetree recover{} {} --accept", project.arguments(), shell_word(&name.to_string()));
    let fault = format!("{} holds the table {former}, whose folder has been moved or copied here", table.location);
    let help = format!("move it back; or, to go on under the new name with its erased keys, run `{accept}`");
    Err(Error::table(fault).with_help(help))
}
