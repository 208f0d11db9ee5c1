//! The fingerprints of a table in memory: which records have come before, and which stored rows are theirs.

mod keys;
mod known;
mod places;

pub use keys::{KeyGroups, KeyHasher, has_repeats};
pub use known::{Known, Outlived, Sightings};
