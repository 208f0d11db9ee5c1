//! A fragment on its way to the executors, and the job that runs it into the staging folder.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::catalog::empty::EmptyTable;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::leaves::Leaf;
use crate::engine::Session;
use crate::engine::cluster::ballista::{decode_plan, encode_plan};
use crate::engine::cluster::rows::SharedTable;
use crate::engine::cluster::{Bucketing, Job, SharedRows, Task, WrittenRows};
use crate::engine::scan::file_scan::FileScan;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
enum Input {
    Shared {
        rows: Arc<SharedRows>,
        is_dealt: bool,
    },
    /// Its files are in each task's share.
    Stored,
}

/// What all tasks that run a plan have in common.
#[derive(Serialize, Deserialize)]
pub struct SentPlan {
    bytes: Vec<u8>,
    inputs: Vec<Input>,
    batch_rows: usize,
}

#[derive(Serialize, Deserialize)]
pub struct FragmentShare {
    task: usize,
    tasks: usize,
    /// The files to read of each stored input.
    stored: Vec<FileScan>,
}

impl SentPlan {
    pub fn new(plan: &LogicalPlan, tasks: usize, batch_rows: usize) -> Result<(Self, Vec<FragmentShare>)> {
        let (bytes, tables) = encode_plan(plan)?;
        let mut shares: Vec<_> = (0..tasks).map(|task| FragmentShare { task, tasks, stored: Vec::new() }).collect();
        let mut inputs = Vec::new();
        for table in &tables {
            match Leaf::of(table) {
                (Leaf::Shared(rows), is_dealt) => inputs.push(Input::Shared { rows, is_dealt }),
                (Leaf::Stored(scan), is_dealt) => {
                    inputs.push(Input::Stored);
                    let parts = if is_dealt { scan.in_parts(tasks) } else { vec![scan; tasks] };
                    for (share, part) in shares.iter_mut().zip(parts) {
                        share.stored.push(part);
                    }
                }
                _ => return Err(Error::internal("a plan for executors reads a table of the client's")),
            }
        }
        Ok((Self { bytes, inputs, batch_rows }, shares))
    }

    /// Begins to run it over one share, with the operators of a local run.
    pub async fn start(
        &self,
        share: &FragmentShare,
        task: &Task,
    ) -> Result<(SchemaRef, Vec<SendableRecordBatchStream>)> {
        let mut stored = share.stored.iter();
        let mut tables: Vec<Arc<dyn TableProvider>> = Vec::new();
        for input in &self.inputs {
            tables.push(match input {
                Input::Shared { rows, is_dealt: true } => Arc::new(SharedTable::share(rows, share.task, share.tasks)),
                Input::Shared { rows, is_dealt: false } => Arc::new(SharedTable::all(rows)),
                Input::Stored => match stored.next() {
                    Some(scan) if scan.files().next().is_none() => Arc::new(EmptyTable::new(scan.schema())),
                    Some(scan) => Arc::new(scan.clone()),
                    None => return Err(Error::internal("a task lacks its files")),
                },
            });
        }
        let rows_of = |table: &Arc<dyn TableProvider>| table.statistics()?.num_rows.get_value().copied();
        let mut session = Session::new(&task.resources, tables.iter().filter_map(rows_of).sum());
        session = session.with_batch_rows(self.batch_rows);
        let plan = decode_plan(&self.bytes, tables, &session)?;
        Ok((plan.schema().inner().clone(), session.streams_of_optimized(&plan).await?))
    }
}

impl FragmentShare {
    pub fn stored_rows(&self) -> usize {
        self.stored.iter().map(FileScan::rows_to_read).sum()
    }

    /// The paths of its files that have been held against their hashes.
    pub fn checked_files(&self) -> Vec<String> {
        let files = self.stored.iter().flat_map(FileScan::files);
        files.filter(|file| file.has_hash() && !file.awaits_check()).map(|file| file.path.clone()).collect()
    }
}

#[derive(Serialize, Deserialize)]
pub struct StageJob {
    pub plan: SentPlan,
}

impl Job for StageJob {
    const NAME: &'static str = "step";
    type Share = (FragmentShare, Bucketing);
    type Report = (WrittenRows, Vec<String>);

    fn run(self, (share, bucketing): Self::Share, task: &Task) -> BoxFuture<'_, Result<Self::Report>> {
        Box::pin(async move {
            let (schema, streams) = self.plan.start(&share, task).await?;
            let mut writer = task.row_writer(&schema, bucketing)?;
            let mut batches = futures::stream::select_all(streams);
            while let Some(batch) = batches.try_next().await? {
                writer.write(&batch).await?;
            }
            Ok((writer.finish().await?, share.checked_files()))
        })
    }
}
