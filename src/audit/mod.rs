//! Explains and checks what is stored: `history`, `diff`, `verify`, and the past in `query`.
//!
//! The table's strategy gives the plans for these. Where its rows keep no past, the answer comes from old versions.

mod diff;
mod history;
mod query;
mod records;
mod verify;

pub use diff::{RowChanges, diff};
pub use history::history;
pub use query::{Moment, query};
pub use records::Records;
pub use verify::{BrokenInvariant, Verified, invariants_script, verify};
