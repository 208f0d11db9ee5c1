//! Opens many earlier versions of one table, and lists its folder only once for that.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::log::segment::Listing;
use super::table::{Files, load};
use super::{DataFile, Stored, Table};
use crate::Result;

pub struct OldVersions {
    pub table: Table,
    /// Otherwise a column that has been renamed has its new name in each.
    keeps_names: bool,
    log: OnceCell<Listing>,
    files: OnceCell<HashSet<String>>,
}

impl OldVersions {
    pub fn of(table: Table) -> Self {
        Self { table, keeps_names: false, log: OnceCell::new(), files: OnceCell::new() }
    }

    /// For the SQL and the settings of that time, which have the names of that time.
    pub fn as_written(table: Table) -> Self {
        Self { keeps_names: true, ..Self::of(table) }
    }

    /// A version with all its files. `None` if some of them are gone.
    pub async fn whole(&self, version: u64) -> Result<Option<Arc<Stored>>> {
        let present = self.table.loaded()?;
        if version == present.version {
            return Ok(Some(present.clone()));
        }
        if version < present.state.lasting.oldest_version {
            return Ok(None);
        }
        let stored = self.load(version, Files::Listed).await?;
        // Another tool may have removed files without a word in the log.
        let list = || async { self.table.location.names().await.map(HashSet::from_iter) };
        let there = self.files.get_or_try_init(list).await?;
        let is_whole = stored.files.iter().flat_map(DataFile::paths).all(|path| there.contains(path));
        Ok(is_whole.then(|| Arc::new(stored)))
    }

    /// A version's columns and state, which outlive its files. `None` if `recover` has given up its commits.
    pub async fn without_files(&self, version: u64) -> Result<Option<Stored>> {
        if Some(version) < self.table.loaded()?.state.lasting.log_starts_at {
            return Ok(None);
        }
        self.load(version, Files::LeftOut).await.map(Some)
    }

    async fn load(&self, version: u64, files: Files) -> Result<Stored> {
        let location = &self.table.location;
        let log = self.log.get_or_try_init(|| Listing::of(location, None)).await?;
        let stored = load(location, log.checkpoint_for(version), version, files).await?;
        Ok(if self.keeps_names { stored } else { self.table.with_new_names(stored) })
    }
}
