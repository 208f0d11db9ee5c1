//! What one run did to one table.

use std::sync::Arc;

use super::Difference;
use super::compared::{Compared, by_files};
use crate::compile::compiler_of;
use crate::compile::reading::{DiffPlan, RunMark};
use crate::config::TableName;
use crate::engine::{Resources, Session, no_rows};
use crate::project::{Project, runs};
use crate::store::{Action, Commit, Ledger, Table};
use crate::types;
use crate::{Error, Result};

/// `id` is the run. Without one, it is the table's last. `None` if the run has not written to the table.
pub async fn of_run(
    project: &Project,
    name: &TableName,
    id: Option<i64>,
    resources: &Arc<Resources>,
) -> Result<Option<Difference>> {
    let table = project.open(name).await?;
    table.loaded().map_err(|error| error.at(name))?;
    let commits = table.commits().await?;
    table.check_all_edits_accepted(&commits).map_err(|error| error.at(name))?;
    let is_wanted = |commit: &&Commit| commit.load_or_restore().is_some_and(|run| id.is_none_or(|id| run == id));
    let Some(commit) = commits.iter().rfind(is_wanted) else {
        if let Some(id) = id {
            let known = runs::runs(project, resources).await?;
            if !known.iter().any(|run| run.execution_id == id) {
                return Err(runs::unknown_run(id, commits.iter().filter_map(Commit::run).map(|run| run.execution_id)));
            }
            let own: Vec<_> = known.into_iter().filter(|run| run.execution_id == id).collect();
            runs::check_not_given_up(name, &commits, &own, id).map_err(|error| error.at(name))?;
        }
        return Ok(None);
    };

    let mut overwritten = Vec::new();
    let compared = async {
        let Some(compared) = by_own_rows(&table, &commits, commit, resources).await? else {
            let after = table.at(commit.version).await?;
            let before = match commit.version.checked_sub(1) {
                Some(previous) => table.at(previous).await?,
                None => Arc::new(after.without_files()),
            };
            return by_files(&table, &before, &after, &[], resources).await;
        };
        let past = project.past_of(name, &table).await?;
        overwritten =
            past.ledger.position_of(commit.version).map(|at| past.refreshed_after(at).to_vec()).unwrap_or_default();
        Ok(compared)
    };
    let compared = compared.await.map_err(|error: Error| error.at(name))?;
    Ok(Some(Difference { compared, overwritten, run: commit.run().cloned() }))
}

/// This needs no old files. It works if the table keeps its past, and the run's work is still part of that, unedited.
async fn by_own_rows(
    table: &Table,
    commits: &[Commit],
    commit: &Commit,
    resources: &Arc<Resources>,
) -> Result<Option<Compared>> {
    let ledger = Ledger::of_commits(commits);
    let is_in_force = ledger.loads().iter().any(|load| load.version == commit.version);
    let is_edited_since = ledger.edits().iter().any(|edit| edit.version > commit.version)
        || ledger.entries().iter().any(|entry| entry.squashes() && entry.version > commit.version);
    let builds_on_past = (commit.action() == Some(Action::Load) || commit.version == 0) && !is_edited_since;
    let (Some(provenance), Some(run), true) = (&commit.provenance, commit.run(), is_in_force && builds_on_past) else {
        return Ok(None);
    };
    let present = table.loaded()?;
    let mark = RunMark { execution_id: run.execution_id, snapshots: provenance.snapshots };
    let Some(plan) = compiler_of(present.definition()).diff(present.definition(), mark)? else { return Ok(None) };

    let session = Session::over(resources, &table.location, present)?;
    match plan {
        DiffPlan::Listed { changes, comparison } => {
            Ok(Some(Compared { rows: session.frame(session.read(&changes).await?), comparison }))
        }
        DiffPlan::Sides { old_rows, new_rows, comparison } => {
            let old_rows = match &old_rows {
                Some(read) => session.read(read).await?,
                None => no_rows(&types::schema_of(&comparison.columns))?,
            };
            let new_rows = session.read(&new_rows).await?;
            Compared::sides(session, old_rows, new_rows, comparison).await.map(Some)
        }
    }
}
