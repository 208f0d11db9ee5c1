//! Keeps what a run has downloaded of a table's files, since it reads them to compare and again to rewrite.
//!
//! A data file never changes, so what is kept cannot be stale. It counts as staged rows do, and is not kept past that.
//! It also spares a second download when the files are checked against their hashes.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::execution::memory_pool::MemoryReservation;
use futures::{StreamExt, TryStreamExt};
use object_store::GetOptions;
use object_store::path::Path;
use parking_lot::Mutex;

use crate::engine::Resources;
use crate::store::{DataFile, Location, check_data_files};
use crate::{Error, ErrorKind, Result};

const FILES_AT_ONCE: usize = 8;

/// Parts of one table's files.
#[derive(Debug)]
pub struct Downloaded {
    resources: Arc<Resources>,
    reservation: MemoryReservation,
    parts: Mutex<HashMap<(Path, Range<u64>), Bytes>>,
}

impl Downloaded {
    pub fn new(resources: &Arc<Resources>) -> Self {
        let reservation = resources.reservation("downloaded files");
        Self { resources: resources.clone(), reservation, parts: Mutex::default() }
    }

    pub(super) fn part(&self, file: &Path, range: &Range<u64>) -> Option<Bytes> {
        self.parts.lock().get(&(file.clone(), range.clone())).cloned()
    }

    /// Checks files of one version of a table against their hashes. It downloads only the parts that are not here.
    pub async fn check(&self, table: &Location, version: u64, files: &[DataFile]) -> Result<()> {
        let check = |file: DataFile| async move {
            let hash = self.hash_of(table, &file).await;
            if hash.as_ref().is_ok_and(|hash| file.was_written_with(hash)) {
                return Ok(());
            }
            let message = format!("{table}/{} was changed while it was downloaded", file.path);
            // This reads the file anew, and so tells what is wrong with it in the store.
            check_data_files(table, version, vec![file]).await?;
            hash?;
            Err(Error::new(ErrorKind::Io, message).with_help("run it again"))
        };
        futures::stream::iter(files.to_vec()).map(check).buffered(FILES_AT_ONCE).try_collect().await
    }

    async fn hash_of(&self, table: &Location, file: &DataFile) -> Result<blake3::Hash> {
        let path = table.path_of(&file.path);
        let mut kept = BTreeMap::new();
        for ((name, range), bytes) in self.parts.lock().iter() {
            if *name == path {
                kept.insert(range.start, bytes.clone());
            }
        }
        // An empty part at the end makes the rest of the file a gap like the others.
        kept.insert(file.size, Bytes::new());

        let mut hasher = blake3::Hasher::new();
        for (start, bytes) in kept {
            if hasher.count() < start {
                let gap = GetOptions::new().with_range(Some(hasher.count()..start));
                let mut pieces = table.store().get_opts(&path, gap).await?.into_stream();
                while let Some(piece) = pieces.try_next().await? {
                    hasher.update(&piece);
                }
            }
            if hasher.count() == start {
                hasher.update(&bytes);
            }
        }
        Ok(hasher.finalize())
    }

    pub(super) fn keep(&self, file: &Path, ranges: Vec<Range<u64>>, parts: &[Bytes]) {
        // Neighbouring parts come in one buffer, with the bytes between them.
        let start = ranges.iter().map(|part| part.start).min();
        let end = ranges.iter().map(|part| part.end).max();
        let span = start.zip(end).and_then(|(start, end)| usize::try_from(end - start).ok());
        if span.is_some_and(|bytes| self.resources.try_stage(&self.reservation, bytes)) {
            self.parts.lock().extend(ranges.into_iter().map(|range| (file.clone(), range)).zip(parts.iter().cloned()));
        }
    }
}
