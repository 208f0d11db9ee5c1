//! What the tables of one database share in a run.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::DatabaseSource;
use super::snapshot::{Snapshot, Wanted};
use crate::Result;
use crate::config::{Input, Settings, TableConfig, TableName};

/// The databases that a run reads. The default is for a command that is no run: it shares nothing, and makes no slot.
#[derive(Default, derive_more::Debug)]
#[debug("databases")]
pub struct Databases(HashMap<String, Arc<SharedSystem>>);

#[derive(Default)]
pub struct SharedSystem {
    pub has_several_readers: bool,
    /// The run may make and advance replication slots.
    pub may_change_slots: bool,
    /// The slots that it has made.
    pub new_slots: Mutex<Vec<String>>,
    wanted: Wanted,
    /// The tables that have not ended yet.
    waiting: Mutex<HashSet<TableName>>,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
}

impl SharedSystem {
    fn of(tables: &[&TableConfig], may_change_slots: bool) -> Self {
        let wanted = Wanted {
            horizon: tables.iter().any(|table| table.rules.incremental().is_some()),
            log_end: tables.iter().any(|table| table.rules.replication().is_some()),
        };
        let waiting = Mutex::new(tables.iter().map(|table| table.name.clone()).collect());
        Self { has_several_readers: tables.len() > 1, may_change_slots, wanted, waiting, ..Self::default() }
    }

    /// The first table that asks takes it.
    pub fn snapshot(&self, take: impl FnOnce(Wanted) -> Result<Snapshot>) -> Result<Arc<Snapshot>> {
        let mut held = self.snapshot.lock();
        if let Some(snapshot) = &*held {
            return Ok(snapshot.clone());
        }
        Ok(held.insert(Arc::new(take(self.wanted)?)).clone())
    }

    /// The next table that asks takes a new one.
    pub fn forget_snapshot(&self) {
        self.snapshot.lock().take();
    }
}

impl Databases {
    pub fn of_run(selected: &[Arc<TableConfig>], is_dry_run: bool) -> Self {
        let mut readers = HashMap::<_, Vec<_>>::new();
        for table in selected {
            if let Input::Source { system, .. } = &table.input {
                readers.entry(system.name.clone()).or_default().push(table.as_ref());
            }
        }
        Self(
            readers
                .into_iter()
                .map(|(name, tables)| (name, Arc::new(SharedSystem::of(&tables, !is_dry_run))))
                .collect(),
        )
    }

    /// `None` if the table does not read a database.
    pub fn source_of(&self, table: &TableConfig, home: &Path) -> Result<Option<DatabaseSource>> {
        let Input::Source { system, object } = &table.input else { return Ok(None) };
        let Settings::Database(database) = system.settings()? else { return Ok(None) };
        let shared = self.0.get(&system.name).cloned().unwrap_or_else(|| Arc::new(SharedSystem::of(&[table], false)));
        Ok(Some(DatabaseSource { shared, ..DatabaseSource::new(&system.name, database, object, home) }))
    }

    pub fn has_made_slot(&self, name: &str) -> bool {
        self.0.values().any(|system| system.new_slots.lock().iter().any(|own| own == name))
    }

    /// An open snapshot keeps the server from tidying up, so it ends with the last table that reads it.
    pub fn table_has_ended(&self, table: &TableName) {
        for system in self.0.values() {
            let mut waiting = system.waiting.lock();
            // A table that was stopped may still be taking the snapshot, which then ends with the run.
            if waiting.remove(table)
                && waiting.is_empty()
                && let Some(mut held) = system.snapshot.try_lock()
            {
                held.take();
            }
        }
    }
}
