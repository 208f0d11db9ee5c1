//! Whether a rerun still tells what its run did. An erasure changes what the steps get, and so may change what they decide.

use super::rerun::Rerun;
use super::story::counted_as;
use super::{Case, KeyOutcome};
use crate::commands::history;
use crate::compile::RowMeaning;
use crate::model::{Operation, TableRun};
use crate::project::runs;
use crate::{Error, Result};

/// It fails, with the reason, if the rerun must not be told.
pub async fn check(case: Case<'_>, rerun: &Rerun<'_>) -> Result<()> {
    let alters_rows = |run: &TableRun| run.is(Operation::Alter) && run.counts.rows_written > 0;
    let mut later = case.explainer.runs.iter().filter(|run| run.execution_id > case.run.execution_id);
    if later.any(|run| run.table_fqn == case.name.to_string() && alters_rows(run)) {
        return Err(Error::table("`alter` has changed its columns or its versions since"));
    }
    let has_erasure_since = |table: String| {
        let mut later = case.explainer.runs.iter().filter(|run| run.execution_id > case.run.execution_id);
        later.any(|run| run.is(Operation::Erase) && run.table_fqn == table)
    };
    if has_erasure_since(case.name.to_string()) && rerun.has_erased_values() {
        return Err(Error::table("some of the key's values have been erased since"));
    }
    let Some(parent) = rerun.prepared.load.config.parents.iter().find(|name| has_erasure_since(name.to_string()))
    else {
        return Ok(());
    };
    // Most keys have nothing to do with the person, and the table can tell which.
    if rerun.prepared.query.is_none() || rerun.has_only_erased_rows() || agrees_with_table(case, rerun).await? {
        return Ok(());
    }
    Err(Error::table(format!("an erasure has changed {parent} since")))
}

async fn agrees_with_table(case: Case<'_>, rerun: &Rerun<'_>) -> Result<bool> {
    let keeps_versions = rerun.traits().row_meaning == RowMeaning::Version;
    let Some(past) = case.past.filter(|past| keeps_versions && runs::is_in_force(case.run, &past.ledger)) else {
        return Ok(false);
    };
    let mut changes = history::of_key(past, case.key.clone(), case.explainer.resources).await?;
    changes.retain(|change| change.execution_id == Some(case.run.execution_id));
    let decided = rerun.decided.iter().map(|(row, number)| (row, counted_as(&rerun.branches[*number].outcome)));
    let decided: Vec<_> = decided.filter(|(_, outcome)| *outcome != KeyOutcome::Unchanged).collect();
    Ok(changes.len() == decided.len()
        && changes.iter().zip(decided).all(|(change, (row, outcome))| {
            let has_its_values = change.columns.iter().all(|one| row.values.get(&one.column) == Some(&one.new));
            change.change.name() == outcome.name() && (outcome == KeyOutcome::Deleted || has_its_values)
        }))
}
