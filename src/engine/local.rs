//! Does the heavy part of a load in this process.

use std::sync::Arc;

use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident};
use futures::future::BoxFuture;
use parking_lot::Mutex;

use super::executor::{Executor, Rewrite};
use super::scan::file_scan::FileScan;
use super::scan::places::{PLACE_COLUMNS, Places};
use super::scan::stored::FileChoice;
use super::scan::tee::tee;
use super::write::{Writers, writers_for};
use super::{Session, Target};
use crate::Result;
use crate::store::{DataFile, NewFiles};

#[derive(Default)]
pub struct LocalExecutor {
    /// The writers of the kept rows, whose last files are still open for the other rows.
    writers: Mutex<Option<Writers>>,
    expected_rows: usize,
}

impl LocalExecutor {
    fn take_writers(&mut self, session: &Session, files: &Arc<NewFiles>) -> Writers {
        self.writers.get_mut().take().unwrap_or_else(|| {
            Writers::new(files, writers_for(self.expected_rows, session.state().config().target_partitions()))
        })
    }
}

impl Executor for LocalExecutor {
    fn import<'a>(&'a self, _: &'a Session, source: LogicalPlan) -> BoxFuture<'a, Result<LogicalPlan>> {
        Box::pin(async move { Ok(source) })
    }

    fn target_rows(&self, target: &Target, chosen: FileChoice<'_>) -> Result<LogicalPlan> {
        target.rows_of(chosen, &FileScan::table)
    }

    fn numbered_rows(&self, target: &Target, chosen: FileChoice<'_>) -> Result<LogicalPlan> {
        target.rows_of(chosen, &FileScan::numbered_table)
    }

    fn locate<'a>(
        &'a self,
        session: &'a Session,
        rows: LogicalPlan,
        files: &'a [DataFile],
    ) -> BoxFuture<'a, Result<Places>> {
        Box::pin(async move {
            let places = LogicalPlanBuilder::from(rows).project(PLACE_COLUMNS.map(ident))?.build()?;
            let places = self.keep(session, "places", &places).await?;
            Places::collect(session.streams(&places).await?, files).await
        })
    }

    fn stage<'a>(
        &'a self,
        session: &'a Session,
        name: &'a str,
        rows: LogicalPlan,
    ) -> BoxFuture<'a, Result<LogicalPlan>> {
        Box::pin(async move { session.stage(&rows).await?.plan(name) })
    }

    fn expect_rows(&mut self, rows: usize) {
        self.expected_rows = rows;
    }

    fn write_kept<'a>(
        &'a mut self,
        rewrite: &'a Rewrite<'_>,
        files: &'a Arc<NewFiles>,
    ) -> BoxFuture<'a, Result<Option<LogicalPlan>>> {
        Box::pin(async move {
            let session = rewrite.session;
            let stored = self.target_rows(rewrite.target, FileChoice::Only(rewrite.touched))?;
            let mut writers = self.take_writers(session, files);
            let Some(replaced) = rewrite.replaced else {
                writers.write(session.streams(&rewrite.kept_of(stored).await?).await?).await?;
                *self.writers.get_mut() = Some(writers);
                return Ok(None);
            };

            // Both steps need every column of the touched files, so they run side by side on one scan.
            let ([for_kept, for_replaced], scanning) = tee(session.streams(&stored).await?)?;
            let kept_rows = session.streams(&rewrite.kept_of(for_kept).await?).await?;
            let replaced_rows =
                session.state().optimize(&session.plan_with("target", for_replaced, &replaced.sql).await?)?;
            let staging = async move { session.stage(&replaced_rows).await };
            let (_, staged, ()) = futures::try_join!(writers.write(kept_rows), staging, scanning)?;
            *self.writers.get_mut() = Some(writers);
            staged.plan(&replaced.name).map(Some)
        })
    }

    fn write_rest<'a>(
        &'a mut self,
        session: &'a Session,
        rows: LogicalPlan,
        files: &'a Arc<NewFiles>,
    ) -> BoxFuture<'a, Result<usize>> {
        Box::pin(async move {
            let mut writers = self.take_writers(session, files);
            let written = writers.write(session.streams(&rows).await?).await?;
            writers.finish().await?;
            Ok(written)
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {})
    }
}
