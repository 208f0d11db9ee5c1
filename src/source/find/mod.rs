//! Finds the files of a delivery, and tells which of them a table has had.

pub mod archive;
pub mod copies;
pub mod cursor;
pub mod dates;
pub mod download;
pub mod file;
pub mod file_names;
pub mod listing;
pub mod loaded;
pub mod locate;
pub mod near_misses;
pub mod partitions;
pub mod pattern;
