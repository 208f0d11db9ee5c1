//! What a run does with replication slots before its first table and after its last.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::RunContext;
use crate::Result;
use crate::clock::Time;
use crate::config::{Input, TableConfig, TableName};
use crate::dates::{Task, source_of, tracked};
use crate::model::Bookmark;
use crate::project::{PlannedTables, Project};
use crate::source::Slots;
use crate::store::Table;

/// Makes the slots that first copies need, so that the snapshot in which the run reads all tables is younger than each.
///
/// A table that meets a fault here meets it again in its turn.
pub async fn prepare(
    context: &RunContext,
    selected: &[Arc<TableConfig>],
    tables: &HashMap<TableName, Table>,
    start: Time,
) {
    for config in selected.iter().filter(|config| config.rules.replication().is_some()) {
        let requests = context.requests(&config.name);
        let source = source_of(&context.project, config, &PlannedTables::new());
        let (Some(table), Ok(source)) = (tables.get(&config.name), source) else { continue };
        let has_position = table.state().is_some_and(|state| matches!(state.bookmark, Some(Bookmark::Log(_))));
        if !has_position || requests.init || requests.full {
            let task = Task { config, table, source: source.as_ref(), requests: &requests, run_time: start };
            context.environment.unless_stopped(tracked::work(&context.project, &task)).await.ok();
        }
    }
}

/// Advances each slot of the selected tables to the slowest of all its tables, and gives a warning for each that stays behind.
///
/// A slot that this run has made in vain is dropped again, as it would hold the log back for ever.
pub async fn settle(project: &Project, selected: &[Arc<TableConfig>]) -> Vec<String> {
    // Two systems may give the same name, and may or may not be on one server.
    let mut readers = BTreeMap::<_, (BTreeMap<&str, Slots>, Vec<&TableName>)>::new();
    for config in &project.config.tables {
        if let (Some(replication), Input::Source { system, .. }) = (config.rules.replication(), &config.input)
            && let Ok(slots) = project.slots_of(system)
        {
            let (systems, tables) = readers.entry(slots.name(replication)).or_default();
            systems.insert(&system.name, slots);
            tables.push(&config.name);
        }
    }
    let mut warnings = Vec::new();
    readers.retain(|_, (_, tables)| selected.iter().any(|config| tables.contains(&&config.name)));
    for (name, (systems, tables)) in readers {
        for slots in systems.values() {
            if let Err(error) = settle_slot(project, slots, &name, &tables).await {
                warnings.push(format!(
                    "the slot {name} was not advanced, and holds the log back until a run does so: {}",
                    error.message()
                ));
            }
        }
    }
    warnings
}

async fn settle_slot(project: &Project, slots: &Slots, name: &str, tables: &[&TableName]) -> Result<()> {
    let mut positions = Vec::new();
    for table in tables {
        // Only what a table has committed counts, so each is opened anew.
        let bookmark = project.open(table).await?.state().and_then(|state| state.bookmark.clone());
        if let Some(Bookmark::Log(position)) = bookmark
            && position.slot == name
        {
            positions.push(position);
        }
    }
    if !positions.is_empty() {
        slots.advance(name.to_owned(), positions).await
    } else if project.databases.has_made_slot(name) {
        slots.drop_slot(name.to_owned()).await
    } else {
        Ok(())
    }
}
