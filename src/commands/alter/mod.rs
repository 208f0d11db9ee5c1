//! `alter`: changes a table's name, its columns or its versions, and keeps its past.
//!
//! Each kind first looks at all that could refuse it, and only then writes. Running it again finishes one that was cut short.

mod columns;
mod readers;
mod rename;
mod squash;

use crate::config::TableConfig;
use crate::engine::Resources;
use crate::model::{Operation, TableRun};
use crate::project::{Project, Retry};
use crate::run::{Flags, Frame, Run, standing};
use crate::store::Table;
use crate::{Error, Result};

use super::erase::finishing_command;

/// What [`Pipeline::alter`](crate::Pipeline::alter) does to a table.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Alteration {
    /// Gives it this name, which is `schema.table` or else stays in its schema.
    RenameTo(String),
    /// Renames a column in all versions.
    RenameColumn {
        /// The name that it has.
        from: String,
        /// The name that it gets.
        to: String,
    },
    /// Removes a column from all versions.
    DropColumn {
        /// The column.
        name: String,
        /// Leave its values in no file. That cannot be undone.
        purge: bool,
    },
    /// Joins neighbouring versions that are equal in the columns that the config tracks.
    Squash,
}

/// The options of [`Pipeline::alter`](crate::Pipeline::alter).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AlterOptions {
    /// Say what would be done, and write nothing.
    pub dry_run: bool,
}

impl Alteration {
    fn flags(&self) -> Vec<String> {
        let mut flags = Flags::default();
        match self {
            Self::RenameTo(name) => flags.add_each("rename-to", [name]),
            Self::RenameColumn { from, to } => flags.add_each("rename-column", [format!("{from}={to}")]),
            Self::DropColumn { name, purge } => {
                flags.add_each("drop-column", [name]);
                flags.add_if("purge", *purge);
            }
            Self::Squash => flags.add_if("squash", true),
        }
        flags.words
    }
}

pub async fn alter(project: &Project, table: &str, alteration: &Alteration, options: &AlterOptions) -> Result<Run> {
    project.check_warehouse(options.dry_run).await?;
    let frame = Frame::begin(project, Resources::standard()?, options.dry_run).await.with_flags(alteration.flags());
    let record = match alteration {
        Alteration::RenameTo(name) => rename::rename(&frame, table, name).await?,
        Alteration::RenameColumn { from, to } => {
            columns::change(&frame, project.config.table(table)?, from, Some(to), false).await?
        }
        Alteration::DropColumn { name, purge } => {
            columns::change(&frame, project.config.table(table)?, name, None, *purge).await?
        }
        Alteration::Squash => squash::squash(&frame, project.config.table(table)?).await?,
    };
    Ok(frame.finish(vec![record]).await)
}

/// Refuses a table that is in the middle of something else.
async fn check_is_at_rest(project: &Project, table: &Table) -> Result<()> {
    let Some(name) = table.location.name() else { return Ok(()) };
    let state = &table.loaded()?.state;
    standing::check_not_moved(project, name, table).await?;
    standing::check_can_change(project, name, table).await?;
    if state.dates.unfinished_redo.is_some() {
        return Err(Error::table("a redo of it was cut short").with_help("finish that first, with `pipetree apply`"));
    }
    if table.erased_keys().await?.is_unfinished {
        return Err(Error::table("an erasure of it is not finished")
            .with_help(format!("finish that first: {}", finishing_command(project, &name.to_string()))));
    }
    Ok(())
}

/// Tries until the work is done or fails for good. Unlike a load, it may fail after its commit.
async fn carry_out(
    frame: &Frame<'_>,
    config: &TableConfig,
    work: impl AsyncFn(&mut TableRun) -> Result<()>,
) -> TableRun {
    let mut record = frame.record(config, Operation::Alter);
    let mut retry = Retry::default();
    while let Err(error) = work(&mut record).await {
        if let Err(error) = retry.after(error).await {
            let error = error.with_detail("once the cause is mended, the same command does what is left");
            if record.table_version.is_some() {
                record.fail_after_commit(&error)
            } else {
                record.fail(&error)
            }
            return record;
        }
        record.attempts += 1;
    }
    record.end();
    record
}
