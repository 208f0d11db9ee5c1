//! Saves a run with its inputs, so that stock DuckDB can run it to the same table.
//!
//! For a past run the SQL is the stored text. The load is compiled again from its recorded settings only to get the inputs.

mod logic;
mod released;
mod save;
mod script;

use std::path::{Path, PathBuf};

use super::past_load::PastLoad;
use crate::engine::Resources;
use crate::model::TableRun;
use crate::project::{Project, runs};
use crate::text::{did_you_mean, same_name};
use crate::{Error, ErrorKind, Result};

pub use script::{Script, inputs};

/// The errors with which a plan's own checks refuse a run.
const REFUSALS: [ErrorKind; 4] = [ErrorKind::SnapshotGuard, ErrorKind::ChangeGuard, ErrorKind::Check, ErrorKind::Data];

/// The options of [`Pipeline::replay`](crate::Pipeline::replay).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// Only these tables. By default it is all that the run loaded.
    pub tables: Vec<String>,
    /// A file, folder or glob with a copy of the extract, if that is no longer at its recorded path.
    pub source: Option<String>,
}

/// One table's saved replay.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Replayed {
    /// The folder that has `replay.sql` and its inputs.
    pub folder: PathBuf,
    /// What a reader of the replay should know.
    pub notes: Vec<String>,
}

/// The rows of the run log in which this run merged an extract, or was refused by a check of its plan.
pub async fn loads_of(project: &Project, id: i64, options: &ReplayOptions) -> Result<Vec<TableRun>> {
    let mut loads = runs::runs_that_include(project, id, &Resources::standard()?).await?;
    loads.retain(|run| {
        let was_refused = REFUSALS.iter().any(|kind| run.error_type.as_deref() == Some(kind.name()));
        let has_run = run.sql_sha256.is_some() && (run.table_version.is_some() || was_refused);
        run.execution_id == id && has_run && run.is_load()
    });
    if loads.is_empty() {
        let help = "it was a restore or an erasure, found no new extract, or failed before its checks; `pipetree log` says which";
        return Err(Error::config(format!("run {id} merged no extract")).with_help(help));
    }
    let is_named = |run: &TableRun, name: &str| {
        same_name(&run.table_fqn, name) || run.table_fqn.split_once('.').is_some_and(|(_, bare)| same_name(bare, name))
    };
    if let Some(name) = options.tables.iter().find(|name| !loads.iter().any(|run| is_named(run, name))) {
        return Err(Error::config(format!("run {id} merged no extract into `{name}`"))
            .with_help(did_you_mean(name, loads.iter().map(|run| run.table_fqn.as_str()))));
    }
    loads.retain(|run| options.tables.is_empty() || options.tables.iter().any(|name| is_named(run, name)));
    Ok(loads)
}

/// Saves one row of [`loads_of`] in a folder below `out`. `source` is where its files are now, if they have moved.
pub async fn replay(project: &Project, run: &TableRun, source: Option<&str>, out: &Path) -> Result<Replayed> {
    PastLoad::of(project, run).await?.save(source, &out.join(&run.table_fqn)).await
}
