//! Reads a table's earlier versions under today's column names, and moves a table to another name.
//!
//! A move begins with a commit, after which the table takes no other under its old name. It ends with the head under the new
//! one. A note in `_meta/renamed/` says how far it has come, and stays there to tell where the table has gone.

use serde::{Deserialize, Serialize};

use super::log::head::Head;
use super::log::segment::split_log_name;
use super::{Location, Stored, Table};
use crate::config::TableName;
use crate::model::ColumnChange;
use crate::text::{same_name, shell_word};
use crate::{Error, Result, types};

const FOLDER: &str = "renamed";

/// The files that a table has under its name in the warehouse's own folders, besides its head.
const OWN_FILES: [&str; 2] = ["ledgers", "redos"];

impl Stored {
    /// The same version with these changes made to its columns. Its files stay as they are.
    pub fn reshaped(mut self, changes: &[ColumnChange]) -> Self {
        for change in changes {
            // A column that has been dropped since may have had the new name.
            if let Some(to) = change.to.as_ref().filter(|to| !same_name(to, &change.from)) {
                self.reshape(&ColumnChange { version: change.version, from: to.clone(), to: None });
            }
            self.reshape(change);
        }
        self
    }

    fn reshape(&mut self, change: &ColumnChange) {
        let Some(column) = types::find(&self.columns, &change.from) else { return };
        let change = ColumnChange { from: column.name.clone(), ..change.clone() };
        self.columns.retain(|column| column.name != change.from || change.to.is_some());
        for column in self.columns.iter_mut().filter(|column| column.name == change.from) {
            change.rename(&mut column.name);
        }
        self.state.change_column(&change);
        self.since_written.push(change);
    }

    /// What its files call one of its columns.
    pub fn name_in_files<'a>(&'a self, column: &'a str) -> &'a str {
        let back = |name: &'a str, change: &'a ColumnChange| {
            if change.to.as_deref() == Some(name) { &change.from } else { name }
        };
        self.since_written.iter().rev().fold(column, back)
    }
}

/// The note on a table that has another name now, or is getting one.
#[derive(Serialize, Deserialize)]
pub struct Move {
    /// `schema.table`.
    pub to: String,
    /// The new folder is complete, so that the old one may be gone in part.
    pub is_copied: bool,
}

impl Move {
    pub async fn of(table: &Location) -> Result<Option<Self>> {
        let Some((folder, name)) = table.meta_file(FOLDER) else { return Ok(None) };
        let Some(bytes) = folder.read(&name).await? else { return Ok(None) };
        serde_json::from_slice(&bytes).map(Some).map_err(|cause| {
            Error::damage(format!("{folder}/{name} is damaged: {cause}"))
                .with_help("put it back from a backup, or delete it")
        })
    }

    pub async fn write(&self, table: &Location) -> Result<()> {
        let Some((folder, name)) = table.meta_file(FOLDER) else { return Ok(()) };
        folder.write(&name, serde_json::json!(self).to_string().into()).await
    }

    /// Whether anything is stored under this name, or is remembered of a table that had it.
    pub async fn is_taken(place: &Location) -> Result<bool> {
        let has_files = async |folder: &Location| Ok::<_, Error>(!folder.names().await?.is_empty());
        let has_list = match place.meta_folder(super::erasure_list::FOLDER) {
            Some(list) => has_files(&list).await?,
            None => false,
        };
        Ok(has_list || has_files(place).await? || Self::has_arrived(place).await?)
    }

    pub async fn has_arrived(place: &Location) -> Result<bool> {
        Ok(Head::read(place).await?.is_some())
    }

    /// Copies all that is kept under a table's name, but its head. Doing so again does no harm.
    pub async fn copy(from: &Location, to: &Location) -> Result<()> {
        if let Some((from, to)) =
            from.meta_folder(super::erasure_list::FOLDER).zip(to.meta_folder(super::erasure_list::FOLDER))
        {
            for name in from.names().await? {
                from.copy(&name, &to, &name).await?;
            }
        }
        for ((from, name), (to, new_name)) in
            OWN_FILES.iter().filter_map(|own| from.meta_file(own).zip(to.meta_file(own)))
        {
            if from.exists(&name).await? {
                from.copy(&name, &to, &new_name).await?;
            }
        }
        // The log comes last and from its end, so that no part of it can pass for an earlier version of the table.
        let mut names = from.names().await?;
        names.sort_by_cached_key(|name| split_log_name(name).map(|(version, _)| std::cmp::Reverse(version)));
        for name in names {
            from.copy(&name, to, &name).await?;
        }
        Ok(())
    }

    /// Removes all that is kept under the old name, and lets the table go on under the new.
    pub async fn finish(from: &Location, to: &Location) -> Result<()> {
        let table = Table::open(to.clone()).await?;
        let stored = table.loaded()?;
        table.check_files(&stored.files).await?;

        // Without its first commit, no part of the log can pass for a version of the table.
        let mut names = from.names().await?;
        names.sort_by_cached_key(|name| split_log_name(name).map_or(u64::MAX, |(version, _)| version));
        from.remove(&names).await?;
        from.remove_empty_folders();
        if let Some(list) = from.meta_folder(super::erasure_list::FOLDER) {
            list.remove(&list.names().await?).await?;
        }
        let own_files = OWN_FILES.iter().filter_map(|own| from.meta_file(own));
        for (folder, name) in own_files.chain([from.head_file()]).chain(to.meta_file(FOLDER)) {
            folder.remove(&[name]).await?;
        }
        Head::of(stored).write(to).await
    }
}

impl Table {
    /// Fails from the commit that begins a move until that has ended.
    pub fn check_not_moving(&self) -> Result<()> {
        let Some(stored) = &self.stored else { return Ok(()) };
        let Some(moving) = stored.state.lasting.last_move.as_ref().filter(|last| last.version == stored.version) else {
            return Ok(());
        };
        let has_old_name = self.location.name().map(TableName::to_string).as_ref() == Some(&moving.from);
        if self.has_head() && !has_old_name {
            return Ok(());
        }
        let [from, to] = [&moving.from, &moving.to].map(|name| shell_word(name));
        Err(Error::table(format!("{} is being renamed to {}, and that is not finished", moving.from, moving.to))
            .with_help(format!("finish it: pipetree alter {from} --rename-to {to}")))
    }
}
