//! A table's head: a small file outside the table's folder that says how far the table has come.
//!
//! A Delta log that has lost its last commit looks whole, and so does a folder that was put back from a backup. The
//! head shows both. It is written after each commit, so it may be behind the log, and is never ahead of a sound one.

use serde::{Deserialize, Serialize};

use super::checksum;
use super::checksum::Checksum;
use super::segment::Checkpoint;
use crate::Result;
use crate::clock::Time;
use crate::store::{Location, Stored};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Head {
    /// The id in the table's Delta metadata.
    pub table_id: String,
    /// `None` from the time that a deleted table is loaded anew until its first commit.
    pub version: Option<u64>,
    /// These two never go back, not even when commits are lost.
    pub last_start: Option<Time>,
    pub last_surrogate: i64,
    pub checkpoint: Option<Checkpoint>,
}

impl Head {
    pub fn of(stored: &Stored) -> Self {
        Self {
            table_id: stored.id.clone(),
            version: Some(stored.version),
            last_start: stored.state.lasting.last_start,
            last_surrogate: stored.state.lasting.last_surrogate,
            checkpoint: stored.checkpoint.clone(),
        }
    }

    /// Whether the table was read from a checkpoint that is not the file that this head knows by that name.
    pub fn disowns_checkpoint_of(&self, stored: &Stored) -> bool {
        let (Some(known), Some(found)) = (&self.checkpoint, &stored.checkpoint) else { return false };
        self.table_id == stored.id && known.version == found.version && known.blake3 != found.blake3
    }

    /// A head that is damaged proves nothing, so it counts as absent. The next commit replaces it.
    pub async fn read(table: &Location) -> Result<Option<Self>> {
        let (folder, name) = table.head_file();
        let Some(bytes) = folder.read(&name).await? else { return Ok(None) };
        if checksum::check(&bytes) != Checksum::Matches {
            return Ok(None);
        }
        Ok(serde_json::from_slice(&bytes).ok())
    }

    pub async fn write(&self, table: &Location) -> Result<()> {
        let (folder, name) = table.head_file();
        folder.write(&name, checksum::sealed(self).into()).await
    }
}
