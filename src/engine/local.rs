//! Does the heavy part of a load in this process.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::Session;
use super::executor::{Boxed, Executor, Writing};
use super::interpreter::is_empty;
use super::scan::downloaded::Downloaded;
use super::write::{Writers, writers_for};
use crate::Result;
use crate::store::{DataFile, NewFiles, check_data_files};

pub struct LocalExecutor;

impl Executor for LocalExecutor {
    fn import<'a>(&'a self, _: &'a Session, _: &'a str, rows: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move { Ok(rows) })
    }

    fn is_this_process(&self) -> bool {
        true
    }

    fn stage<'a>(&'a self, session: &'a Session, name: &'a str, rows: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move { session.stage(&rows).await?.plan(name) })
    }

    fn at_hand<'a>(&'a self, _: &'a Session, rows: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move { Ok(rows) })
    }

    fn write<'a>(&'a self, session: &'a Session, writing: Writing<'a>, files: &'a Arc<NewFiles>) -> Boxed<'a, usize> {
        Box::pin(async move {
            let location = &writing.target.location;
            let version = writing.target.version();
            let mut to_check = writing.changes.touched(writing.target.files());
            to_check.retain(DataFile::awaits_check);
            let Some(downloaded) = session.state().config().get_extension::<Downloaded>() else {
                let checking = check_data_files(location, version, to_check);
                let ((), written) = futures::try_join!(checking, write_unchecked(session, &writing, files))?;
                return Ok(written);
            };
            // Most of their bytes are here once the rows have been written.
            let written = write_unchecked(session, &writing, files).await?;
            downloaded.check(location, version, &to_check).await?;
            Ok(written)
        })
    }
}

async fn write_unchecked(session: &Session, writing: &Writing<'_>, files: &Arc<NewFiles>) -> Result<usize> {
    let Writing { target, changes, .. } = *writing;
    if !changes.marked.is_empty() {
        files.mark(target.version(), target.files(), &changes.marked).await?;
    }
    let cores = session.state().config().target_partitions();
    let mut writers = Writers::new(files, writers_for(writing.staying_rows + writing.added_rows, cores));
    if !is_empty(&writing.staying) {
        writers.write(session.streams(&writing.staying).await?).await?;
    }
    let added = writers.write(session.streams(&writing.added).await?).await?;
    writers.finish().await?;
    Ok(added)
}
