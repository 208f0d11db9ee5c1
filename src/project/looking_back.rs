//! A project as it was after a past run, for a replay.

use std::sync::Arc;

use crate::config::TableName;
use crate::store::{OldVersions, Stored, Table};
use crate::{Error, Result};

/// The run after which a project shows its tables, and the tables that the run's queries could name.
#[derive(Debug)]
pub struct LookingBack {
    pub run: i64,
    pub parents: Vec<TableName>,
}

/// A version with all its files, or an error that says what has removed them.
pub async fn whole(table: &Table, version: u64, what: &str) -> Result<Arc<Stored>> {
    if let Some(stored) = OldVersions::as_written(table.clone()).whole(version).await? {
        return Ok(stored);
    }
    let state = &table.loaded()?.state;
    let help = match Some(version) < state.lasting.erased_at {
        true => "only runs after the last erasure can be replayed; `pipetree log --sql` still prints any run's SQL",
        false => {
            "a run can be replayed for as long as `vacuum --retain` says; `pipetree log --sql` still prints its SQL"
        }
    };
    Err(Error::table(format!("{} has removed {what}", state.remover_of(version))).with_help(help))
}

/// A table as if nothing had happened to it since a run.
pub async fn as_after_run(table: &Table, id: i64) -> Result<Table> {
    let Some(version) = table.ledger().await?.version_after_run(id) else {
        return Ok(Table::absent(table.location.clone()));
    };
    Ok(table.as_at(whole(table, version, &format!("its rows after run {id}")).await?))
}
