//! Going back is an ordinary commit of an earlier version's files, schema and properties.

use std::collections::HashSet;

use super::{Action, Change, DataFile, Provenance, Table};
use crate::Result;

impl Table {
    /// The commit that brings `version` back. `None` if files of that version are gone.
    pub async fn restoring(&self, version: u64) -> Result<Option<Change>> {
        let present = self.loaded()?;
        if version < present.state.lasting.oldest_version {
            return Ok(None);
        }
        let past = self.replayed(version).await?;
        let only_in = |files: &[DataFile], others: &[DataFile]| {
            let others: HashSet<_> = others.iter().map(DataFile::identity).collect();
            files.iter().filter(|file| !others.contains(&file.identity())).cloned().collect::<Vec<_>>()
        };
        let provenance = Provenance { restored_version: Some(version), ..Provenance::new(Action::Restore) };
        let change = Change {
            state: past.state.clone().continuing(&present.state),
            add: only_in(&past.files, &present.files),
            remove: only_in(&present.files, &past.files),
            ..Change::of(&past, provenance)
        };
        Ok(self.has_files(&change.add).await?.then_some(change))
    }

    /// Another tool may have removed files without a word in the log.
    pub async fn has_files(&self, files: &[DataFile]) -> Result<bool> {
        if files.is_empty() {
            return Ok(true);
        }
        let there: HashSet<String> = self.location.names().await?.into_iter().collect();
        Ok(files.iter().flat_map(DataFile::paths).all(|path| there.contains(path)))
    }
}
