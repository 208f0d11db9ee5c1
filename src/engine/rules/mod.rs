//! Rewrites of a planned step. Only `run_time` decides a value; the others change the cost and never the rows.

pub mod dedup;
pub mod fetch;
pub mod fold;
pub mod guarded;
pub mod run_time;
