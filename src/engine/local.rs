//! Does the heavy part of a load in this process.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;

use super::executor::{Boxed, Executor, RowsToWrite};
use super::scan::file_scan::FileScan;
use super::scan::row_ids::RowIds;
use super::write::{Writers, writers_for};
use super::{Session, Target};
use crate::Result;
use crate::store::NewFiles;

pub struct LocalExecutor;

impl Executor for LocalExecutor {
    fn import<'a>(&'a self, _: &'a Session, rows: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move { Ok(rows) })
    }

    fn stored_rows(&self, target: &Target, wanted: Option<&RowIds>) -> Result<LogicalPlan> {
        target.input_of(wanted, &FileScan::table)
    }

    fn picks_rows(&self) -> bool {
        true
    }

    fn files_per_task(&self) -> usize {
        usize::MAX
    }

    fn stage<'a>(&'a self, session: &'a Session, name: &'a str, rows: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move { session.stage(&rows).await?.plan(name) })
    }

    fn write<'a>(&'a self, session: &'a Session, rows: RowsToWrite, files: &'a Arc<NewFiles>) -> Boxed<'a, usize> {
        Box::pin(async move {
            let cores = session.state().config().target_partitions();
            let mut writers = Writers::new(files, writers_for(rows.estimate, cores));
            for staying in &rows.staying {
                writers.write(session.streams(staying).await?).await?;
            }
            let added = writers.write(session.streams(&rows.added).await?).await?;
            writers.finish().await?;
            Ok(added)
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {})
    }
}
