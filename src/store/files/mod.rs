//! A table's data files and deletion vectors.

#[cfg(feature = "cluster")]
pub mod adopt;
mod constants;
pub mod data_file;
pub mod encode;
#[cfg(test)]
mod encode_tests;
pub mod footer;
pub mod names;
pub mod stats;
pub mod vectors;
pub mod writer;
