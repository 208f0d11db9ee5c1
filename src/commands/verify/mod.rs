//! Checks a stored table's log and files, and then its invariants with the SQL of `sql/verify/`.

mod digest;
mod records;

use std::sync::Arc;

use arrow::array::RecordBatch;

use super::erase;
use crate::compile::{compiler_of, script};
use crate::config::TableName;
use crate::engine::{Resources, Session};
use crate::project::{Project, Retry};
use crate::run::standing;
use crate::store::Table;
use crate::{Error, Result};

pub use digest::{check_digest, digest};
pub use records::Records;

const SHOWN_ROWS: usize = 10;

/// What `verify` found in a table whose log and files are whole.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Verified {
    /// How many rows it has. `None` if it has not been loaded yet.
    pub rows: Option<usize>,
    /// The invariants that do not hold.
    pub broken: Vec<BrokenInvariant>,
}

/// A rule that some stored rows break.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BrokenInvariant {
    /// The name of its check.
    pub name: String,
    /// The rule, as a sentence.
    pub rule: String,
    /// The first rows that break it.
    pub rows: RecordBatch,
}

/// The checks of a table as a script. `None` if it has not been loaded yet.
pub async fn invariants_script(project: &Project, name: &TableName) -> Result<Option<String>> {
    let table = project.open(name).await?;
    let Some(definition) = table.definition() else { return Ok(None) };
    let header = [
        format!("{name}: each check lists the rows of `target` that break an invariant."),
        "`run` is one row of what the table remembers.".into(),
    ];
    Ok(Some(script(&header, "", &compiler_of(definition).invariants(definition)?.steps)))
}

/// Opens a table, and checks its whole log, every live file, and the records of its runs.
async fn open_checked(project: &Project, name: &TableName, records: &Records) -> Result<Table> {
    let names = project.warehouse.table(name).names().await?;
    let table = project.open(name).await?;
    if table.was_deleted() {
        return Err(Error::damage(format!("{} held this table, and has been deleted", table.location))
            .with_help("put the folder back from a backup; otherwise `pipetree apply --init` starts it anew"));
    }
    let commits = table.check_log(&names).await?;
    table.checked_digests(&commits).await?;
    standing::check_not_moved(project, name, &table).await?;
    table.check_all_edits_accepted(&commits)?;
    standing::check_can_change(project, name, &table).await?;
    if let Some(stored) = &table.stored {
        table.check_files(&stored.files).await?;
    }
    table.check_remembered().await?;
    if table.erased_keys().await?.is_unfinished {
        return Err(Error::table("an erasure is not finished, so files may still hold its values")
            .with_help(format!("finish it: {}", erase::finishing_command(project, &name.to_string()))));
    }
    records.check(project, name, &table, &commits).await?;
    Ok(table)
}

pub async fn verify(
    project: &Project,
    name: &TableName,
    records: &Records,
    resources: &Arc<Resources>,
) -> Result<Verified> {
    let table = Retry::run(|| open_checked(project, name, records)).await?;
    let Some(stored) = &table.stored else { return Ok(Verified { rows: None, broken: Vec::new() }) };
    let mut verified = Verified { rows: Some(stored.rows()), broken: Vec::new() };
    // The run log and the quarantine have no audit columns, and so no invariants.
    if TableName::own(&name.to_string()).is_some() {
        return Ok(verified);
    }

    let plan = compiler_of(stored.definition()).invariants(stored.definition())?;
    let session = Session::over(resources, &table.location, stored)?;
    for (step, rows) in plan.steps.iter().zip(session.read_steps(&plan).await?) {
        if !plan.invariants.contains(&step.name) {
            continue;
        }
        let rows = session.fetch(rows, Some(SHOWN_ROWS)).await?;
        if rows.num_rows() > 0 {
            verified.broken.push(BrokenInvariant { name: step.name.clone(), rule: step.purpose.clone(), rows });
        }
    }
    Ok(verified)
}
