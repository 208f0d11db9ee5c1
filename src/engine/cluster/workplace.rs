//! One load's work on a cluster, as the client sees it: a staging folder, and jobs that are run over it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::ballista::Scheduler;
use super::task::{Job, OPEN, Ticket, VERSION, decode_several, encode};
use crate::model::{Note, Split, thresholds};
use crate::store::{Location, NewFiles, Table};
use crate::{Error, ErrorKind, Result};

/// A bucket has the rows of about this many data files, so that it fits in a task's share of the memory.
const FILES_PER_BUCKET: usize = 8;

/// A job is handed out in several parts for each slot, so that no executor waits long for the last one.
const TICKETS_PER_SLOT: usize = 2;

/// Each task that shuffles writes to each bucket, so the pieces get small with more.
const MOST_BUCKETS: usize = 4096;

const OUTCOMES_AT_ONCE: usize = 16;

/// It must end with [`Workplace::close`].
pub struct Workplace {
    scheduler: Scheduler,
    pub(super) staging: Location,
    /// It holds the table's folder against `vacuum`.
    _claim: Arc<NewFiles>,
    stored_rows: usize,
    buckets: OnceLock<usize>,
    jobs: AtomicUsize,
    /// It is set once a plan has turned out not to survive the way to an executor.
    pub(super) has_kept_a_plan: OnceLock<()>,
    /// It is set for as long as executors may have written files for the table that they have not reported.
    pub(super) being_written: Mutex<Option<Arc<NewFiles>>>,
    closed: OnceCell<()>,
}

/// Into how many buckets so many rows are shuffled, on a cluster that runs `slots` tasks at once.
fn buckets_for(rows: usize, slots: usize) -> usize {
    let worthwhile = (rows / thresholds().parallel_rows).max(1);
    let needed = rows.div_ceil(FILES_PER_BUCKET * thresholds().file_rows).max(TICKETS_PER_SLOT * slots);
    needed.next_multiple_of(slots.max(1)).min(worthwhile).clamp(1, MOST_BUCKETS)
}

/// Deals the tasks of a job out among its tickets, neighbours together.
///
/// The client and the scheduler spend their time by the ticket. So the number of those stops growing once the cluster is busy.
fn in_tickets<T>(tasks: &[T], slots: usize) -> Vec<&[T]> {
    let tickets = tasks.len().min(TICKETS_PER_SLOT * slots.max(1));
    let start = |ticket: usize| (ticket * tasks.len()).div_ceil(tickets);
    (0..tickets).map(|ticket| &tasks[start(ticket)..start(ticket + 1)]).collect()
}

/// What this misses, `vacuum` finds.
pub(super) async fn remove_staging(staging: &Location) {
    // A task that is still running sees this first, and then clears up after itself.
    staging.remove(&[OPEN.to_owned()]).await.ok();
    staging.remove_all().await.ok();
    if let Some(parent) = staging.on_disk().as_deref().and_then(std::path::Path::parent) {
        std::fs::remove_dir(parent).ok();
    }
}

impl Workplace {
    /// `url` is the scheduler's.
    pub async fn open(url: &str, table: &Table) -> Result<Arc<Self>> {
        let scheduler = Scheduler::connect(url).await?;
        let claim = NewFiles::new(table, &[], Split::None);
        let staging = claim.staging_folder();
        if let Err(error) = staging.write(OPEN, VERSION.into()).await {
            remove_staging(&staging).await;
            return Err(error);
        }
        Ok(Arc::new(Self {
            scheduler,
            staging,
            _claim: claim,
            stored_rows: table.stored.as_ref().map_or(0, |stored| stored.rows()),
            buckets: OnceLock::new(),
            jobs: AtomicUsize::new(0),
            has_kept_a_plan: OnceLock::new(),
            being_written: Mutex::default(),
            closed: OnceCell::new(),
        }))
    }

    /// Into how many buckets this load shuffles rows. The first caller decides, by about how many rows are delivered.
    pub fn buckets(&self, delivered_rows: usize) -> usize {
        *self.buckets.get_or_init(|| buckets_for(delivered_rows + self.stored_rows, self.scheduler.slots))
    }

