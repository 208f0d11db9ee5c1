//! Writes one table's changes.
//!
//! Rows, schema, properties and provenance share one commit. After a crash the table has all of them or none.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::DataType;
use bytes::Bytes;
use deltalake_core::kernel::engine::arrow_conversion::TryIntoKernel;
use deltalake_core::kernel::{Action as LogAction, Add, Remove, StructType};
use serde_json::json;

use super::history::{Action, Provenance, parse_commit};
use super::table::{NO_ZONE_FEATURE, commit_file};
use super::{DataFile, PARTITION_COLUMN, State, Stored, Table};
use crate::types::{self, Column};
use crate::{Error, ErrorKind, Result, clock};

/// Opening a table reads a checkpoint and at most this many commits.
const CHECKPOINT_EVERY: u64 = 20;

/// The next version of a table.
#[derive(Debug, Clone)]
pub struct Change {
    pub columns: Vec<Column>,
    pub partitioned: bool,
    pub state: State,
    pub add: Vec<DataFile>,
    pub remove: Vec<DataFile>,
    pub provenance: Provenance,
}

impl Change {
    /// A commit that changes nothing yet.
    pub fn of(stored: &Stored, provenance: Provenance) -> Self {
        let Stored { columns, partitioned, state, .. } = stored;
        Self {
            columns: columns.clone(),
            partitioned: *partitioned,
            state: state.clone(),
            add: Vec::new(),
            remove: Vec::new(),
            provenance,
        }
    }
}

impl Table {
    /// Commits the version after the one that was opened, or nothing.
    ///
    /// After an error of kind [`ErrorKind::CommitUnknown`] the new files may be in use. After any other they are not.
    pub async fn commit(&mut self, change: Change) -> Result<u64> {
        let next = self.after(&change);
        let entry = self.log_entry(&change, &next)?;
        self.land(next.version, entry, &change.provenance.token).await?;
        let version = next.version;
        self.stored = Some(Arc::new(next));
        if version > 0 && version.is_multiple_of(CHECKPOINT_EVERY) {
            // The commit stands whatever happens here, and the next checkpoint makes up for a lost one.
            self.checkpoint(version).await.ok();
        }
        Ok(version)
    }

    fn after(&self, change: &Change) -> Stored {
        let before = self.stored.as_deref();
        let removed: HashSet<&str> = change.remove.iter().map(|file| file.path.as_str()).collect();
        let staying =
            before.iter().flat_map(|stored| &stored.files).filter(|file| !removed.contains(file.path.as_str()));
        let without_zone = |kind: &DataType| *kind == types::TIMESTAMP;
        Stored {
            version: self.next_version(),
            columns: change.columns.clone(),
            partitioned: change.partitioned,
            state: change.state.clone(),
            files: staying.chain(&change.add).cloned().collect(),
            id: before.map_or_else(|| uuid::Uuid::new_v4().to_string(), |stored| stored.id.clone()),
            created: before.map_or(Some(clock::now().timestamp_millis()), |stored| stored.created),
            has_features: before.is_some_and(|stored| stored.has_features)
                || change.columns.iter().any(|column| types::holds(&column.kind, &without_zone)),
        }
    }

    fn log_entry(&self, change: &Change, next: &Stored) -> Result<Bytes> {
        let (before, now) = (self.stored.as_deref(), clock::now().timestamp_millis());
        let action = change.provenance.action;
        let mut lines = vec![json!({"commitInfo": {
            "timestamp": now,
            "operation": action.delta_name(),
            "operationParameters": {},
            "engineInfo": concat!("pipetree/", env!("CARGO_PKG_VERSION")),
            "pipetree": change.provenance,
        }})];
        if before.is_none_or(|stored| stored.has_features != next.has_features) {
            let features = [NO_ZONE_FEATURE];
            lines.push(match next.has_features {
                true => json!({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}}),
                false => json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}),
            });
        }
        if before.is_none_or(|stored| (&stored.columns, &stored.state) != (&next.columns, &next.state)) {
            lines.push(metadata(next)?);
        }
        let data_change = action != Action::Vacuum;
        lines.extend(change.remove.iter().map(|file| json!(remove(file, data_change, now))));
        lines.extend(change.add.iter().map(|file| json!(add(file, data_change))));
        Ok(lines.iter().map(|line| line.to_string() + "\n").collect::<String>().into())
    }

    /// A write that fails may still have landed, and may even look like a lost race. Only the token tells.
    async fn land(&self, version: u64, entry: Bytes, token: &str) -> Result<()> {
        let name = commit_file(version);
        let (mut fault, mut seen_absent) = (Error::new(ErrorKind::Io, "the commit cannot be read back"), false);
        for pause in [0, 50, 200, 800].map(Duration::from_millis) {
            tokio::time::sleep(pause).await;
            // Writing the same bytes again is safe: at most one write of this name ever succeeds.
            match self.location.create(&name, entry.clone()).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) => fault = error,
            }
            let found = self.location.read(&name).await;
            seen_absent = matches!(found, Ok(None));
            if let Ok(Some(bytes)) = found {
                if parse_commit(version, &bytes).provenance.is_some_and(|landed| landed.token == token) {
                    return Ok(());
                }
                return Err(Error::new(ErrorKind::Conflict, format!("another run committed version {version} first"))
                    .with_help("run it again"));
            }
            // On a disk, a write that has returned is over. A request to a server may still be on its way.
            if seen_absent && self.location.on_disk().is_some() {
                return Err(fault);
            }
        }
        let state = if seen_absent { "has not landed so far" } else { "may or may not have landed" };
        Err(Error::new(
            ErrorKind::CommitUnknown,
            format!("the commit of version {version} {state}: {}", fault.message()),
        )
        .with_help("the table is wholly old or wholly new; `pipetree log` shows which once the store works again"))
    }

    async fn checkpoint(&self, version: u64) -> deltalake_core::DeltaResult<()> {
        let mut table = deltalake_core::DeltaTable::new(self.location.log_store());
        table.load_version(version).await?;
        deltalake_core::checkpoints::create_checkpoint(&table, None).await
    }
}

fn metadata(stored: &Stored) -> Result<serde_json::Value> {
    let schema: StructType = types::schema_of(&stored.columns).as_ref().try_into_kernel().map_err(|cause| {
        Error::schema(format!("Delta cannot store these columns: {cause}")).with_help("rename or exclude the column")
    })?;
    Ok(json!({"metaData": {
        "id": stored.id,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json!(schema).to_string(),
        "partitionColumns": stored.partitioned.then_some(PARTITION_COLUMN).as_slice(),
        "createdTime": stored.created,
        "configuration": stored.state.to_properties(),
    }}))
}

fn partition(file: &DataFile) -> HashMap<String, Option<String>> {
    file.is_current.map(|value| (PARTITION_COLUMN.to_owned(), Some(value.to_string()))).into_iter().collect()
}

fn add(file: &DataFile, data_change: bool) -> LogAction {
    LogAction::Add(Add {
        path: file.path.clone(),
        partition_values: partition(file),
        size: file.size.cast_signed(),
        modification_time: file.modified,
        data_change,
        stats: file.stats.as_deref().map(str::to_owned),
        ..Add::default()
    })
}

fn remove(file: &DataFile, data_change: bool, now: i64) -> LogAction {
    LogAction::Remove(Remove {
        path: file.path.clone(),
        data_change,
        deletion_timestamp: Some(now),
        extended_file_metadata: Some(true),
        partition_values: Some(partition(file)),
        size: Some(file.size.cast_signed()),
        ..Remove::default()
    })
}
