//! Reads the files in `_delta_log`, and checks each before the Delta kernel sees it.
//!
//! The kernel takes an empty commit, or one that is cut at a line end, for a whole one. So the files that make up a
//! version are fetched and checked here, and the kernel replays copies of them in memory. That also keeps the table's
//! path away from the kernel, which decodes a percent sign in it twice.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use deltalake_core::logstore::{LogStore, StorageConfig, default_logstore};
use futures::{StreamExt, TryStreamExt};
use object_store::memory::InMemory;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use url::Url;

use super::commits::{Commit, parse_commit};
use crate::store::Location;
use crate::store::repair::damage;
use crate::{Error, ErrorKind, Result};

pub const LOG_FOLDER: &str = "_delta_log";
pub const LAST_CHECKPOINT: &str = "_delta_log/_last_checkpoint";
const CHECKPOINT_SUFFIX: &str = ".checkpoint.parquet";

/// How many commits are fetched at once.
pub const READS_AT_ONCE: usize = 16;

pub fn commit_file(version: u64) -> String {
    format!("{LOG_FOLDER}/{version:020}.json")
}

pub fn checkpoint_file(version: u64) -> String {
    format!("{LOG_FOLDER}/{version:020}{CHECKPOINT_SUFFIX}")
}

/// The version that a file in the log belongs to, and the rest of its name.
pub fn split_log_name(path: &str) -> Option<(u64, &str)> {
    let (digits, rest) = path.strip_prefix(LOG_FOLDER)?.strip_prefix('/')?.split_at_checked(20)?;
    Some((digits.parse().ok()?, rest))
}

/// The version of a checkpoint, if the path is that of one.
pub fn checkpoint_version(path: &str) -> Option<u64> {
    split_log_name(path).filter(|(_, rest)| *rest == CHECKPOINT_SUFFIX).map(|(version, _)| version)
}

/// A checkpoint file, known by its content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub version: u64,
    pub blake3: String,
}

/// What a listing of the log shows.
#[derive(Debug, Default)]
pub struct Listing {
    /// The highest version that a commit or a checkpoint has.
    pub latest: Option<u64>,
    pub checkpoints: BTreeSet<u64>,
}

impl Listing {
    /// Lists the log from a checkpoint on, if that is there. Otherwise it lists the whole log.
    pub async fn of(table: &Location, from_checkpoint: Option<u64>) -> Result<Self> {
        if let Some(version) = from_checkpoint {
            let recent = Self::from_version(table, version).await?;
            if !recent.checkpoints.is_empty() {
                return Ok(recent);
            }
        }
        Self::from_version(table, 0).await
    }

    async fn from_version(table: &Location, first: u64) -> Result<Self> {
        let mut listing = Self::default();
        let mut files = table.child(LOG_FOLDER).list_after(&format!("{first:020}"));
        while let Some((name, _)) = files.try_next().await? {
            let path = format!("{LOG_FOLDER}/{name}");
            if let Some((version, ".json" | CHECKPOINT_SUFFIX)) = split_log_name(&path) {
                listing.latest = listing.latest.max(Some(version));
            }
            listing.checkpoints.extend(checkpoint_version(&path));
        }
        Ok(listing)
    }

    /// The newest checkpoint from which this version can be reached.
    pub fn checkpoint_for(&self, version: u64) -> Option<u64> {
        self.checkpoints.range(..=version).next_back().copied()
    }
}

/// One commit and its bytes, or an error that names the file if it is missing or damaged.
pub async fn read_commit(table: &Location, version: u64) -> Result<(Commit, Bytes)> {
    let name = commit_file(version);
    let Some(bytes) = table.read(&name).await? else {
        return Err(damage::in_log(table, &name, "is missing"));
    };
    match parse_commit(version, &bytes) {
        Ok(commit) => Ok((commit, bytes)),
        Err(fault) => Err(damage::in_log(table, &name, fault)),
    }
}

/// Copies of a table's files, in the form in which the kernel reads them.
pub fn log_store_over(copies: Arc<dyn ObjectStore>) -> Result<Arc<dyn LogStore>> {
    let root = Url::parse("memory:///").map_err(|cause| Error::table(cause.to_string()))?;
    Ok(default_logstore(copies.clone(), copies, &root, &StorageConfig::default()))
}

/// The files that make up one version: at most one checkpoint, and each commit after it.
pub struct LogSegment {
    pub version: u64,
    pub checkpoint: Option<Checkpoint>,
    pub commits: Vec<Commit>,
    copies: Arc<InMemory>,
}

impl LogSegment {
    pub async fn read(table: &Location, checkpoint: Option<u64>, version: u64) -> Result<Self> {
        let mut segment = Self { version, checkpoint: None, commits: Vec::new(), copies: Arc::default() };
        if let Some(version) = checkpoint {
            let name = checkpoint_file(version);
            let Some(bytes) = table.read(&name).await? else {
                let fault = format!("{table}/{name} was removed while it was being read");
                return Err(Error::new(ErrorKind::Conflict, fault).with_help("run it again"));
            };
            segment.checkpoint = Some(Checkpoint { version, blake3: blake3::hash(&bytes).to_string() });
            segment.copies.put(&name.into(), bytes.into()).await?;
        }
        let first = checkpoint.map_or(0, |version| version + 1);
        let reads = futures::stream::iter(first..=version).map(|version| read_commit(table, version));
        let mut commits = reads.buffered(READS_AT_ONCE);
        while let Some((commit, bytes)) = commits.try_next().await? {
            segment.copies.put(&commit_file(commit.version).into(), bytes.into()).await?;
            segment.commits.push(commit);
        }
        Ok(segment)
    }

    /// The copies, as the log of a table that the kernel can open.
    pub fn log_store(&self) -> Result<Arc<dyn LogStore>> {
        log_store_over(self.copies.clone())
    }

    /// Has the kernel write the checkpoint of this version, and stores it in the table's log.
    pub async fn write_checkpoint(&self, table: &Location) -> Result<Checkpoint> {
        let failed = |cause| Error::table(format!("cannot write a checkpoint of {table}: {cause}"));
        let mut copy = deltalake_core::DeltaTable::new(self.log_store()?);
        copy.load_version(self.version).await.map_err(failed)?;
        deltalake_core::checkpoints::create_checkpoint(&copy, None).await.map_err(failed)?;

        let name = checkpoint_file(self.version);
        let bytes = self.copies.get(&name.as_str().into()).await?.bytes().await?;
        let checkpoint = Checkpoint { version: self.version, blake3: blake3::hash(&bytes).to_string() };
        table.write(&name, bytes.into()).await?;
        // Other readers start from this pointer.
        let pointer = self.copies.get(&LAST_CHECKPOINT.into()).await?.bytes().await?;
        table.write(LAST_CHECKPOINT, pointer.into()).await?;
        Ok(checkpoint)
    }
}
