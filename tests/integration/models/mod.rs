//! The rules written row by row, for the property tests to hold the SQL against.

pub mod checks;
pub mod events;
pub mod feed;
pub mod merge;
