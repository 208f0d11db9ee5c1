//! What refuses a load although its plan's guards would not: where its rows are from, and what the table has had before.

pub mod gaps;
pub mod origin_checks;
pub mod overlaps;
pub mod shortened;
