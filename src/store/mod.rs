//! Delta tables: open a version, write files, commit. Knows nothing of strategies.
//!
//! All I/O goes through one `ObjectStore`, so fsync, dry runs and S3 are wrappers or replacements of it.

#[cfg(feature = "cluster")]
mod adopt;
mod checksum;
mod commit;
mod damage;
mod data_file;
mod durable;
mod edits;
mod encode;
#[cfg(test)]
mod encode_tests;
mod erasure_list;
mod footer;
mod head;
mod held;
mod history;
mod labels;
mod ledger;
mod location;
mod log;
mod names;
mod old_versions;
mod overlay;
mod purge;
mod recover;
mod restore;
mod s3;
mod stats;
mod table;
mod vacuum;
mod vectors;
mod writer;

pub use commit::Change;
#[cfg(feature = "cluster")]
pub use damage::check_sizes;
pub use damage::{check_data_files, check_hashes_once};
pub use data_file::DataFile;
pub use encode::writer_options;
pub use erasure_list::{ErasureList, Intent};
pub use history::{Action, Commit, MergedExtract, Provenance};
pub use ledger::{Ledger, LedgerEntry};
pub use location::Location;
pub use old_versions::OldVersions;
pub use purge::Purge;
pub use recover::Recovery;
pub use s3::{Depth, ListedKeys};
pub use table::{Stored, Table};
pub use vacuum::Sweep;
pub use vectors::live_rows_of;
pub use writer::{NewFiles, Writer};
