//! The tasks of a job, as an executor does them.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use object_store::ObjectStoreExt;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Bucketing, RowWriter};
use crate::engine::{Resources, runtime};
use crate::store::{Blueprint, Location, NewFiles};
use crate::{Error, ErrorKind, Result};

/// This file is in a staging folder for as long as its run wants work done.
pub(super) const OPEN: &str = "open";

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Work that executors do side by side. The job is what all its tasks have in common.
pub trait Job: Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &'static str;
    /// What one task is to do.
    type Share: Serialize + DeserializeOwned + Send;
    /// What the client gets back from one task.
    type Report: Serialize + DeserializeOwned + Send;

    /// It may run more than once for one share. Only the files that the report names count.
    fn run(self, share: Self::Share, task: &Task) -> BoxFuture<'_, Result<Self::Report>>;
}

/// A kind of job that an executor knows.
#[derive(Clone, Copy)]
pub struct JobKind {
    name: &'static str,
    run: EncodedRun,
}

/// It takes the job and the share, and gives the outcome, all encoded.
type EncodedRun = fn(Bytes, Bytes, Arc<Task>) -> BoxFuture<'static, Result<Vec<u8>>>;

impl JobKind {
    pub fn of<J: Job>() -> Self {
        Self { name: J::NAME, run: |job, share, task| Box::pin(run_encoded::<J>(job, share, task)) }
    }
}

/// A fault of the work is a part of the outcome, so that it reaches the client with its kind and its advice.
async fn run_encoded<J: Job>(job: Bytes, share: Bytes, task: Arc<Task>) -> Result<Vec<u8>> {
    let own = task.clone();
    let outcome = runtime::run(move || async move { decode::<J>(&job)?.run(decode(&share)?, &own).await }).await;
    if outcome.is_err() {
        task.discard_table_files().await;
    }
    encode(&outcome)
}

/// A job, or a part of one, as it is sent.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|cause| Error::internal(format!("a task cannot be encoded: {cause}")))
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|_| other_build())
}

/// So many values that have been encoded one after another.
pub(super) fn decode_several<T: DeserializeOwned>(bytes: &[u8], count: usize) -> Result<Vec<T>> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(bytes);
    (0..count).map(|_| T::deserialize(&mut decoder).map_err(|_| other_build())).collect()
}

fn other_build() -> Error {
    Error::new(ErrorKind::Cluster, "the client and an executor do not understand each other")
        .with_help("run the same build of pipetree on every machine")
}

/// Some tasks of a job, which one executor does in turn. It is all that the scheduler learns of them, and has no value of any row.
#[derive(Serialize, Deserialize)]
pub(super) struct Ticket {
    pub version: String,
    pub kind: String,
    pub staging: Location,
    /// The file there that has the job and the shares, and where they are in it.
    pub file: String,
    pub job: Range<u64>,
    pub shares: Vec<Range<u64>>,
    /// The job has too few tasks to keep the cores busy, so this one may use all of its executor's.
    pub is_alone: bool,
}

/// What a task has to work with.
pub struct Task {
    pub resources: Arc<Resources>,
    pub(super) staging: Location,
    table_files: Mutex<Vec<Arc<NewFiles>>>,
}

impl Task {
    /// A writer of rows for later tasks.
    pub fn row_writer(&self, schema: &arrow::datatypes::Schema, bucketing: Bucketing) -> Result<RowWriter> {
        RowWriter::new(&self.staging, schema, bucketing, &self.resources)
    }

    /// For the files that it adds to the table. They are removed unless its report is sent.
    pub(super) fn new_files(&self, blueprint: Blueprint) -> Arc<NewFiles> {
        let files = blueprint.for_one_attempt();
        self.table_files.lock().push(files.clone());
        files
    }

    async fn discard_table_files(&self) {
        let all = std::mem::take(&mut *self.table_files.lock());
        for files in all {
            files.discard().await;
        }
    }
}

/// Does the tasks of one executor.
#[derive(derive_more::Debug)]
#[debug("Worker")]
pub struct Worker {
    pub resources: Arc<Resources>,
    pub kinds: Vec<JobKind>,
}

impl Worker {
    /// Does the tasks of a ticket, and gives the name of the file in the staging folder that has their outcomes.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code, reason = "only an executor does tasks"))]
    pub async fn run(&self, ticket: &[u8]) -> Result<String> {
        let mut ticket: Ticket = decode(ticket)?;
        ticket.staging = ticket.staging.without_syncing();
        if !ticket.staging.exists(OPEN).await? {
            return Err(Error::new(
                ErrorKind::Cluster,
                format!("an executor does not find the folder {}", ticket.staging.address()),
            ));
        }

        let mut begun = Vec::new();
        let reported = self.run_and_report(&ticket, &mut begun).await;
        if let Ok(Some(name)) = reported {
            return Ok(name);
        }
        for task in begun {
            task.discard_table_files().await;
        }
        reported?;
        // The run has ended in the meantime, and has removed only what was there by then.
        super::workplace::remove_staging(&ticket.staging).await;
        Err(Error::interrupted())
    }

    /// `None` if the run has ended. Each task is put into `begun`, so that its files can be removed if no report arrives.
    async fn run_and_report(&self, ticket: &Ticket, begun: &mut Vec<Arc<Task>>) -> Result<Option<String>> {
        let kind = self.kinds.iter().find(|kind| kind.name == ticket.kind && ticket.version == VERSION);
        let kind = kind.ok_or_else(other_build)?;
        let staging = &ticket.staging;
        let path = staging.path_of(&ticket.file);
        let store = staging.store();
        let (job, shares) =
            futures::try_join!(store.get_range(&path, ticket.job.clone()), store.get_ranges(&path, &ticket.shares))?;

        let mut outcomes = Vec::new();
        for share in shares {
            if !begun.is_empty() && !staging.exists(OPEN).await? {
                return Ok(None);
            }
            tracing::info!("task: {}", ticket.kind);
            let resources = self.resources.for_task(if ticket.is_alone { self.resources.cores } else { 1 });
            let _stops_its_threads = resources.stop.clone().drop_guard();
            let task = Arc::new(Task { resources, staging: staging.clone(), table_files: Mutex::default() });
            begun.push(task.clone());
            outcomes.extend((kind.run)(job.clone(), share, task).await?);
        }
        let name = format!("{}.outcome", uuid::Uuid::new_v4().simple());
        staging.write(&name, outcomes.into()).await?;
        Ok(staging.exists(OPEN).await?.then_some(name))
    }
}
