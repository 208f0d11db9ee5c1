//! Runs a pipeline: order, selection, retries and notifications. It knows nothing of the terminal.
//!
//! [`apply`] runs a [`Job`](job::Job) for each table, which does the work that the table's dates call for.

pub mod clocked;
pub mod context;
pub mod frame;
mod freshness;
pub mod job;
mod notify;
mod options;
pub mod pending_redos;
pub mod runner;
mod schedule;
pub mod standing;
pub mod strays;

pub use options::{ApplyOptions, Run};
pub use runner::apply;