    /// Has a task done for each share, and gives their reports in that order, or else the first task's error.
    pub async fn run<J: Job>(&self, job: &J, shares: &[J::Share]) -> Result<Vec<J::Report>> {
        if shares.is_empty() {
            return Ok(Vec::new());
        }
        let file = format!("{}.job", self.jobs.fetch_add(1, Relaxed));
        let mut bytes = encode(job)?;
        let job_end = bytes.len() as u64;
        let mut places = Vec::new();
        for share in shares {
            let start = bytes.len() as u64;
            bytes.extend(encode(share)?);
            places.push(start..bytes.len() as u64);
        }
        self.staging.write(&file, bytes.into()).await?;

        let dealt = in_tickets(&places, self.scheduler.slots);
        tracing::debug!("cluster: {} task(s) of {}, on {} ticket(s)", shares.len(), J::NAME, dealt.len());
        let mut tickets = Vec::new();
        for places in &dealt {
            tickets.push(encode(&Ticket {
                version: VERSION.to_owned(),
                kind: J::NAME.to_owned(),
                staging: self.staging.clone(),
                file: file.clone(),
                job: 0..job_end,
                shares: places.to_vec(),
                is_alone: 2 * shares.len() <= self.scheduler.slots,
            })?);
        }

        let mut reads = Vec::new();
        for name in self.scheduler.run(&tickets).await? {
            reads.push(self.read_outcome(name));
        }
        let files: Vec<_> = futures::stream::iter(reads).buffered(OUTCOMES_AT_ONCE).try_collect().await?;
        let mut reports = Vec::new();
        for (file, places) in files.iter().zip(dealt) {
            for outcome in decode_several::<Result<J::Report>>(file, places.len())? {
                reports.push(outcome?);
            }
        }
        Ok(reports)
    }

    async fn read_outcome(&self, name: String) -> Result<bytes::Bytes> {
        self.staging.read(&name).await?.ok_or_else(|| {
            Error::new(ErrorKind::Cluster, format!("{}/{name}, which an executor has written, is gone", self.staging))
                .with_help("run it again, and keep `vacuum` from running beside it with a short --retain")
        })
    }

    /// What the run should say of where its work was done.
    pub fn note(&self) -> Option<Note> {
        let said =
            "cluster: the client has run some of the SQL itself, as it has a table or a function that executors lack";
        self.has_kept_a_plan.get().map(|()| said.to_owned().into())
    }

    /// As [`Workplace::close`], with the help of a cluster that has just done its work. What that leaves is removed all the same.
    pub async fn finish(&self) {
        super::clearing::remove_rows(self, self.scheduler.slots).await.ok();
        self.close().await;
    }

    /// Removes the staging folder, unless that has been done, and the files of a write that has not come to its end.
    pub async fn close(&self) {
        self.closed.get_or_init(|| remove_staging(&self.staging)).await;
        // This comes second, as a task that ends after the staging folder is gone removes its own files.
        let unfinished = self.being_written.lock().take();
        if let Some(files) = unfinished {
            files.discard_wherever_written().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{buckets_for, in_tickets};

    #[test]
    fn the_buckets_follow_the_rows_and_the_slots() {
        let on = |slots| [1000, 200_000, 10_000_000, 100_000_000, 2_000_000_000].map(|rows| buckets_for(rows, slots));
        assert_eq!(on(4), [1, 4, 8, 52, 1000]);
        assert_eq!(on(256), [1, 4, 200, 512, 1024]);
    }

    #[test]
    fn more_tasks_than_the_cluster_needs_tickets_share_them() {
        assert_eq!(in_tickets(&[1, 2, 3], 2), [[1], [2], [3]]);
        assert_eq!(in_tickets(&[1, 2, 3, 4, 5, 6], 2), [&[1, 2][..], &[3], &[4, 5], &[6]]);
        assert_eq!(in_tickets(&[1, 2, 3, 4, 5, 6], 1), [[1, 2, 3], [4, 5, 6]]);
    }
}
