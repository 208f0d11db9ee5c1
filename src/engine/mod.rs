//! Runs a plan's SQL on DataFusion: staging, memory, and where the work happens. It knows nothing of strategies.
//!
//! Start at [`Evaluation`], which runs the steps of a load. An [`Executor`](executor::Executor) does the heavy part, in
//! this process or on a cluster.

pub mod cluster;
mod evaluation;
mod executor;
pub mod export;
mod file_changes;
mod fingerprints;
mod interpreter;
mod local;
mod memory;
mod offload;
mod operators;
mod pass_through;
mod patches;
mod query;
mod rules;
pub mod runtime;
mod scan;
mod scratch;
mod session;
mod stage;
mod verdict;
mod write;

pub use evaluation::{Evaluation, Refusal};
pub use file_changes::small_files_by_partition;
pub use fingerprints::{KeyGroups, KeyHasher, Known, Outlived, Sightings, has_repeats};
pub use memory::Resources;
pub use offload::offloaded;
pub use query::QueryPlan;
pub use scan::row_ids::RowIds;
pub use scan::stored::{Target, converted_rows, fit_columns, stored_rows, with_undecided_as_null};
pub use scan::turnover::Turnover;
pub use session::{Session, constants, no_rows};
pub use stage::{Stage, Staged, staged_batch, trimmed};
pub use verdict::Verdict;
pub use write::write_files;
