//! Has the executors remove a load's staged rows. On a disk that takes time by the byte, which the client is to be spared.

use futures::TryStreamExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::rows::ROWS_SUFFIX;
use super::{Job, Task, Workplace};
use crate::Result;
use crate::model::thresholds;

/// A task is worth it for the bytes of so many chunks.
const CHUNKS_PER_TASK: u64 = 64;

#[derive(Serialize, Deserialize)]
pub struct ClearJob;

impl Job for ClearJob {
    const NAME: &'static str = "clear up";
    /// Files in the staging folder.
    type Share = Vec<String>;
    type Report = ();

    fn run(self, names: Vec<String>, task: &Task) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move { task.staging.remove(&names).await })
    }
}

/// The files that tasks need to run at all stay, and so do rows that are too few to be worth a task.
pub async fn remove_rows(workplace: &Workplace, slots: usize) -> Result<()> {
    if workplace.staging.on_disk().is_none() {
        return Ok(());
    }
    let chunk_bytes = thresholds().chunk_bytes as u64;
    let mut files: Vec<_> = workplace.staging.list().try_collect().await?;
    files.retain(|(name, _)| name.ends_with(ROWS_SUFFIX));
    // Taken in turns from this order, the tasks get about as many bytes each.
    files.sort_by_key(|(_, file)| file.size);
    let bytes: u64 = files.iter().map(|(_, file)| file.size).sum();
    let tasks = slots.min((bytes / (CHUNKS_PER_TASK * chunk_bytes)) as usize);
    let mut shares = Vec::new();
    for task in 0..tasks {
        shares.push(files.iter().skip(task).step_by(tasks).map(|(name, _)| name.clone()).collect());
    }
    workplace.run(&ClearJob, &shares).await.map(drop)
}
