//! `recover`: lets a table go on whose log is damaged, or that has been changed from outside, and says so in the run log.

use crate::Result;
use crate::clock::{self, Clock};
use crate::config::TableName;
use crate::project::retry::Retry;
use crate::project::{Project, new_record, run_log};
use crate::run::standing;
use crate::store::{Action, Change, Location, Provenance, Recovery, Table};
use crate::text::some_of;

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
    let (start, reached) =
        (Clock::default().start_after(project.last_start(&[]).await), project.logged_version(&config.name).await);
    let outcome = recover(&project.warehouse.table(&config.name), reached, dry_run).await;
    let mut done = outcome.map_err(|error| error.at(&config.name))?;
    // In a dry run a table with a damaged log cannot be opened, so its list is not looked at.
    if done.is_none() || !dry_run {
        let table = Table::open(project.warehouse.table(&config.name)).await?;
        standing::check_not_moved(project, &config.name, &table).await?;
        if table.erasure_list().await.is_err_and(|error| error.is_damage()) {
            if !dry_run {
                table.start_erasure_list_anew(clock::execution_id(start)).await?;
            }
            let done = done.get_or_insert(Recovered { notes: Vec::new(), warnings: Vec::new(), version: None });
            done.notes
                .push("its list of erased keys is lost, and starts empty; erase each key again, with --force".into());
        }
    }
    let Some(mut done) = done else { return Ok(None) };
    if !dry_run {
        let mut record = new_record(config, "recover", start);
        (record.attempts, record.table_version, record.notes) = (1, done.version, done.notes.clone());
        record.end();
        let logged = run_log::append(&project.warehouse, &[record]).await;
        done.warnings.extend(logged.unwrap_or_else(|error| Some(run_log::warning(&error))));
    }
    Ok(Some(done))
}

/// `recover --accept`: takes a table as it is, with another tool's edits, a new name, and whatever its runs' records now say.
pub async fn accept(project: &Project, table: &str, dry_run: bool) -> Result<Recovered> {
    let config = if TableName::own(table).is_some() { None } else { Some(project.config.table(table)?) };
    let name =
        config.map_or_else(|| TableName::own(table).unwrap_or_else(TableName::run_log), |config| config.name.clone());
    let start = Clock::default().start_after(project.last_start(&[]).await);
    let mut record = config.map(|config| new_record(config, "recover", start));

    let attempt = || async {
        let mut table = project.open(&name).await?;
        let (stored, mut notes) = (table.loaded()?.clone(), Vec::new());
        if let Some(version) = table.ledger().await?.unaccepted_edit() {
            notes.push(format!("accepted: another tool has changed its rows, from version {version} on; no run or file stands behind that"));
            let readers: Vec<_> = project.config.readers_of(&name).map(|reader| reader.name.to_string()).collect();
            if !readers.is_empty() {
                let readers = some_of(&readers);
                notes
                    .push(format!("not changed: what {readers} has loaded from it; an edit is not among its new_rows"));
            }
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
        let mut change = Change::of(&stored, Provenance { accepts: true, ..Provenance::new(Action::Vacuum, None) });
        if let Some(mut run) = record.clone() {
            (run.attempts, run.table_version, run.notes) = (1, Some(table.next_version()), notes.clone());
            change.provenance.run = Some(run);
            change.state.last_start = change.state.last_start.max(Some(start));
        }
        Ok((notes, Some(table.commit(change).await?)))
    };
    let (notes, version) = Retry::run(attempt).await.map_err(|error| error.at(&name))?;

    let mut done = Recovered { notes, warnings: Vec::new(), version };
    if let Some(record) = record.as_mut().filter(|_| !dry_run) {
        (record.attempts, record.table_version, record.notes) = (1, version, done.notes.clone());
        record.end();
        let logged = run_log::append(&project.warehouse, std::slice::from_ref(record)).await;
        done.warnings.extend(logged.unwrap_or_else(|error| Some(run_log::warning(&error))));
    }
    Ok(done)
}
