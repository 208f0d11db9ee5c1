//! Where the heavy part of a load happens: in this process, or on a cluster.
//!
//! The steps are planned in one [`Session`] either way. An executor says what the inputs look like to it, runs the steps
//! that are staged, and writes the new files.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;

use super::scan::places::Places;
use super::scan::stored::FileChoice;
use super::session::Staging;
use super::{Session, Target};
use crate::Result;
use crate::compile::Step;
use crate::store::{DataFile, NewFiles};

/// The methods box their futures by hand. `async_trait` gives each method lifetime bounds, under which the compiler
/// proves anew that every type inside a `LogicalPlan` is `Send`. That takes seconds for each method in each build.
pub trait Executor: Send + Sync {
    /// The rows of an input such as the extract, in a form that this executor can read.
    fn import<'a>(&'a self, session: &'a Session, source: LogicalPlan) -> BoxFuture<'a, Result<LogicalPlan>>;

    /// The rows of some stored files, as the input `target`.
    fn target_rows(&self, target: &Target, chosen: FileChoice<'_>) -> Result<LogicalPlan>;

    /// The same, each with its place in the last columns.
    fn numbered_rows(&self, target: &Target, chosen: FileChoice<'_>) -> Result<LogicalPlan>;

    /// Where some of those numbered rows are. `files` are the target's.
    fn locate<'a>(
        &'a self,
        session: &'a Session,
        rows: LogicalPlan,
        files: &'a [DataFile],
    ) -> BoxFuture<'a, Result<Places>>;

    /// Runs an optimized plan, and gives one that reads its rows again.
    fn stage<'a>(
        &'a self,
        session: &'a Session,
        name: &'a str,
        rows: LogicalPlan,
    ) -> BoxFuture<'a, Result<LogicalPlan>>;

    /// Tells it about how many rows it is going to write.
    fn expect_rows(&mut self, _rows: usize) {}

    /// Writes the rows that stay in the touched files. It gives the staged rows of `rewrite.replaced`, if that is given.
    fn write_kept<'a>(
        &'a mut self,
        rewrite: &'a Rewrite<'_>,
        files: &'a Arc<NewFiles>,
    ) -> BoxFuture<'a, Result<Option<LogicalPlan>>>;

    /// Writes the other rows of the result, closes all files, and tells how many rows those were.
    fn write_rest<'a>(
        &'a mut self,
        session: &'a Session,
        rows: LogicalPlan,
        files: &'a Arc<NewFiles>,
    ) -> BoxFuture<'a, Result<usize>>;

    /// Removes what it has staged outside this process.
    fn close(&self) -> BoxFuture<'_, ()>;

    /// A plan for the same rows that is cheap to read again.
    fn keep<'a>(
        &'a self,
        session: &'a Session,
        name: &'a str,
        rows: &'a LogicalPlan,
    ) -> BoxFuture<'a, Result<LogicalPlan>> {
        Box::pin(async move {
            match session.staging_of(rows)? {
                Staging::Needless(rows) => Ok(rows),
                Staging::Needed(optimized) => self.stage(session, name, optimized).await,
            }
        })
    }
}

/// The stored files that a load rewrites, and the steps that divide their rows.
pub struct Rewrite<'a> {
    pub session: &'a Session,
    pub target: &'a Target,
    /// The numbers of the files, in ascending order. There is at least one.
    pub touched: &'a [usize],
    /// Without this step all rows stay, and are rewritten only because a column changes its type.
    pub kept: Option<&'a Step>,
    /// The step of the other rows, if it has waited to be staged.
    pub replaced: Option<&'a Step>,
}

impl Rewrite<'_> {
    /// Of some stored rows, those that stay.
    pub async fn kept_of(&self, stored: LogicalPlan) -> Result<LogicalPlan> {
        match self.kept {
            Some(step) => self.session.plan_with("target", stored, &step.sql).await,
            None => Ok(stored),
        }
    }
}
