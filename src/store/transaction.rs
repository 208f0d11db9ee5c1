//! One change of a table, from its first new file to its commit. Nothing outside `store` commits in another way.

use std::sync::Arc;

use tracing::Instrument;

use super::{Change, Committed, DataFile, NewFiles, Stored, Table};
use crate::model::{Note, Split, TableRun};
use crate::{ErrorKind, Result};

/// Its files are removed if a part of the work fails, unless the commit may have landed.
pub struct Transaction {
    /// The new files join its `add` when it commits.
    pub change: Change,
    files: Arc<NewFiles>,
}

impl Transaction {
    /// From here on `vacuum` knows that the table is being written to.
    pub fn begin(table: &Table, change: Change, split: Split) -> Self {
        Self { files: NewFiles::new(table, &change.columns, split), change }
    }

    /// For a change that has written some of its files already.
    pub fn continuing(files: Arc<NewFiles>, change: Change) -> Self {
        Self { change, files }
    }

    /// For a change that writes no rows.
    pub fn without_rows(table: &Table, change: Change) -> Self {
        Self::begin(table, change, Split::None)
    }

    pub fn files(&self) -> &Arc<NewFiles> {
        &self.files
    }

    /// Does a part of the work that comes before the commit, such as writing the files.
    pub async fn attempt<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = work.await;
        if outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::CommitUnknown) {
            self.files.discard().await;
        }
        outcome
    }

    /// How many rows a table that has these now is going to have.
    pub fn rows_after(&self, stored: &Stored) -> usize {
        let rows = |files: &[DataFile]| files.iter().map(DataFile::live_rows).sum::<usize>();
        stored.rows() + rows(&self.change.add) + rows(&self.files.finished()) - rows(&self.change.remove)
    }

    /// Whether a reader would see the same files, columns and snapshots after it.
    pub fn changes_nothing(&self, stored: &Stored) -> bool {
        let change = &self.change;
        let has_same_files = change.add.is_empty() && change.remove.is_empty() && self.files.finished().is_empty();
        has_same_files && stored.columns == change.columns && stored.state.timestamps == change.state.timestamps
    }

    pub async fn commit(self, table: &mut Table) -> Result<Committed> {
        let mut change = self.change.clone();
        change.add.extend(self.files.finished());
        self.attempt(table.commit(change)).await
    }

    /// Commits with the record of a run, which ends here. The record gets the `notes` only if the commit happens.
    pub async fn commit_run(mut self, table: &mut Table, record: &mut TableRun, notes: Vec<Note>) -> Result<()> {
        let mut finished = record.clone();
        finished.add_notes(notes);
        finished.table_version = Some(table.next_version());
        finished.end();
        self.change.provenance.run = Some(finished.to_store());
        let committed = self.commit(table).instrument(tracing::info_span!("commit")).await?;
        finished.notes.extend(committed.warning());
        *record = finished;
        Ok(())
    }
}
