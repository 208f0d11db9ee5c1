//! The fingerprints of a table in memory: which records have come before, and which stored rows are theirs.

mod keys;
mod known;

pub use keys::KeyHasher;
pub use known::{Known, Sightings};
