//! `recover`: lets a table go on whose log is damaged, or that has been changed from outside, and says so in the run log.

use crate::Result;
use crate::clock;
use crate::config::{TableConfig, TableName};
use crate::engine::Resources;
use crate::model::{Operation, TableRun, Transition};
use crate::project::{Project, Retry};
use crate::run::{Frame, standing};
use crate::store::{Action, Change, Location, Provenance, Recovery, Table, Transaction};

/// What a recovery did, or would do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Recovered {
    /// The version that the table goes on from, what is given up, and where its files go.
    pub notes: Vec<String>,
    /// What went wrong without failing it, such as writing the run log.
    pub warnings: Vec<String>,
    /// The version that it committed. `None` in a dry run, and if only the list of erased keys was lost.
    pub version: Option<u64>,
}

/// `None` if the log is whole. `reached` is a version that the table is known to have had.
pub async fn recover(location: &Location, reached: Option<u64>, dry_run: bool) -> Result<Option<Recovered>> {
    location.check_reachable().await?;
    let Some(recovery) = Recovery::plan(location, reached).await? else { return Ok(None) };
    let notes = recovery.describe();
    let version = if dry_run { None } else { Some(recovery.carry_out().await?) };
    Ok(Some(Recovered { notes, warnings: Vec::new(), version }))
}

/// The same for a table of a pipeline, or for its run log or quarantine.
pub async fn recover_table(project: &Project, table: &str, dry_run: bool) -> Result<Option<Recovered>> {
    if let Some(own) = TableName::own(table) {
        return recover(&project.warehouse.table(&own), None, dry_run).await;
    }
    let config = project.config.table(table)?;
    let frame = Frame::begin(project, Resources::standard()?, dry_run).await;
    let reached = project.logged_version(&config.name).await;
    let outcome = recover(&project.warehouse.table(&config.name), reached, dry_run).await;
    let mut done = outcome.map_err(|error| error.at(&config.name))?;
    // In a dry run a table with a damaged log cannot be opened, so its list is not looked at.
    if done.is_none() || !dry_run {
        let table = Table::open(project.warehouse.table(&config.name)).await?;
        standing::check_not_moved(project, &config.name, &table).await?;
        if table.erasure_list().await.is_err_and(|error| error.is_damage()) {
            if !dry_run {
                table.start_erasure_list_anew(clock::execution_id(frame.start)).await?;
            }
            let done = done.get_or_insert(Recovered { notes: Vec::new(), warnings: Vec::new(), version: None });
            done.notes
                .push("its list of erased keys is lost, and starts empty; erase each key again, with --force".into());
        }
    }
    match done {
        Some(done) => Ok(Some(logged(done, frame, config).await)),
        None => Ok(None),
    }
}

/// Says in the run log what has been done.
async fn logged(done: Recovered, frame: Frame<'_>, config: &TableConfig) -> Recovered {
    let mut record =
        TableRun { table_version: done.version, notes: done.notes.clone(), ..frame.record(config, Operation::Recover) };
    record.end();
    Recovered { warnings: frame.finish(vec![record]).await.warnings, ..done }
}

/// `recover --accept`: takes a table as it is, with another tool's edits, a new name, and whatever its runs' records now say.
pub async fn accept(project: &Project, table: &str, dry_run: bool) -> Result<Recovered> {
    // The run log and the quarantine have no runs of their own.
    let (name, config) = match TableName::own(table) {
        Some(name) => (name, None),
        None => project.config.table(table).map(|config| (config.name.clone(), Some(config)))?,
    };
    let frame = Frame::begin(project, Resources::standard()?, dry_run).await;

    let attempt = || async {
        let mut table = project.open(&name).await?;
        let stored = table.loaded()?.clone();
        let mut notes = Vec::new();
        if let Some(version) = table.ledger().await?.unaccepted_edit() {
            notes.push(format!("accepted: another tool has changed its rows, from version {version} on; no run or file stands behind that"));
        }
        let former = standing::former_name(&name, &table).await?;
        notes.extend(
            former.as_ref().map(|former| format!("accepted: it was {former}, and keeps that table's erased keys")),
        );
        notes.push(
            "accepted: `verify` holds only later runs against the run log, the quarantine and the stored SQL".into(),
        );
        if dry_run {
            return Ok((notes, None));
        }

        if let Some(former) = former {
            table.adopt_erasure_list(&project.warehouse.table(&former)).await?;
        }
        let mut change = Change::of(&stored, Provenance { accepts: true, ..Provenance::new(Action::Vacuum) });
        let version = table.next_version();
        if let Some(config) = config {
            let record = frame.record(config, Operation::Recover);
            change.provenance.run = Some(TableRun { table_version: Some(version), notes: notes.clone(), ..record });
            change.state.apply(Transition::Started(frame.start.max(table.last_start().unwrap_or(frame.start))));
        }
        Transaction::without_rows(&table, change).commit(&mut table).await?;
        Ok((notes, Some(version)))
    };
    let (notes, version) = Retry::run(attempt).await.map_err(|error| error.at(&name))?;

    let done = Recovered { notes, warnings: Vec::new(), version };
    match config {
        Some(config) => Ok(logged(done, frame, config).await),
        None => Ok(done),
    }
}
