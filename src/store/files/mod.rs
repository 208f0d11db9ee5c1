//! A table's data files and deletion vectors.

pub mod blueprint;
pub mod data_file;
pub mod encode;
pub mod footer;
pub mod names;
pub mod stats;
pub mod vectors;
pub mod writer;
