//! Has the executors of a cluster read an extract.
//!
//! A reader decides on the client, as in a local run, and hands each pass through the files to the [`Executors`]. Their tasks
//! run the same code over parts of the files, shuffle the rows by their key, and report what else they have found. So the
//! client reads only the start of the first file, or the footers.

mod gathered;
mod query;
mod ranges;
mod sent;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::runtime::Handle;

use self::gathered::Gathering;
use self::ranges::Division;
use super::find::file::Readable;
use super::find::pattern::unpacked_name;
use super::{Delivery, Expect, Extract, Reader, csv, json, parquet};
use crate::config::ChangeFormat;
use crate::engine::cluster::{Job, JobKind, Workplace};
use crate::model::thresholds;
use crate::source::pieces::block_bytes;
use crate::{Error, Result};

pub use gathered::{Gathered, RowsElsewhere};
pub use query::read_query;
pub use ranges::TextKind;
pub use sent::SentExtract;

/// What a row is taken to have in a file, to size the buckets before any is read.
const BYTES_PER_ROW: u64 = 100;

/// How many times its size a packed file, or a Parquet file, is taken to hold.
const PACKING: u64 = 4;

/// One task reads about as many bytes as this many chunks of CSV have, at most.
const MOST_CHUNKS_PER_TASK: usize = 128;

/// The jobs that read an extract.
pub fn job_kinds() -> Vec<JobKind> {
    vec![
        JobKind::of::<ranges::RangeJob>(),
        JobKind::of::<csv::CsvJob>(),
        JobKind::of::<json::JsonJob>(),
        JobKind::of::<parquet::ParquetJob>(),
        JobKind::of::<query::IntakeJob>(),
    ]
}

/// Reads a delivery on the cluster. If only the client can read it, it does, and the extract has a note that says why.
pub async fn read_on_cluster(delivery: &dyn Delivery, reader: Reader, workplace: Arc<Workplace>) -> Result<Extract> {
    let executors = Arc::new(Executors {
        workplace,
        runtime: Handle::current(),
        stop: reader.resources.stop.clone(),
        reason: OnceLock::new(),
        is_abandoned: AtomicBool::new(false),
        division: Mutex::default(),
        rows: Mutex::default(),
    });
    if let Some(reason) = reason_of_table(&reader.expect) {
        executors.decline(reason);
    }
    let reader = Reader { executors: Some(executors.clone()), ..reader };
    let mut extract = super::read(delivery, &reader).await;
    if executors.is_abandoned.load(Relaxed) {
        executors.rows.lock().take();
        extract = super::read(delivery, &reader).await;
    }
    let mut extract = extract?;
    if extract.elsewhere.is_none() {
        let reason = executors
            .reason
            .get()
            .copied()
            .unwrap_or("executors read only queries, and files of CSV, JSON and Parquet");
        extract.notes.push(format!("cluster: the client has read the extract itself, as {reason}").into());
    }
    Ok(extract)
}

fn reason_of_table(expect: &Expect) -> Option<&'static str> {
    if !expect.derived.is_empty() {
        Some("the columns that `derive` reads must not be staged")
    } else if expect.numbers_rows {
        Some("the table orders its rows by their place in it")
    } else if expect.changes == Some(ChangeFormat::Debezium) {
        Some("a Debezium event is read by what the others show")
    } else {
        None
    }
}

/// The executors that read one extract. Its methods block, so they are for a reader's own thread.
pub struct Executors {
    workplace: Arc<Workplace>,
    runtime: Handle,
    stop: tokio_util::sync::CancellationToken,
    /// It is set once the client is to read the extract itself, and says why.
    reason: OnceLock<&'static str>,
    /// That has turned out only after they had begun.
    is_abandoned: AtomicBool,
    /// How the text files are shared among tasks, once that is known.
    division: Mutex<Option<Division>>,
    /// The rows of their last pass.
    rows: Mutex<Option<gathered::Parts>>,
}

impl Reader {
    /// Those that are to read these files, if this process is not.
    pub(super) fn executors_for(&self, files: &[Readable]) -> Option<&Executors> {
        let executors = self.executors()?;
        if let Some(reason) = files.iter().find_map(Readable::reason_to_read_here) {
            executors.decline(reason);
            return None;
        }
        Some(executors)
    }

    pub(super) fn executors(&self) -> Option<&Executors> {
        self.executors.as_deref().filter(|executors| executors.reason.get().is_none())
    }
}

impl Executors {
    /// Leaves the extract to the client, before anything is read.
    pub(super) fn decline(&self, reason: &'static str) {
        self.reason.get_or_init(|| reason);
    }

    /// Has the client read the extract anew, whatever comes of this attempt.
    pub(super) fn abandon(&self, reason: &'static str) {
        self.decline(reason);
        self.is_abandoned.store(true, Relaxed);
    }

    fn wait_for<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.block_on(self.stop.run_until_cancelled(work)).unwrap_or_else(|| Err(Error::interrupted()))
    }

    /// The reports of a job whose tasks give none if they cannot reach their files.
    pub(super) fn run<R, J: Job<Report = Option<R>>>(&self, job: &J, shares: &[J::Share]) -> Result<Vec<R>> {
        let reports: Option<Vec<_>> = self.wait_for(self.workplace.run(job, shares))?.into_iter().collect();
        reports.ok_or_else(|| {
            self.abandon("an executor does not find the same files at its path");
            Error::internal("an extract is out of the executors' reach")
        })
    }

    fn buckets(&self, files: &[Readable]) -> usize {
        let is_packed = |file: &Readable| unpacked_name(&file.shown).is_some() || file.shown.ends_with(".parquet");
        let bytes: u64 = files.iter().map(|file| if is_packed(file) { PACKING * file.size } else { file.size }).sum();
        self.workplace.buckets(usize::try_from(bytes / BYTES_PER_ROW).unwrap_or(usize::MAX))
    }

    /// How many bytes of these files one task reads. A part of a file of this size can be hashed by itself.
    fn task_bytes(&self, files: &[Readable]) -> u64 {
        let share = files.iter().map(|file| file.size).sum::<u64>() / self.buckets(files) as u64;
        let most = MOST_CHUNKS_PER_TASK * thresholds().chunk_bytes;
        block_bytes(usize::try_from(share * 2 / 3).unwrap_or(most).clamp(thresholds().chunk_bytes, most))
    }

    /// Neighbouring pieces of work on these files, in lists of about one task's bytes.
    pub(super) fn in_shares<T>(&self, files: &[Readable], work: Vec<T>, bytes_of: impl Fn(&T) -> u64) -> Vec<Vec<T>> {
        let task_bytes = self.task_bytes(files);
        let mut shares: Vec<Vec<T>> = Vec::new();
        let mut bytes = 0;
        for one in work {
            match shares.last_mut() {
                Some(share) if bytes < task_bytes / 2 || bytes + bytes_of(&one) <= task_bytes => {
                    bytes += bytes_of(&one);
                    share.push(one);
                }
                _ => {
                    bytes = bytes_of(&one);
                    shares.push(vec![one]);
                }
            }
        }
        shares
    }

    pub(super) fn sent_extract(&self, reader: &Reader, files: &[Readable]) -> Result<SentExtract> {
        SentExtract::new(reader, files, self.buckets(files))
    }

    /// Begins to take in the reports of one pass.
    pub(super) fn gathering<'a>(&'a self, reader: &'a Reader, files: &'a [Readable]) -> Gathering<'a> {
        Gathering::new(self, reader, files)
    }
}
