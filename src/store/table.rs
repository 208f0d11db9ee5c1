//! Opens a version of a table.

use std::sync::Arc;

use deltalake_core::DeltaTableError;
use deltalake_core::kernel::Snapshot;
use deltalake_core::logstore::LogStore;
use futures::TryStreamExt;

use super::writer::meant_for_version;
use super::{Location, PARTITION_COLUMN, State, durable};
use crate::types::{self, Column};
use crate::{Error, ErrorKind, Result};

/// The one table feature that pipetree writes.
pub(super) const NO_ZONE_FEATURE: &str = "timestampNtz";

/// A Parquet file of a table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataFile {
    /// Relative to the table's folder.
    pub path: String,
    pub size: u64,
    pub rows: usize,
    /// Its partition, on an scd2 table.
    pub is_current: Option<bool>,
    /// Milliseconds since 1970.
    pub modified: i64,
    pub(super) stats: Option<Arc<str>>,
}

/// A table as of one commit.
#[derive(Debug, Clone)]
pub struct Stored {
    pub version: u64,
    pub columns: Vec<Column>,
    pub partitioned: bool,
    pub state: State,
    pub files: Vec<DataFile>,
    pub(super) id: String,
    pub(super) created: Option<i64>,
    pub(super) has_features: bool,
}

/// A table's folder, and what it holds if the table exists.
#[derive(Debug, Clone)]
pub struct Table {
    pub location: Location,
    pub stored: Option<Arc<Stored>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Files {
    Listed,
    LeftOut,
}

pub(super) fn commit_file(version: u64) -> String {
    format!("_delta_log/{version:020}.json")
}

impl Stored {
    pub fn rows(&self) -> usize {
        self.files.iter().map(|file| file.rows).sum()
    }
}

impl Table {
    /// Opens the latest version. Refuses a folder that holds what pipetree did not write.
    pub async fn open(location: Location) -> Result<Self> {
        Self::open_with(location, Files::Listed).await
    }

    /// The same without the list of files, which grows with each append. It is good for a commit that only adds.
    pub async fn open_to_append(location: Location) -> Result<Self> {
        Self::open_with(location, Files::LeftOut).await
    }

    async fn open_with(location: Location, files: Files) -> Result<Self> {
        let exists = location.exists(&commit_file(0)).await? || holds_a_log(&location).await?;
        let stored = if exists { Some(Arc::new(load(&location, None, files).await?)) } else { None };
        Ok(Self { location, stored })
    }

    /// The table as it was at an earlier version.
    pub async fn at(&self, version: u64) -> Result<Arc<Stored>> {
        match &self.stored {
            Some(stored) if stored.version == version => Ok(stored.clone()),
            _ => load(&self.location, Some(version), Files::Listed).await.map(Arc::new),
        }
    }

    /// The table, or an error that says to load it first.
    pub fn loaded(&self) -> Result<&Arc<Stored>> {
        let help = "load it with `pipetree apply`, or check --warehouse";
        self.stored
            .as_ref()
            .ok_or_else(|| Error::table(format!("there is no table at {} yet", self.location)).with_help(help))
    }

    pub fn state(&self) -> Option<&State> {
        self.stored.as_ref().map(|stored| &stored.state)
    }

    pub fn next_version(&self) -> u64 {
        self.stored.as_ref().map_or(0, |stored| stored.version + 1)
    }
}

fn foreign(location: &Location, what: &str) -> Error {
    Error::table(format!("{location} holds {what}, which pipetree did not write"))
        .with_help("move it away, or give this table another name or place; pipetree never overwrites others' data")
}

/// Without a log, a folder may hold only what a first load left when it crashed.
async fn holds_a_log(location: &Location) -> Result<bool> {
    let mut files = location.list();
    while let Some((name, _)) = files.try_next().await? {
        let is_ours = name.is_empty()
            || name.ends_with(durable::UNFINISHED)
            || name.starts_with("_meta/")
            || meant_for_version(&name).is_some();
        if !is_ours {
            let has_log = location.child("_delta_log").list().try_any(async |(name, _)| !name.starts_with('.')).await?;
            return if has_log { Ok(true) } else { Err(foreign(location, &format!("the file {name}"))) };
        }
    }
    Ok(false)
}

pub(super) fn unreadable(location: &Location, error: &DeltaTableError) -> Error {
    Error::within(error).filter(|own| own.kind() != ErrorKind::Data).unwrap_or_else(|| {
        Error::table(format!("the Delta log of {location} cannot be read: {error}"))
            .with_help("put the damaged or missing file in _delta_log back from a backup")
    })
}

async fn load(location: &Location, version: Option<u64>, files: Files) -> Result<Stored> {
    let log = location.log_store();
    let failed = |error| unreadable(location, &error);
    let snapshot = Snapshot::try_new(log.as_ref(), version).await.map_err(failed)?;
    let (metadata, protocol) = (serde_json::json!(snapshot.metadata()), serde_json::json!(snapshot.protocol()));
    let properties = snapshot.metadata().configuration().clone().into_iter().collect();
    let state = State::from_properties(properties).map_err(|error| error.at(location))?;
    let state = state.ok_or_else(|| foreign(location, "a Delta table"))?;
    check_protocol(&protocol).map_err(|error| error.at(location))?;

    let column = |field: &arrow::datatypes::FieldRef| {
        let kind = types::plain_type(field.data_type())
            .ok_or_else(|| foreign(location, &format!("the column {}", field.name())))?;
        Ok(Column { name: field.name().clone(), kind, undecided: state.undecided_columns.contains(field.name()) })
    };
    let files = if files == Files::Listed { list(&snapshot, log.as_ref()).await.map_err(failed)? } else { Vec::new() };
    Ok(Stored {
        version: snapshot.version(),
        columns: snapshot.arrow_schema().fields().iter().map(column).collect::<Result<_>>()?,
        partitioned: !snapshot.metadata().partition_columns().is_empty(),
        id: snapshot.metadata().id().to_owned(),
        created: metadata["createdTime"].as_i64(),
        has_features: protocol["minReaderVersion"].as_i64() > Some(1),
        state,
        files,
    })
}

/// The files, in the order in which they were written.
async fn list(snapshot: &Snapshot, log: &dyn LogStore) -> Result<Vec<DataFile>, DeltaTableError> {
    let mut files = Vec::new();
    let mut views = snapshot.file_views(log, None);
    while let Some(view) = views.try_next().await? {
        files.push(DataFile {
            path: view.path().into_owned(),
            size: view.size().unsigned_abs(),
            rows: view.num_records().unwrap_or(0),
            is_current: view.partition_values_map().get(PARTITION_COLUMN).map(|value| value.as_deref() == Some("true")),
            modified: view.modification_time(),
            stats: view.stats().map(Arc::from),
        });
    }
    files.sort_by_cached_key(|file| (meant_for_version(&file.path), file.path.clone()));
    Ok(files)
}

/// Another tool may have turned on a feature, such as deletion vectors, that changes what the files mean.
fn check_protocol(protocol: &serde_json::Value) -> Result<()> {
    let features = protocol["writerFeatures"].as_array().into_iter().flatten().filter_map(|feature| feature.as_str());
    let unknown: Vec<_> =
        features.filter(|name| ![NO_ZONE_FEATURE, "appendOnly", "invariants"].contains(name)).collect();
    if unknown.is_empty() && matches!(protocol["minWriterVersion"].as_i64(), Some(1 | 2 | 7)) {
        return Ok(());
    }
    Err(Error::table(format!("another tool has turned on Delta features that pipetree does not write: {protocol}"))
        .with_help("drop the features with that tool, and let only pipetree write to this table"))
}
