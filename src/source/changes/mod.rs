//! What the formats of `changes` need of a reader. Each gives rows that have the source's columns, and the event's own fields.

pub mod debezium;
pub mod delta;
pub mod dms;
mod log_position;
mod logical_types;
