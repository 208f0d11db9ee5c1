//! What a caller gives to a run, and what it gets back.

use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::config::Selection;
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

/// The options of [`Pipeline::apply`](crate::Pipeline::apply). They are the flags of `pipetree apply`.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// The tables to run.
    pub selection: Selection,
    /// Load them as if they were empty, replacing their rows and schema.
    pub init: bool,
    /// Accept a new `business_key`, `sequence_by` or `valid_from`, and keep the rows.
    pub rekey: bool,
    /// Do all the work and write nothing to the warehouse.
    pub dry_run: bool,
    /// The run time, in place of the run's start.
    pub as_of: Option<DateTime<Utc>>,
    /// The guard's limit, for one table and one extract.
    pub max_missing_ratio: Option<f64>,
    /// Dates to pass over for good.
    pub skip_extracts: Vec<DateTime<Utc>>,
    /// Put the tables that have dates back to before this one, and merge from there.
    pub redo_from: Option<DateTime<Utc>>,
    /// In a redo, show a query its undated parents as they are now, and not as the runs that it replaces saw them.
    pub current_parents: bool,
    /// How many tables may run at once. 4 by default.
    pub max_workers: Option<usize>,
    /// The bytes that all tables together may use before they spill to disk. By default 60% of the machine's memory.
    pub memory_limit: Option<u64>,
    /// A Ballista scheduler, as `df://host:port`. Needs the cargo feature `cluster`.
    pub cluster: Option<String>,
    /// Cancel this to end the run early, with whole tables and a complete run log.
    pub stop: CancellationToken,
    /// Is told what the run is doing.
    pub observer: Option<Observer>,
}

/// What a run did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// The run's id. Where dated extracts make several runs, it is the first one's.
    pub execution_id: i64,
    /// Its rows of the run log.
    pub tables: Vec<TableRun>,
    /// What went wrong without failing a table, such as writing the run log.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Run {
    /// Whether every selected table succeeded.
    pub fn succeeded(&self) -> bool {
        !self.tables.iter().any(|table| table.status.is_failure())
    }
}

/// The options of [`Pipeline::plan`](crate::Pipeline::plan).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct PlanOptions {
    /// The tables to plan.
    pub selection: Selection,
    /// Plan for [`ApplyOptions::init`].
    pub init: bool,
    /// Plan for [`ApplyOptions::rekey`].
    pub rekey: bool,
    /// Plan for [`ApplyOptions::redo_from`].
    pub redo_from: Option<DateTime<Utc>>,
    /// Plan for [`ApplyOptions::current_parents`].
    pub current_parents: bool,
    /// The run time that a replay gets.
    pub as_of: Option<DateTime<Utc>>,
    /// Also give DataFusion's plans.
    pub explain: bool,
    /// Save each table's inputs, and a script that DuckDB runs on them, in this folder.
    pub replay: Option<PathBuf>,
}

/// One table's SQL.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TablePlan {
    /// `schema.table`.
    pub table: String,
    /// One line that says what the table is and where its rows come from.
    pub title: String,
    /// What a run does to a key, in plain sentences.
    pub brief: Vec<String>,
    /// The steps, as a script. The same config and schemas always give the same text.
    pub sql: String,
    /// What was found from the files instead of the config, and how their columns differ from the table's.
    pub remarks: Vec<String>,
    /// DataFusion's plans for the steps, if they were asked for.
    pub explanation: Option<String>,
}

/// The plans of a selection. One table's failure does not hide the others' plans.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Plans {
    /// Parents first.
    pub tables: Vec<TablePlan>,
    /// The tables that could not be planned, each with the reason.
    pub failures: Vec<(String, Error)>,
}
