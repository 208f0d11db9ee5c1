//! The fingerprints of a table's last extract, as files in `_fingerprints/`. No Delta reader looks into that folder.
//!
//! They are a cache. The commit of a load lists its files with their hashes, and they hold for as long as no later commit
//! changes a row. A file that is missing or damaged only means that the next load compares everything.
//!
//! A file has the table's secret, a count, that many places of earlier fingerprints which no longer hold, and then its own
//! fingerprints. All numbers are little-endian. So a load writes only what has changed.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::files::names::FINGERPRINT_FOLDER;
use super::{Action, Location, NewFiles, Table};
use crate::{Error, Result};

/// How many commits that change no row are looked past.
const TIDYING_COMMITS: u64 = 16;

/// Random, so that a source cannot make up a record with the fingerprint of another.
pub type Secret = [u8; 32];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint {
    /// The keyed hash of the record.
    pub record: [u8; 16],
    /// The hash of its business key, by which its stored row is found.
    pub key: u64,
}

/// What a commit says of the fingerprints that hold after it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FingerprintList {
    /// The hashes of the settings and of the plan that they were taken under.
    pub settings: String,
    pub plan: String,
    pub files: Vec<FingerprintFile>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FingerprintFile {
    name: String,
    blake3: String,
    fingerprints: usize,
}

/// What the files of a list have.
#[derive(Default)]
pub struct StoredFingerprints {
    pub secret: Secret,
    pub all: Vec<Fingerprint>,
    /// The places among those that no longer hold.
    pub dropped: Vec<u32>,
}

impl FingerprintList {
    /// Those that no longer hold count too.
    pub fn fingerprints(&self) -> usize {
        self.files.iter().map(|file| file.fingerprints).sum()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.name.as_str())
    }

    /// It fails unless each file is as it was written.
    pub async fn read(&self, table: &Location) -> Result<StoredFingerprints> {
        let mut stored = StoredFingerprints { all: Vec::with_capacity(self.fingerprints()), ..Default::default() };
        let reads: Vec<_> = self.files.iter().map(|file| file.read(table)).collect();
        let mut files = futures::stream::iter(reads).buffered(2);
        while let Some(bytes) = files.try_next().await? {
            stored.add(&bytes).ok_or_else(|| Error::internal("a file of fingerprints is malformed"))?;
        }
        Ok(stored)
    }

    /// Removes its files that the `next` list does not have. What this misses, `vacuum` finds.
    pub async fn remove_superseded(&self, table: &Location, next: Option<&Self>) {
        let is_kept = |name: &&str| next.is_some_and(|next| next.names().any(|kept| kept == *name));
        let superseded: Vec<_> = self.names().filter(|name| !is_kept(name)).map(str::to_owned).collect();
        table.remove(&superseded).await.ok();
    }
}

impl FingerprintFile {
    async fn read(&self, table: &Location) -> Result<Bytes> {
        let bytes = table.read(&self.name).await?.unwrap_or_default();
        let (bytes, hash) = tokio::task::spawn_blocking(move || (bytes.clone(), blake3::hash(&bytes))).await?;
        if hash.to_hex().as_str() != self.blake3 {
            return Err(Error::damage(format!("{table}/{} is missing or changed", self.name)));
        }
        Ok(bytes)
    }
}

impl StoredFingerprints {
    fn add(&mut self, file: &[u8]) -> Option<()> {
        let (secret, rest) = file.split_first_chunk()?;
        let (count, rest) = rest.split_first_chunk()?;
        let (dropped, own) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*count)).ok()? * 4)?;
        self.secret = *secret;
        self.dropped.extend(dropped.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        for bytes in own.as_chunks::<24>().0 {
            self.all.push(Fingerprint { record: *bytes.first_chunk()?, key: u64::from_le_bytes(*bytes.last_chunk()?) });
        }
        Some(())
    }
}

impl NewFiles {
    /// Writes one more file of fingerprints for the next version.
    pub async fn write_fingerprints(
        &self,
        secret: &Secret,
        dropped: &[u32],
        own: &[Fingerprint],
    ) -> Result<FingerprintFile> {
        let mut bytes = Vec::with_capacity(secret.len() + 8 + size_of_val(dropped) + size_of_val(own));
        bytes.extend(secret);
        bytes.extend((dropped.len() as u64).to_le_bytes());
        bytes.extend(dropped.iter().flat_map(|place| place.to_le_bytes()));
        for fingerprint in own {
            bytes.extend_from_slice(&fingerprint.record);
            bytes.extend_from_slice(&fingerprint.key.to_le_bytes());
        }
        let name = self.next_name_in(FINGERPRINT_FOLDER, ".hashes");
        let blake3 = blake3::hash(&bytes).to_string();
        self.location.write(&name, bytes.into()).await?;
        Ok(FingerprintFile { name, blake3, fingerprints: own.len() })
    }
}

impl Table {
    /// The fingerprints of the last load, unless a row has changed since.
    pub async fn fingerprint_list(&self) -> Result<Option<FingerprintList>> {
        let next = self.next_version();
        for version in (next.saturating_sub(TIDYING_COMMITS)..next).rev() {
            let Some(commit) = self.commits_at(vec![version]).await?.pop() else { break };
            let only_tidies = match commit.action() {
                Some(action) => action == Action::Vacuum && !commit.accepts(),
                None => !commit.is_edit && !commit.is_lost,
            };
            if !only_tidies {
                return Ok(commit.provenance.and_then(|provenance| provenance.fingerprints));
            }
        }
        Ok(None)
    }

    /// Removes all files of fingerprints, whichever version they are of.
    pub async fn remove_fingerprints(&self) -> Result<()> {
        let folder = self.location.child(FINGERPRINT_FOLDER);
        let mut names = folder.names().await?;
        names.retain(|name| !name.is_empty());
        folder.remove(&names).await
    }
}
