//! Commits of other tools that have changed rows.
//!
//! No run stands behind such rows, so history would credit them to a file that never had them. Nothing builds on an edit
//! until `restore` has undone it or `recover --accept` has put it on record. Compaction, checkpoints and properties change
//! no row, and are welcome.

use crate::store::{Commit, Ledger, Location, Table};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Edit {
    pub version: u64,
    /// The version that `recover --accept` has written for it.
    pub accepted_at: Option<u64>,
}

impl Table {
    /// The last edit since the table's last commit of its own. It reads nothing if that is the latest.
    pub async fn recent_edit(&self) -> Result<Option<u64>> {
        let Some(stored) = self.stored.as_ref().filter(|stored| stored.token.is_none()) else { return Ok(None) };
        for version in (0..=stored.version).rev() {
            match self.commits_at(vec![version]).await?.pop() {
                Some(commit) if commit.is_edit => return Ok(Some(version)),
                Some(commit) if commit.provenance.is_none() && !commit.is_lost => {}
                _ => break,
            }
        }
        Ok(None)
    }

    pub async fn check_not_edited(&self) -> Result<()> {
        match self.recent_edit().await? {
            Some(_) => self.check_all_edits_accepted(&self.commits().await?),
            None => Ok(()),
        }
    }

    /// The same by all its commits, which also finds an edit that an earlier release has loaded on top of.
    pub fn check_all_edits_accepted(&self, commits: &[Commit]) -> Result<()> {
        let Some(version) = Ledger::of_commits(commits).unaccepted_edit() else { return Ok(()) };
        let last_run = commits.iter().filter(|commit| commit.version < version).rev().find_map(Commit::run);
        Err(edited(&self.location, version, last_run.map(|run| run.execution_id)))
    }
}

/// `last_run` is the table's last before the edit.
fn edited(table: &Location, version: u64, last_run: Option<i64>) -> Error {
    let accept = format!("`{} --accept` takes it as it is, on record", table.recover_command());
    let help = match last_run.and_then(|run| table.restore_command(run)) {
        Some(restore) => format!("`{restore}` undoes that; {accept}"),
        None => accept,
    };
    Error::table(format!("another tool has changed rows of {table}, in version {version}")).with_help(help)
}
