//! Where the heavy part of a load happens: in this process, or on a cluster.
//!
//! The steps are planned in one [`Session`] either way. An executor says what the inputs look like to it, runs the steps
//! that are staged, and writes the new files.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;

use super::scan::row_ids::RowIds;
use super::{Session, Target};
use crate::Result;
use crate::store::NewFiles;

/// The methods box their futures by hand. `async_trait` gives each method lifetime bounds, under which the compiler
/// proves anew that every type inside a `LogicalPlan` is `Send`. That takes seconds for each method in each build.
pub type Boxed<'a, T> = BoxFuture<'a, Result<T>>;

pub trait Executor: Send + Sync {
    /// The rows of an input such as the extract, in a form that this executor can read.
    fn import<'a>(&'a self, session: &'a Session, rows: LogicalPlan) -> Boxed<'a, LogicalPlan>;

    /// The stored rows as the plan's input: all, or at least the `wanted` ones.
    fn stored_rows(&self, target: &Target, wanted: Option<&RowIds>) -> Result<LogicalPlan>;

    /// Whether it can read single rows of a file. If not, it reads the whole files that hold the wanted ones.
    fn picks_rows(&self) -> bool;

    /// How many stored files it rewrites in one go.
    fn files_per_task(&self) -> usize;

    /// Runs an optimized plan, and gives one that reads its rows again.
    fn stage<'a>(&'a self, session: &'a Session, name: &'a str, rows: LogicalPlan) -> Boxed<'a, LogicalPlan>;

    /// Writes the rows, and tells how many the added ones are.
    fn write<'a>(&'a self, session: &'a Session, rows: RowsToWrite, files: &'a Arc<NewFiles>) -> Boxed<'a, usize>;

    /// Removes what it has staged outside this process.
    fn close(&self) -> BoxFuture<'_, ()>;
}

/// The part of a plan's `result` that is in no file which stays.
pub struct RowsToWrite {
    /// The other rows of the files that are rewritten, with one plan for each task.
    pub staying: Vec<LogicalPlan>,
    pub added: LogicalPlan,
    /// About how many they are in all.
    pub estimate: usize,
}
