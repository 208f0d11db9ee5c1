//! What corrects DataFusion, with one file for each fault.
//!
//! Those for users' queries run before the plan is optimized. `tests/integration/queries.rs` compares random queries with DuckDB.

pub mod bags;
pub mod calendar;
pub mod extremes;
pub mod frames;
pub mod growth;
pub mod join_removal;
pub mod limits;
pub mod membership;
pub mod micros;
pub mod orderings;
pub mod sums;
pub mod top_rows;
pub mod tuples;
pub mod using;
pub mod wildcards;
pub mod zones;
