//! Runs a plan's SQL on DataFusion: staging, memory, and where the work happens. It knows nothing of strategies.
//!
//! Start at [`Evaluation`], which runs the steps of a load. An [`Executor`](executor::Executor) does the heavy part, in
//! this process or on a cluster.

mod blame;
mod calendar;
#[cfg_attr(not(feature = "cluster"), path = "no_cluster.rs")]
pub mod cluster;
mod csv_output;
mod dedup;
mod downloaded;
mod execute;
mod executor;
pub mod export;
mod file_scan;
mod files;
mod fold;
mod footers;
mod join_removal;
mod local;
mod maps;
mod memory;
mod micros;
mod offload;
mod operators;
mod partners;
mod places;
mod query;
mod run_time;
pub mod runtime;
mod scan;
mod scratch;
mod session;
mod spill;
mod stage;
mod tee;
mod top_rows;
mod verdict;
mod wear;
mod wildcards;
mod workbook;
mod write;
mod zones;

pub use execute::{Evaluation, Refusal};
pub use files::{Target, fit_columns, rows_that_fit, stored_rows};
pub use memory::Resources;
pub use offload::offloaded;
pub use query::QueryPlan;
pub use session::{Session, constants, no_rows};
pub use stage::{Stage, Staged, trimmed};
pub use verdict::Verdict;
pub use write::{write_files, writers_for};
