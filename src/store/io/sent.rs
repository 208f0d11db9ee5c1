//! A location as it is sent to another machine. That reaches it with credentials of its own.

use std::sync::Arc;

use object_store::local::LocalFileSystem;
use object_store::path::Path;
use serde::{Deserialize, Serialize};

use super::location::Location;
use crate::config::{BucketSettings, TableName};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
pub struct SentLocation {
    root: String,
    path: String,
    shown: String,
    settings: BucketSettings,
    in_warehouse: Option<Arc<(Location, TableName)>>,
}

impl From<Location> for SentLocation {
    fn from(location: Location) -> Self {
        let Location { root, path, shown, settings, in_warehouse, .. } = location;
        Self { root: root.into(), path: path.into(), shown, settings, in_warehouse }
    }
}

impl TryFrom<SentLocation> for Location {
    type Error = Error;

    fn try_from(sent: SentLocation) -> Result<Self> {
        let SentLocation { root, path, shown, settings, in_warehouse } = sent;
        let path = Path::parse(path).map_err(object_store::Error::from)?;
        Ok(Self { path, shown, in_warehouse, ..Self::parse_with(&root, std::path::Path::new(""), &settings)? })
    }
}

impl Location {
    /// The same folder, for files that are of no use after a crash and so need not reach the disk.
    pub fn without_syncing(self) -> Self {
        if self.is_local() { self.wrapped(|_| Arc::new(LocalFileSystem::new())) } else { self }
    }
}
