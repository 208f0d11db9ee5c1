//! The small types that go into and come out of a [`Pipeline`](crate::Pipeline)'s methods.

use chrono::{DateTime, Utc};

use crate::Result;
use crate::config::{TableConfig, TableName};

/// The options of [`Pipeline::query`](crate::Pipeline::query).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct QueryOptions {
    /// Show all tables as they were at this time.
    pub as_of: Option<DateTime<Utc>>,
    /// Show all tables as they were after this run.
    pub after_run: Option<i64>,
    /// The bytes that the query may use before it spills to disk. By default that is 60% of the machine's memory.
    pub memory_limit: Option<u64>,
    /// Read the tables that the warehouse lacks from this other one.
    pub defer: Option<String>,
}

/// The options of [`Pipeline::log`](crate::Pipeline::log).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LogOptions {
    /// Only the runs of these tables. By default it is all of them.
    pub tables: Vec<String>,
    /// How many runs to give. By default there is no limit.
    pub limit: Option<usize>,
    /// [Idle](crate::TableRun::is_idle) runs that follow each other count as one for the limit.
    pub folds_idle_runs: bool,
}

/// What the config says of a table's place in the pipeline.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct TableInfo {
    /// `schema.table`.
    pub table: String,
    /// Its strategy, as the config spells it.
    pub strategy: String,
    /// The tables that run before it.
    pub parents: Vec<String>,
    /// Its tags.
    pub tags: Vec<String>,
}

impl TableInfo {
    pub(super) fn of(config: &TableConfig) -> Self {
        Self {
            table: config.name.to_string(),
            strategy: config.rules.strategy.kind().name().to_owned(),
            parents: config.parents.iter().map(ToString::to_string).collect(),
            tags: config.tags.clone(),
        }
    }
}

/// How a command went for one table. One table's failure does not hide the others' outcomes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TableOutcome<T> {
    /// `schema.table`.
    pub table: String,
    /// Whether it is the run log, and so in no config.
    pub is_run_log: bool,
    /// What was found or done, or why that failed.
    pub outcome: Result<T>,
}

impl<T> TableOutcome<T> {
    pub(super) async fn of_each(names: &[TableName], work: impl AsyncFn(&TableName) -> Result<T>) -> Vec<Self> {
        let mut outcomes = Vec::new();
        for name in names {
            let outcome = work(name).await;
            outcomes.push(Self { table: name.to_string(), is_run_log: *name == TableName::run_log(), outcome });
        }
        outcomes
    }
}
