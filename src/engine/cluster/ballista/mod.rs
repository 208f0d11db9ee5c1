//! Apache Ballista, which hands the tasks to the executors, and hands them out again when an executor is lost.
//!
//! This is all of the cluster that needs the cargo feature.

mod client;
mod executor;
mod key;
mod plan_codec;
mod scheduler;
mod task_node;

pub use client::{Scheduler, check_ready};
pub use executor::serve_executor;
pub use plan_codec::{decode_plan, encode_plan, survives_the_way};
pub use scheduler::serve_scheduler;

use crate::{Error, ErrorKind};

/// The header in which the scheduler tells how many tasks its executors run at once.
const SLOTS_HEADER: &str = "pipetree-slots";

/// A job's tickets are one message.
const MESSAGE_BYTES: usize = 64 << 20;

fn stopped(who: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Cluster, format!("the {who} stopped: {cause}"))
        .with_help("check that its address is this machine's and its port is free")
}
