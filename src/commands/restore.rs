//! Puts tables back as they were after a run. That is a new commit, so it can be undone in turn.

use crate::clock;
use crate::config::{Selection, TableConfig};
use crate::dates::Rewind;
use crate::engine::Resources;
use crate::model::{Note, Operation, TableRun};
use crate::project::{Past, Project, RunState, runs};
use crate::run::{Flags, Frame, Run};
use crate::store::{Action, Provenance, Table};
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
enum WayBack {
    /// It stays as it is, for this reason.
    Needless(String),
    /// With the sentence that says what is undone.
    Rewind(Rewind, String),
}

async fn way_back(config: &TableConfig, table: &Table, id: i64) -> Result<WayBack> {
    let absent = WayBack::Needless(format!("it did not exist after run {id}, and is left as it is"));
    if table.stored.is_none() {
        return Ok(absent);
    }
    let past = Past::of(table, config.rules.ignore_columns()).await?;
    let rewind = match past.state_after_run(id).await? {
        RunState::Absent => return Ok(absent),
        RunState::Version(stored) if stored.version == past.present.version => {
            return Ok(WayBack::Needless(format!("it has not changed since run {id}")));
        }
        RunState::Version(stored) => Rewind::to_version(table, stored.version, &config.name, false).await?,
        RunState::OwnRows { version, loads } => {
            let provenance = Provenance { restored_version: Some(version), ..Provenance::new(Action::Restore) };
            Rewind::by_own_rows(&past, &loads, &config.name, provenance).await?
        }
    };
    let Some(rewind) = rewind else {
        return Err(Error::table(format!("its state after run {id} is gone"))
            .with_help("restore to a later run; nothing was changed"));
    };

    let version = past.ledger.version_after_run(id);
    let later = past.ledger.entries().iter().filter(|entry| Some(entry.version) > version);
    let undone = later.filter_map(|entry| entry.execution_id).count();
    Ok(WayBack::Rewind(rewind, format!("back to after run {id}: {undone} run(s) undone")))
}

pub async fn restore(project: &Project, id: i64, options: &RestoreOptions) -> Result<Run> {
    let selected = project.config.select(&options.selection)?;
    let resources = Resources::standard()?;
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
            way_back(config, &table, id).await.map(drop)
        };
        check.await.map_err(|error| error.at(&config.name))?;
    }
    if !options.dry_run {
        project.warehouse.check_writable().await?;
    }

    let mut flags = Flags::of(&options.selection);
    flags.add_each("to-run", [id]);
    let frame = Frame::begin(project, resources, options.dry_run).await.with_flags(flags.words);
    let mut records = Vec::new();
    for config in &selected {
        records.push(
            frame
                .run_table(config, Operation::Restore, async |record| restore_table(&frame, config, id, record).await)
                .await,
        );
    }
    Ok(frame.finish(records).await)
}

async fn restore_table(frame: &Frame<'_>, config: &TableConfig, id: i64, record: &mut TableRun) -> Result<()> {
    let mut table = frame.project.open(&config.name).await?;
    let start = frame.start_on(&table, record);
    let (rewind, mut said) = match way_back(config, &table, id).await? {
        WayBack::Rewind(rewind, said) if !frame.is_dry_run || matches!(rewind, Rewind::Files { .. }) => (rewind, said),
        // A dry run writes no rows, and so cannot count them.
        WayBack::Rewind(_, said) | WayBack::Needless(said) => {
            record.notes.push(said);
            return Ok(());
        }
    };

    let transaction = rewind.prepare(&table, start, record, &frame.environment).await?;
    let stored = table.loaded()?;
    said += &format!(", {} row(s) in place of {}", transaction.rows_after(stored), stored.rows());
    let mut notes = vec![Note::from(said)];
    if frame.is_dry_run {
        record.add_notes(notes);
        return Ok(());
    }
    if !table.last_start().is_some_and(clock::is_far_ahead) {
        notes.push(format!("to undo this: {}", frame.project.restore_command(&config.name, table.last_start())).into());
    }
    transaction.commit_run(&mut table, record, notes).await
}
