//! Compacts a table's small files, and removes the files that it no longer needs.

use std::sync::Arc;
use std::time::Duration;

use super::Retry;
use crate::Result;
use crate::engine::{Resources, Session, stored_rows, write_files};
use crate::store::{Action, Change, DataFile, FILE_ROWS, Location, NewFiles, Provenance, Split, Stored, Table};
use crate::timeline::{stamp, stored::Timeline};

const SMALL_BYTES: u64 = 16 << 20;

#[derive(Debug, Default)]
pub struct Tidied {
    /// How many small files were joined.
    pub compacted: usize,
    pub removed: Vec<String>,
    pub removed_bytes: u64,
}

pub async fn vacuum(
    location: &Location,
    retain: Duration,
    dry_run: bool,
    resources: &Arc<Resources>,
) -> Result<Tidied> {
    let compacted = Retry::run(|| async {
        let mut table = Table::open(location.clone()).await?;
        let small = table.stored.as_deref().map(small_files).unwrap_or_default();
        if !dry_run && !small.is_empty() {
            compact(&mut table, &small, resources).await?;
        }
        Ok(small.len())
    });
    let compacted = compacted.await?;
    let swept = Retry::run(|| async {
        let mut table = Table::open(location.clone()).await?;
        let sweep = table.sweep(retain).await?;
        if !dry_run {
            table.remove_swept(&sweep).await?;
        }
        Ok(sweep)
    });
    swept.await.map(|sweep| Tidied { compacted, removed: sweep.files, removed_bytes: sweep.bytes })
}

/// The small files of each partition that has more of them than compacting would leave.
fn small_files(stored: &Stored) -> Vec<DataFile> {
    let least = if stored.state.timeline.is_some() { 3 } else { 2 };
    let small_in = |partition| {
        let is_small =
            |file: &&DataFile| file.is_current == partition && file.rows < FILE_ROWS / 2 && file.size < SMALL_BYTES;
        Some(stored.files.iter().filter(is_small).cloned().collect::<Vec<_>>()).filter(|small| small.len() >= least)
    };
    [None, Some(true), Some(false)].into_iter().filter_map(small_in).flatten().collect()
}

async fn compact(table: &mut Table, small: &[DataFile], resources: &Arc<Resources>) -> Result<()> {
    let stored = table.loaded()?.clone();
    let split = match Timeline::of(&table.location, &stored) {
        Ok(timeline) => stamp::split(&timeline.layout, &timeline.ticks()?)?,
        Err(_) if stored.partitioned => Split::Current,
        Err(_) => Split::None,
    };
    let paths: std::collections::HashSet<_> = small.iter().map(|file| &file.path).collect();
    let rows = stored_rows(&table.location, &stored, |file| paths.contains(&file.path))?;
    let files = NewFiles::new(table, &stored.columns, split);
    let done = async {
        write_files(Session::new(resources, 0).streams(&rows).await?, 1, &files).await?;
        table
            .commit(Change {
                add: files.finished(),
                remove: small.to_vec(),
                ..Change::of(&stored, Provenance::new(Action::Vacuum, None))
            })
            .await
    };
    files.settle(done.await).await
}
