//! Takes a table back to an earlier state, for `restore` and for a redo. That is a new commit, so it can be undone in turn.

use crate::Result;
use crate::clock::Time;
use crate::compile::{self, Plan};
use crate::config::TableName;
use crate::load::{Execution, RunEnvironment, rewriting};
use crate::model::{Definition, Operation, State, TableRun, Transition};
use crate::project::Past;
use crate::store::{Change, OldVersions, Provenance, Stored, Table, Transaction};
use crate::syntax::comment;

pub enum Rewind {
    /// The files of that version are still there.
    Files { change: Box<Change>, script: String },
    /// They are, and columns have been renamed or dropped since. So their rows are written anew.
    Reshaped { change: Box<Change>, rows: Box<Stored>, script: String },
    /// They are gone, and a plan writes the table as it was from the rows that it has now.
    OwnRows { plan: Box<Plan>, provenance: Box<Provenance> },
}

impl Rewind {
    /// `None` if files of that version are gone. Without `keeps_drops`, a column that has been dropped since comes back.
    pub async fn to_version(table: &Table, version: u64, name: &TableName, keeps_drops: bool) -> Result<Option<Self>> {
        let Some(change) = table.restoring(version).await? else { return Ok(None) };
        let script =
            comment(&format!("{name}: put back to its version {version}, whose files are still there.")) + "\n";
        let present = &table.loaded()?.state;
        let changes = present.column_changes_after(version, keeps_drops);
        if changes.is_empty() {
            return Ok(Some(Self::Files { change: Box::new(change), script }));
        }
        let Some(then) = OldVersions::as_written(table.clone()).whole(version).await? else { return Ok(None) };
        let rows = Stored::clone(&then).reshaped(&changes);
        let mut change =
            Change { state: rows.state.clone().continuing(present), ..Change::of(&rows, change.provenance) };
        if keeps_drops {
            change.state.dropped_columns.clone_from(&present.dropped_columns);
        }
        Ok(Some(Self::Reshaped { change: Box::new(change), rows: Box::new(rows), script }))
    }

    /// To the table with the loads that are `kept`. `None` if its present rows do not tell.
    pub async fn by_own_rows(
        past: &Past,
        kept: &[usize],
        name: &TableName,
        provenance: Provenance,
    ) -> Result<Option<Self>> {
        let Some(earlier) = past.earlier_rows(kept)? else { return Ok(None) };
        let Some(state) = state_after(past, kept).await? else { return Ok(None) };
        let then = Definition { columns: &past.columns_after(kept).await?, state: &state };
        let plan = compile::rewind(&name.to_string(), past.present.definition(), earlier, then)?;
        Ok(Some(Self::OwnRows { plan: Box::new(plan), provenance: Box::new(provenance) }))
    }

    /// The table after it.
    pub fn definition(&self) -> Definition<'_> {
        match self {
            Self::Files { change, .. } | Self::Reshaped { change, .. } => {
                Definition { columns: &change.columns, state: &change.state }
            }
            Self::OwnRows { plan, .. } => Definition { columns: &plan.next.columns, state: &plan.next.state },
        }
    }

    pub fn apply(&mut self, transition: Transition) {
        match self {
            Self::Files { change, .. } | Self::Reshaped { change, .. } => change.state.apply(transition),
            Self::OwnRows { plan, .. } => plan.next.state.apply(transition),
        }
    }

    pub fn script(&self) -> String {
        match self {
            Self::Files { script, .. } | Self::Reshaped { script, .. } => script.clone(),
            Self::OwnRows { plan, .. } => plan.script(),
        }
    }

    /// Does all but the commit, for a run that starts at `start`.
    pub async fn prepare(
        mut self,
        table: &Table,
        start: Time,
        record: &mut TableRun,
        environment: &RunEnvironment,
    ) -> Result<Transaction> {
        self.apply(Transition::Started(start));
        record.operation = Operation::Restore.name().into();
        match self {
            Self::Files { change, .. } => {
                // The transaction keeps `vacuum` from removing the files between this check and the commit.
                let transaction = Transaction::without_rows(table, *change);
                table.check_files(&transaction.change.add).await?;
                Ok(transaction)
            }
            Self::Reshaped { change, rows, .. } => rewriting(table, &rows, *change, &environment.resources).await,
            Self::OwnRows { plan, provenance } => {
                record.sql_sha256 = Some(environment.store_sql(&plan).await?);
                // None of its rows is new, so the run's record gets no counts.
                Execution::new(&plan, table, None, environment).prepare(*provenance, &mut record.clone()).await
            }
        }
    }
}

/// What the table remembered after the loads that are kept.
async fn state_after(past: &Past, kept: &[usize]) -> Result<Option<State>> {
    let present = &past.present.state;
    let Some(version) = past.version_with(kept) else {
        // These loads of a timeline were never all that it had.
        let mut state = present.clone();
        state.apply(Transition::BackTo(kept.iter().filter_map(|&at| past.ledger.loads()[at].date()).max()));
        return Ok(Some(state));
    };
    // Its present rows lack the columns that have been dropped.
    let Some(then) = OldVersions::as_written(past.table().clone()).without_files(version).await? else {
        return Ok(None);
    };
    let state = then.reshaped(&present.column_changes_after(version, true)).state;
    Ok(Some(State { dropped_columns: present.dropped_columns.clone(), ..state.continuing(present) }))
}
