//! Runs a pipeline: order, selection, dates, redos, retries and the run log. It knows nothing of the terminal.
//!
//! Start at [`Load::apply`], which tells one load from top to bottom. A [`Job`](job::Job) finds the deliveries of one
//! table and loads each, and [`apply`] runs a job for each table.

mod backlog;
mod checks;
mod clocked;
mod date_requests;
mod early_skips;
mod environment;
pub mod erase;
mod execution;
mod extracts;
mod follow;
mod freshness;
pub mod import;
mod job;
mod left_out;
mod load;
pub mod log;
mod logic;
mod notes;
mod notify;
mod options;
mod origin_checks;
mod overlaps;
pub mod own_tables;
mod past;
mod planner;
mod project;
pub mod quarantine;
pub mod recover;
mod redo;
mod renames;
mod repeats;
pub mod replay;
pub mod restore;
mod retry;
mod rewind;
mod runner;
pub mod runs;
mod schedule;
mod shortened;
pub mod standing;
pub mod strays;
pub mod vacuum;

pub use environment::RunEnvironment;
pub use execution::Execution;
pub use load::{Load, Origin};
pub use logic::Named;
pub use options::{ApplyOptions, Event, Observer, PlanOptions, Plans, Run, TablePlan};
pub use past::{Past, PastRows};
pub use planner::plan;
pub use project::{DEFAULT_CONFIG, Project};
pub use retry::Retry;
pub use runner::apply;
