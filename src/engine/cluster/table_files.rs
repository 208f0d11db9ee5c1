//! The jobs that write a table's new data files and deletion vectors. The client gets only their descriptions.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::plans::{Distributor, FragmentShare, SentPlan, Spread, check_off};
use super::{Job, Task};
use crate::Result;
use crate::engine::executor::Writing;
use crate::engine::interpreter::is_empty;
use crate::engine::scan::row_ids::RowIds;
use crate::engine::write::{Writers, writers_for};
use crate::model::thresholds;
use crate::store::{Blueprint, DataFile, Finished, Location, NewFiles, check_data_files};

/// One task checks and marks at least this many stored files.
const LEAST_FILES_PER_TASK: usize = 8;

/// Has the files written, and tells how many the added rows are. The plans are optimized.
pub async fn write(distributor: Distributor<'_>, writing: Writing<'_>, files: &Arc<NewFiles>) -> Result<usize> {
    let (staying, staying_shares) = prepare(distributor, &writing.staying, writing.staying_rows).await?;
    let (added, added_shares) = prepare(distributor, &writing.added, writing.added_rows).await?;
    let tasks = staying_shares.len().max(added_shares.len());
    let (mut staying_shares, mut added_shares) = (staying_shares.into_iter(), added_shares.into_iter());
    let shares: Vec<_> = (0..tasks).map(|_| (staying_shares.next(), added_shares.next())).collect();
    let job = WriteJob { blueprint: files.blueprint(), staying, added };

    let workplace = distributor.workplace;
    *workplace.being_written.lock() = Some(files.clone());
    let mut added_rows = 0;
    for report in workplace.run(&job, &shares).await? {
        files.take_in(report.finished);
        check_off(&writing.staying, &report.checked)?;
        added_rows += report.added_rows;
    }
    mark_and_check(distributor, &writing, files).await?;
    *workplace.being_written.lock() = None;
    Ok(added_rows)
}

/// Each task leaves a file that is not full, so each gets the rows of at least one.
async fn prepare(
    distributor: Distributor<'_>,
    rows: &LogicalPlan,
    estimate: usize,
) -> Result<(Option<SentPlan>, Vec<FragmentShare>)> {
    if is_empty(rows) {
        return Ok((None, Vec::new()));
    }
    let fragment = distributor.fragment_of(rows.clone()).await?;
    let most = if fragment.spread == Spread::Whole { 1 } else { distributor.buckets };
    let (plan, shares) =
        distributor.prepare(&fragment.plan, (estimate / thresholds().file_rows).clamp(1, most)).await?;
    Ok((Some(plan), shares))
}

async fn mark_and_check(distributor: Distributor<'_>, writing: &Writing<'_>, files: &NewFiles) -> Result<()> {
    let Writing { target, changes, .. } = *writing;
    let stored = target.files();
    let mut numbers: Vec<_> = changes.marked.keys().copied().collect();
    numbers.extend(changes.rewritten.iter().filter(|&&number| stored[number].awaits_check()));

    let mut shares = Vec::new();
    for numbers in numbers.chunks(numbers.len().div_ceil(distributor.buckets).max(LEAST_FILES_PER_TASK)) {
        let marks =
            numbers.iter().enumerate().filter_map(|(at, number)| Some((at, changes.marked.get(number)?.clone())));
        let own: Vec<_> = numbers.iter().map(|&number| stored[number].clone()).collect();
        shares.push((own, RowIds::from(marks.collect::<BTreeMap<_, _>>())));
    }
    let job = MarkJob { blueprint: files.blueprint(), location: target.location.clone(), version: target.version() };
    for finished in distributor.workplace.run(&job, &shares).await? {
        files.take_in(finished);
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
pub struct WriteJob {
    blueprint: Blueprint,
    staying: Option<SentPlan>,
    added: Option<SentPlan>,
}

#[derive(Serialize, Deserialize)]
pub struct WriteReport {
    finished: Finished,
    added_rows: usize,
    checked: Vec<String>,
}

impl Job for WriteJob {
    const NAME: &'static str = "write";
    /// Its share of the rows that stay, and of those that are added.
    type Share = (Option<FragmentShare>, Option<FragmentShare>);
    type Report = WriteReport;

    fn run(self, (staying, added): Self::Share, task: &Task) -> BoxFuture<'_, Result<WriteReport>> {
        Box::pin(async move {
            let files = task.new_files(self.blueprint);
            let rows = staying.iter().chain(&added).map(FragmentShare::stored_rows).sum();
            let mut writers = Writers::new(&files, writers_for(rows, task.resources.cores));
            let mut checked = Vec::new();
            if let Some((plan, share)) = self.staying.zip(staying) {
                writers.write(plan.start(&share, task).await?.1).await?;
                checked = share.checked_files();
            }
            let mut added_rows = 0;
            if let Some((plan, share)) = self.added.zip(added) {
                added_rows = writers.write(plan.start(&share, task).await?.1).await?;
            }
            writers.finish().await?;
            Ok(WriteReport { finished: files.hand_over(), added_rows, checked })
        })
    }
}

/// Marks rows of stored files, and holds files that a commit takes out against their hashes.
#[derive(Serialize, Deserialize)]
pub struct MarkJob {
    blueprint: Blueprint,
    location: Location,
    version: u64,
}

impl Job for MarkJob {
    const NAME: &'static str = "mark";
    /// Some files, and the rows to mark in them by their places in that list.
    type Share = (Vec<DataFile>, RowIds);
    type Report = Finished;

    fn run(self, (stored, leaving): Self::Share, task: &Task) -> BoxFuture<'_, Result<Finished>> {
        Box::pin(async move {
            let unchecked = stored.iter().filter(|file| file.awaits_check()).cloned().collect();
            check_data_files(&self.location, self.version, unchecked).await?;
            let files = task.new_files(self.blueprint);
            if !leaving.is_empty() {
                files.mark(self.version, &stored, &leaving.into()).await?;
            }
            Ok(files.hand_over())
        })
    }
}
