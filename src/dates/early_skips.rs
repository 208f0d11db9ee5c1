//! The dates that a table has been told to skip before its first commit.
//!
//! A table remembers such dates in its properties. Until it exists, they are kept in `_meta/skips/`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::config::TableName;
use crate::model::DateMemory;
use crate::store::Location;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
struct SavedSkips {
    skipped: Vec<Time>,
    skipped_because_of: BTreeMap<Time, u64>,
    skipped_files: BTreeMap<Time, Vec<String>>,
}

fn place(warehouse: &Location, table: &TableName) -> (Location, String) {
    (warehouse.child("_meta/skips"), format!("{table}.json"))
}

pub async fn read(warehouse: &Location, table: &TableName) -> Result<DateMemory> {
    let (folder, name) = place(warehouse, table);
    let Some(bytes) = folder.read(&name).await? else { return Ok(DateMemory::default()) };
    let SavedSkips { skipped, skipped_because_of, skipped_files } =
        serde_json::from_slice(&bytes).map_err(|cause| {
            Error::table(format!("{folder}/{name} is damaged: {cause}"))
                .with_help("delete it, and give --skip-extract again")
        })?;
    Ok(DateMemory { skipped, skipped_because_of, skipped_files, ..DateMemory::default() })
}

pub async fn write(warehouse: &Location, table: &TableName, memory: &DateMemory) -> Result<()> {
    let (folder, name) = place(warehouse, table);
    let DateMemory { skipped, skipped_because_of, skipped_files, .. } = memory.clone();
    let saved = SavedSkips { skipped, skipped_because_of, skipped_files };
    folder.write(&name, serde_json::json!(saved).to_string().into()).await
}

pub async fn remove(warehouse: &Location, table: &TableName) -> Result<()> {
    let (folder, name) = place(warehouse, table);
    folder.remove(&[name]).await
}
