//! Holds what is kept of a table's runs against its commits: the run log, the quarantine, the SQL and the settings.
//!
//! The commits have checksums, and name all of those. A run that the log lacks is no fault, since a run can end between its
//! commit and the log.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::functions_aggregate::count::count;
use datafusion::logical_expr::{ident, lit};

use crate::config::TableName;
use crate::engine::{Resources, Session};
use crate::load::LoadSettings;
use crate::model::TableRun;
use crate::model::row_change::StoredRow;
use crate::project::{Project, own_tables, run_log, runs};
use crate::store::{Action, Commit, Table};
use crate::text::shell_word;
use crate::types::show_value;
use crate::{Error, Result};

/// A part is `None` if its table cannot be read. That is reported for that table.
pub struct Records {
    /// By table, run and version.
    logged: Option<HashMap<(String, i64, u64), TableRun>>,
    /// How many rows the quarantine has of each table and run.
    quarantined: Option<HashMap<(String, i64), i64>>,
}

async fn count_quarantined(project: &Project, resources: &Arc<Resources>) -> Result<HashMap<(String, i64), i64>> {
    let session = Session::new(resources, 0);
    let rows = session.frame(own_tables::rows(&project.warehouse, &TableName::quarantine()).await?);
    let counted =
        rows.aggregate(vec![ident("table_fqn"), ident("_execution_id")], vec![count(lit(1)).alias("rows")])?;
    let counted = session.fetch(counted.into_unoptimized_plan(), None).await?;
    let mut counts = HashMap::new();
    for row in StoredRow::all(&counted) {
        let table = row.cell("table_fqn").and_then(|name| show_value(&name, 0));
        counts.extend(table.zip(row.number("_execution_id")).zip(row.number("rows")));
    }
    Ok(counts)
}

impl Records {
    pub async fn read(project: &Project, resources: &Arc<Resources>) -> Self {
        let by_commit = |run: TableRun| Some(((run.table_fqn.clone(), run.execution_id, run.table_version?), run));
        let logged = run_log::read(&project.warehouse, resources).await.ok();
        Self {
            logged: logged.map(|runs| runs.into_iter().filter_map(by_commit).collect()),
            quarantined: count_quarantined(project, resources).await.ok(),
        }
    }

    /// `commits` are all of the table's. Those up to the last `recover --accept` are passed over.
    pub async fn check(&self, project: &Project, name: &TableName, table: &Table, commits: &[Commit]) -> Result<()> {
        let accept = format!("pipetree recover{} {} --accept", project.arguments(), shell_word(&name.to_string()));
        let help = format!("put it back from a backup; or take it as it is, on record, with `{accept}`");
        let mut hashes = HashSet::new();
        for commit in commits.iter().rev().take_while(|commit| !commit.accepts()) {
            let Some(run) = commit.run() else { continue };
            let run = &TableRun { table_fqn: name.to_string(), ..run.clone() };
            let check = async {
                if hashes.insert(run.sql_sha256.clone()) {
                    runs::sql_of(project, run).await?;
                }
                if hashes.insert(run.settings_sha256.clone()) {
                    LoadSettings::of_run(project, run).await?;
                }
                if matches!(commit.action(), Some(Action::Load | Action::Init)) {
                    self.check_log(run, commit.version)?;
                    self.check_quarantine(run, table)?;
                }
                Ok(())
            };
            check.await.map_err(|error: Error| error.with_help(&help))?;
        }
        Ok(())
    }

    fn check_log(&self, run: &TableRun, version: u64) -> Result<()> {
        let key = (run.table_fqn.clone(), run.execution_id, version);
        let Some(logged) = self.logged.as_ref().and_then(|logged| logged.get(&key)) else { return Ok(()) };
        let differing = [
            ("counts", logged.counts != run.counts),
            ("source_files", logged.source_files != run.source_files),
            ("sql_sha256", logged.sql_sha256 != run.sql_sha256),
            ("settings_sha256", logged.settings_sha256 != run.settings_sha256),
            ("run_time", logged.run_time != run.run_time),
        ];
        match differing.into_iter().find(|(_, differs)| *differs) {
            Some((what, _)) => {
                Err(Error::table(format!("the run log has other {what} for run {} than its commit", run.execution_id)))
            }
            None => Ok(()),
        }
    }

    /// An erasure or a purge takes rows out of the quarantine, and conflicts put more in than a run counts.
    fn check_quarantine(&self, run: &TableRun, table: &Table) -> Result<()> {
        let Some(quarantined) = &self.quarantined else { return Ok(()) };
        let found = quarantined.get(&(run.table_fqn.clone(), run.execution_id)).copied().unwrap_or(0);
        let has_erasures =
            table.state().is_some_and(|state| state.lasting.erasure_list > 0 || state.lasting.erased_at.is_some());
        if has_erasures || found >= run.counts.quarantined {
            return Ok(());
        }
        let id = run.execution_id;
        let expected = run.counts.quarantined;
        Err(Error::table(format!("the quarantine has {found} of the {expected} row(s) that run {id} has set aside")))
    }
}
