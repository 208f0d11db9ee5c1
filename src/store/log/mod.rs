//! A table's Delta log, and what is kept beside it to notice damage and to read it quickly.

pub mod checksum;
pub mod commits;
pub mod digest;
pub mod edits;
pub mod head;
pub mod ledger;
pub mod segment;
