//! What a commit is, apart from all that an erasure may take out of it.
//!
//! Each commit has the digest of the one before it, so none can be changed without all later ones. A digest covers the
//! run's record, the schema, the state, and the name and the hash of each data file.

use futures::{StreamExt, TryStreamExt};
use serde_json::Value;

use super::commits::Commit;
use super::segment::{READS_AT_ONCE, commit_file};
use crate::store::Table;
use crate::{Error, Result};

/// The members that `purge` writes anew, each with the path of its object.
const ERASABLE: [(&str, &str); 5] = [
    ("/commitInfo", "pipetreeChecksum"),
    ("/commitInfo/pipetree/run", "notes"),
    ("/commitInfo/pipetree/run", "quoted"),
    ("/add", "stats"),
    ("/remove", "stats"),
];

pub fn of(commit: &[u8]) -> String {
    let mut hasher = blake3::Hasher::new();
    for line in commit.split(|&byte| byte == b'\n') {
        let Ok(mut action) = serde_json::from_slice::<Value>(line) else {
            hasher.update(line);
            continue;
        };
        for (path, member) in ERASABLE {
            if let Some(Value::Object(members)) = action.pointer_mut(path) {
                members.shift_remove(member);
            }
        }
        hasher.update(format!("{action}\n").as_bytes());
    }
    hasher.finalize().to_string()
}

impl Table {
    /// `None` if `recover` has given the commit up.
    pub(in crate::store) async fn digest_of(&self, version: u64) -> Result<Option<String>> {
        Ok(self.location.read(&commit_file(version)).await?.map(|bytes| of(&bytes)))
    }

    /// The digest of each of its `commits`. It fails if one is not what the next has recorded.
    pub async fn checked_digests(&self, commits: &[Commit]) -> Result<Vec<Option<String>>> {
        let reads = futures::stream::iter(0..commits.len() as u64).map(|version| self.digest_of(version));
        let digests: Vec<_> = reads.buffered(READS_AT_ONCE).try_collect().await?;
        for (pair, digest) in commits.windows(2).zip(&digests) {
            let recorded = pair[1].provenance.as_ref().and_then(|provenance| provenance.follows_digest.as_ref());
            if !pair[0].is_lost && recorded.is_some_and(|recorded| Some(recorded) != digest.as_ref()) {
                let name = commit_file(pair[0].version);
                return Err(Error::damage(format!(
                    "{}/{name} is not the commit that the next one was made after",
                    self.location
                ))
                .with_help("it has been changed; put it back from a backup"));
            }
        }
        Ok(digests)
    }
}
