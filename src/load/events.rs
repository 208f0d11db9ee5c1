//! What a run tells its observer while it works.

use std::sync::Arc;

use crate::model::TableRun;

/// What a run is doing. Tables run side by side, so their events mix.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A table that has several dates waiting begins the next.
    Backfill {
        /// `schema.table`.
        table: &'a str,
        /// How many of them it has loaded.
        done: usize,
        /// How many they are.
        total: usize,
    },
    /// A table begins to read files of this many bytes in all.
    Reading {
        /// `schema.table`.
        table: &'a str,
        /// The size of the files.
        bytes: u64,
    },
    /// A table has read more.
    Read {
        /// `schema.table`.
        table: &'a str,
        /// The bytes since the last such event.
        bytes: u64,
    },
    /// A step of a table's plan goes to the engine.
    Step {
        /// `schema.table`.
        table: &'a str,
        /// The step's name.
        name: &'a str,
        /// The very text that the engine gets.
        sql: &'a str,
    },
    /// A table's checks have passed, and it writes its files.
    Writing {
        /// `schema.table`.
        table: &'a str,
    },
    /// A table is done, or one of its dates is. The dates of a redo are reported together, when it has committed.
    Finished(&'a TableRun),
    /// A table has had its last [`Finished`](Self::Finished) of this run.
    Ended {
        /// `schema.table`.
        table: &'a str,
    },
}

/// Is told each [`Event`], on any thread.
pub type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;
