//! Runs a plan's steps on Apache Ballista.
//!
//! Executors can read only files. So the client puts the extract in a staging folder as Parquet, each staged step is a
//! `COPY` into that folder, and the new data files are `COPY`s into the table's. The client reads counts and footers,
//! and commits.

mod client;
mod remote;
mod serve;
mod stores;

pub use client::check_ready;
pub(super) use remote::connect;
pub use serve::{serve_executor, serve_scheduler};
