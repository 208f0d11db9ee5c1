//! Where the heavy part of a load happens: in this process, or on a cluster.
//!
//! The steps are planned in one [`Session`] either way. An executor runs the steps that are staged, and writes the new files.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;

use super::file_changes::FileChanges;
use super::{Session, Target};
use crate::Result;
use crate::store::NewFiles;

/// The methods box their futures by hand. `async_trait` gives each method lifetime bounds, under which the compiler
/// proves anew that every type inside a `LogicalPlan` is `Send`. That takes seconds for each method in each build.
pub type Boxed<'a, T> = BoxFuture<'a, Result<T>>;

pub trait Executor: Send + Sync {
    /// The rows of an input such as the extract, in a form that this executor can read.
    fn import<'a>(&'a self, session: &'a Session, name: &'a str, rows: LogicalPlan) -> Boxed<'a, LogicalPlan>;

    /// Whether it shares the session's memory, so that an index which is built here serves its joins.
    fn is_this_process(&self) -> bool;

    /// Runs an optimized plan, and gives one that reads its rows again.
    fn stage<'a>(&'a self, session: &'a Session, name: &'a str, rows: LogicalPlan) -> Boxed<'a, LogicalPlan>;

    /// A plan for the same rows that leaves none of the executor's work to the process that reads them.
    fn at_hand<'a>(&'a self, session: &'a Session, rows: LogicalPlan) -> Boxed<'a, LogicalPlan>;

    /// Writes the rows and the marks, and tells how many the added rows are.
    ///
    /// It checks the files that the commit takes out, since the rows of a damaged one would get a new hash.
    fn write<'a>(&'a self, session: &'a Session, writing: Writing<'a>, files: &'a Arc<NewFiles>) -> Boxed<'a, usize>;
}

/// The part of a plan's `result` that is in no file which stays.
pub struct Writing<'a> {
    pub target: &'a Target,
    pub changes: &'a FileChanges,
    /// The other rows of the files that are rewritten, and about how many they are.
    pub staying: LogicalPlan,
    pub staying_rows: usize,
    pub added: LogicalPlan,
    pub added_rows: usize,
}
