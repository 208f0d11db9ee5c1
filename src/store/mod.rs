//! Delta tables: open a version, write files, commit. Knows nothing of strategies.
//!
//! All I/O goes through one `ObjectStore`, so fsync, dry runs, S3 and Azure are wrappers or replacements of it.

mod commit;
mod erasure_list;
mod files;
mod fingerprints;
mod held;
mod io;
mod labels;
mod log;
mod old_versions;
mod remembered;
mod renaming;
mod repair;
mod restore;
mod table;
mod transaction;

pub use commit::{Change, Committed};
pub use erasure_list::{ErasureList, Intent};
pub use files::blueprint::{Blueprint, Finished};
pub use files::data_file::DataFile;
pub use files::encode::writer_options;
pub use files::vectors::live_rows_of;
pub use files::writer::{NewFiles, Writer};
pub use fingerprints::{Fingerprint, FingerprintFile, FingerprintList, Secret, StoredFingerprints};
pub use io::bucket::{Depth, ListedKeys};
pub use io::location::Location;
pub use log::commits::{Action, Commit, MergedExtract, Provenance};
pub use log::ledger::{Ledger, LedgerEntry};
pub use old_versions::OldVersions;
pub use remembered::read_remembered;
pub use renaming::Move;
pub use repair::damage::{check_data_files, check_hashes_once};
pub use repair::purge::Purge;
pub use repair::recover::Recovery;
pub use repair::vacuum::Sweep;
pub use table::{Stored, Table};
pub use transaction::Transaction;
