//! Puts tables back as they were after a run. That is a new commit, so it can be undone in turn.

use crate::clock::{self, Clock, Time};
use crate::config::{Selection, TableConfig};
use crate::dates::rewind::{self, OwnRows};
use crate::engine::Resources;
use crate::load::environment::RunEnvironment;
use crate::model::TableRun;
use crate::project::past::{Past, RunState};
use crate::project::retry::Retry;
use crate::project::{Project, new_record, run_log, runs};
use crate::run::Run;
use crate::store::{Action, Change, DataFile, Provenance, Table};
use crate::{Error, Result};

/// The options of [`Pipeline::restore`](crate::Pipeline::restore).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RestoreOptions {
    /// The tables to put back.
    pub selection: Selection,
    /// Say what would be done, and write nothing.
    pub dry_run: bool,
}

/// How a table gets back to after a run.
enum WayBack<'a> {
    /// It stays as it is, for this reason.
    Needless(String),
    Files(Box<Change>),
    /// Its present rows give those of this version.
    OwnRows(Box<OwnRows<'a>>, u64),
}

/// `past` is `None` if the table does not exist.
async fn way_back<'a>(config: &TableConfig, past: Option<&'a Past>, id: i64) -> Result<WayBack<'a>> {
    let absent = WayBack::Needless(format!("it did not exist after run {id}, and is left as it is"));
    let Some(past) = past else { return Ok(absent) };
    let found = match past.state_after_run(id).await? {
        RunState::Absent => return Ok(absent),
        RunState::Version(stored) if stored.version == past.present.version => {
            return Ok(WayBack::Needless(format!("it has not changed since run {id}")));
        }
        RunState::Version(stored) => {
            past.table().restoring(stored.version).await?.map(|change| WayBack::Files(Box::new(change)))
        }
        RunState::OwnRows { version, loads } => {
            OwnRows::plan(past, &loads, &config.name).await?.map(|rows| WayBack::OwnRows(Box::new(rows), version))
        }
    };
    found.ok_or_else(|| {
        Error::table(format!("its state after run {id} is gone"))
            .with_help("restore to a later run; nothing was changed")
    })
}

async fn past_if_loaded(config: &TableConfig, table: &Table) -> Result<Option<Past>> {
    match table.stored {
        Some(_) => Past::of(table, config.rules.ignore_columns()).await.map(Some),
        None => Ok(None),
    }
}

pub async fn restore(project: &Project, id: i64, options: &RestoreOptions) -> Result<Run> {
    let (selected, resources) = (project.config.select(&options.selection)?, Resources::standard()?);
    let known = runs::runs_that_include(project, id, &resources).await?;
    if clock::start_of(id).is_some_and(clock::is_far_ahead) {
        return Err(Error::config(format!("run {id} started more than a day ahead of the clock"))
            .with_help("check this machine's clock; if it is right, restore to a run before that one"));
    }

    // No table is changed unless all can be.
    for config in &selected {
        let table = project.open(&config.name).await?;
        let check = async {
            runs::check_not_given_up(&config.name, &table.commits().await?, &known, id)?;
            way_back(config, past_if_loaded(config, &table).await?.as_ref(), id).await.map(drop)
        };
        check.await.map_err(|error| error.at(&config.name))?;
    }
    if !options.dry_run {
        project.warehouse.check_writable().await?;
    }

    let clock = Clock::default();
    let (start, environment) =
        (clock.start_after(project.last_start(&[]).await), RunEnvironment::new(&project.warehouse, resources));
    let restore = Restore { project, id, start, clock, environment, dry_run: options.dry_run };
    let mut run = Run { execution_id: clock::execution_id(restore.start), tables: Vec::new(), warnings: Vec::new() };
    for config in &selected {
        run.tables.push(Retry::run(|| restore.table(config)).await.unwrap_or_else(|error| {
            let mut record = new_record(config, "restore", restore.start);
            record.fail(&error);
            record
        }));
    }
    if !options.dry_run {
        let logged = run_log::append(&project.warehouse, &run.tables).await;
        run.warnings.extend(logged.unwrap_or_else(|error| Some(run_log::warning(&error))));
    }
    Ok(run)
}

struct Restore<'a> {
    project: &'a Project,
    /// The run to go back to.
    id: i64,
    start: Time,
    clock: Clock,
    environment: RunEnvironment,
    dry_run: bool,
}

impl Restore<'_> {
    async fn table(&self, config: &TableConfig) -> Result<TableRun> {
        let mut table = self.project.open(&config.name).await?;
        let last_start = table.state().and_then(|state| state.last_start);
        let start = self.clock.start_on(self.start, last_start);
        let mut record = TableRun { attempts: 1, ..new_record(config, "restore", start) };
        let (past, id) = (past_if_loaded(config, &table).await?, self.id);
        let change = match way_back(config, past.as_ref(), id).await? {
            WayBack::Needless(why) => {
                record.notes.push(why);
                return Ok(record);
            }
            WayBack::Files(change) => Some(*change),
            WayBack::OwnRows(..) if self.dry_run => None,
            WayBack::OwnRows(rows, version) => {
                let provenance =
                    Provenance { restored_version: Some(version), ..Provenance::new(Action::Restore, None) };
                let (change, sql_sha256) = rows.write(&table, provenance, &self.environment).await?;
                record.sql_sha256 = Some(sql_sha256);
                Some(change)
            }
        };
        record.notes.extend(past.map(|past| describe(&past, change.as_ref(), id)));
        if let Some(change) = change.filter(|_| !self.dry_run) {
            if !last_start.is_some_and(clock::is_far_ahead) {
                record.notes.push(format!("to undo this: {}", self.project.restore_command(&config.name, last_start)));
            }
            rewind::commit(&mut table, change, start, &mut record).await?;
        }
        Ok(record)
    }
}

/// Without the `change`, the number of rows is not known.
fn describe(past: &Past, change: Option<&Change>, id: i64) -> String {
    let version = past.ledger.version_after_run(id);
    let later = past.ledger.entries().iter().filter(|entry| Some(entry.version) > version);
    let mut note =
        format!("back to after run {id}: {} run(s) undone", later.filter_map(|entry| entry.execution_id).count());
    if let Some(change) = change {
        let (rows, now) =
            (|files: &[DataFile]| files.iter().map(DataFile::live_rows).sum::<usize>(), past.present.rows());
        note += &format!(", {} row(s) in place of {now}", now + rows(&change.add) - rows(&change.remove));
    }
    note
}
