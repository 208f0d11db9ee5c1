//! Lets the next `apply` finish a redo that was killed.
//!
//! A redo commits nothing until all its dates have run, so one that is killed before that leaves no trace in its table.
//! So a `--redo-from` is written to `_meta/redos/` before any work begins.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ApplyOptions;
use crate::clock::Time;
use crate::config::{TableConfig, TableName};
use crate::dates::DateRequests;
use crate::model::{Status, TableRun};
use crate::store::{Location, Table};
use crate::{Error, ErrorKind, Result};

#[derive(Serialize, Deserialize)]
struct SavedRedo {
    /// The start of the table's last run when the redo was asked for. Any later load or restore has finished or overtaken it.
    last_start: Option<Time>,
    requests: DateRequests,
}

/// The tables of a run that have a file in `_meta/redos/`, with all that is asked of each.
#[derive(Default)]
pub struct PendingRedos(HashMap<TableName, DateRequests>);

fn folder(warehouse: &Location) -> Location {
    warehouse.child("_meta/redos")
}

fn file_of(table: &TableName) -> String {
    format!("{table}.json")
}

/// Whether the table has had a load or a restore since the run with this start. An erasure is neither.
async fn is_overtaken(table: &Table, last_start: Option<Time>) -> bool {
    if table.last_start() == last_start {
        return false;
    }
    // A table whose commits cannot be read fails in its own turn.
    let Ok(ledger) = table.ledger().await else { return false };
    ledger.entries().iter().any(|entry| entry.started_at() > last_start && (entry.is_load() || entry.undoes_loads()))
}

impl PendingRedos {
    /// Takes up the redos that earlier runs have left, and saves the one that this run asks for.
    pub async fn record(
        warehouse: &Location,
        selected: &[Arc<TableConfig>],
        tables: &HashMap<TableName, Table>,
        options: &ApplyOptions,
    ) -> Result<Self> {
        let folder = folder(warehouse);
        let mut pending = Self::default();
        let with_dates: Vec<_> = selected.iter().filter(|config| config.has_dates().unwrap_or(false)).collect();
        let saved = if with_dates.is_empty() { Vec::new() } else { folder.names().await? };
        for config in with_dates {
            let Some((table, state)) = tables.get(&config.name).and_then(|table| Some((table, table.state()?))) else {
                continue;
            };
            let name = file_of(&config.name);
            let mut requests = options.requests();
            let bytes = if saved.contains(&name) { folder.read(&name).await? } else { None };
            if let Some(bytes) = &bytes {
                let earlier: SavedRedo = serde_json::from_slice(bytes).map_err(|cause| {
                    Error::table(format!("{folder}/{name} is damaged: {cause}"))
                        .with_help("delete it, and run the redo that it stood for again with --redo-from")
                })?;
                if !options.init && !is_overtaken(table, earlier.last_start).await {
                    requests.add_earlier(earlier.requests);
                }
            }
            if options.redo_from.is_some() {
                let redo = SavedRedo { last_start: state.lasting.last_start, requests: requests.clone() };
                folder.write(&name, serde_json::json!(redo).to_string().into()).await?;
            }
            if options.redo_from.is_some() || bytes.is_some() {
                pending.0.insert(config.name.clone(), requests);
            }
        }
        Ok(pending)
    }

    pub fn of(&self, table: &TableName) -> Option<&DateRequests> {
        self.0.get(table)
    }

    /// Forgets the redos that are done or have been refused. One that was stopped from outside stays for the next run.
    pub async fn settle(&self, warehouse: &Location, records: &[TableRun]) -> Result<()> {
        use ErrorKind::{Cluster, CommitUnknown, Conflict, Interrupted, Io};
        let was_stopped =
            |record: &TableRun| record.has_failed_with(&[Interrupted, Io, Conflict, CommitUnknown, Cluster]);
        let any_was_stopped = records.iter().any(was_stopped);
        let mut over = Vec::new();
        for table in self.0.keys() {
            let last = records.iter().rfind(|record| record.table_fqn == table.to_string());
            if !last.is_some_and(|last| was_stopped(last) || (last.status == Status::UpstreamFailed && any_was_stopped))
            {
                over.push(file_of(table));
            }
        }
        folder(warehouse).remove(&over).await
    }
}
