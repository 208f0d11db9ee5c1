//! The plans behind the answers to an analyst's questions that are the same for all strategies.

pub mod changes;
pub mod explain;
pub mod lives;
pub mod retracted;
