//! What the readers of all formats share: the columns that a table expects, their types, and rows that cannot be read.

pub mod bad_rows;
pub mod bytes;
pub mod endless;
pub mod exclusions;
pub mod expect;
pub mod foreign;
pub mod odd_values;
pub mod outlet;
pub mod row_hash;
pub mod sequence;
pub mod settle;
pub mod sieve;
pub mod spreadsheet;
pub mod sums;
pub mod tail;
pub mod typed;
