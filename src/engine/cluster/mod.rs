//! Has the heavy part of a load done by the executors of a cluster.
//!
//! The client opens a [`Workplace`], and gives it one [`Job`] after another. A job is cut into tasks, which Apache Ballista
//! hands to the executors, one or several on a ticket. Tasks keep nothing: they read files, and write their [rows](rows) to a staging folder beside the
//! table. So any executor can do any task, and can do it again. [`plans`] cuts the steps of a plan into such jobs.

#[cfg_attr(feature = "cluster", path = "ballista/mod.rs")]
#[cfg_attr(not(feature = "cluster"), path = "no_ballista.rs")]
mod ballista;
mod clearing;
mod executor;
mod plans;
mod rows;
mod table_files;
mod task;
mod workplace;

pub use ballista::{check_ready, serve_executor, serve_scheduler};
pub(super) use executor::ClusterExecutor;
pub use plans::run_query;
pub use rows::{Bucketing, RowWriter, SharedRows, WrittenRows};
pub use task::{Job, JobKind, Task, Worker, decode, encode};
pub use workplace::Workplace;

/// The jobs that run a plan. Those that read an extract are the business of `source`.
pub fn job_kinds() -> Vec<JobKind> {
    vec![
        JobKind::of::<plans::StageJob>(),
        JobKind::of::<table_files::WriteJob>(),
        JobKind::of::<table_files::MarkJob>(),
        JobKind::of::<clearing::ClearJob>(),
    ]
}
