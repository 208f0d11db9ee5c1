//! What the next `apply` would change. It is run on an overlay of the warehouse, with all that the table depends on.

use std::sync::Arc;

use super::Difference;
use super::compared::{Compared, Side, by_files};
use crate::clock::Time;
use crate::compile::compiler_of;
use crate::config::{Selection, TableName};
use crate::engine::{Resources, Session, stored_rows};
use crate::model::{Status, TableRun};
use crate::project::Project;
use crate::run::{ApplyOptions, runner};
use crate::store::{Stored, Table};
use crate::types;
use crate::{Error, ErrorKind, Result};

pub(super) async fn pending(
    project: &Project,
    name: &TableName,
    redo_from: Option<Time>,
    resources: &Arc<Resources>,
) -> Result<(Difference, Vec<String>)> {
    let overlaid = project.overlaid(resources)?;
    let before = overlaid.open(name).await?.stored;
    let refusals = rehearse(&overlaid, name, redo_from, resources).await?;
    let table = overlaid.open(name).await?;
    let after = table.loaded().map_err(|error| error.at(name))?;
    let before = before.unwrap_or_else(|| Arc::new(after.without_files()));

    let past = overlaid.past_of(name, &table).await?;
    let untracked = past.untracked_columns();
    let has_key = !past.compiler.standing_rows(after.definition())?.key.is_empty();
    let keeps_history = past.compiler.traits().keeps_history;
    let session = Session::new(resources, after.rows());
    // A feed's events change the past too.
    let compared = if keeps_history && (redo_from.is_some() || after.state.is_feed()) {
        Compared::of(session, whole_history(&table, &before)?, whole_history(&table, after)?, Vec::new(), &untracked)
            .await?
    } else if keeps_history && !has_key {
        let old = newest_snapshot(&table, &before, resources).await?;
        let new = newest_snapshot(&table, after, resources).await?;
        Compared::of(session, old, new, Vec::new(), &[]).await?
    } else {
        by_files(&table, &before, after, &untracked, resources).await?
    };
    let difference = Difference { compared, overwritten: Vec::new(), run: None };
    Ok((difference, refusals))
}

/// Runs the table and its ancestors. A guard that refuses an extract is lifted for it, and its message is given back.
async fn rehearse(
    overlaid: &Project,
    name: &TableName,
    redo_from: Option<Time>,
    resources: &Arc<Resources>,
) -> Result<Vec<String>> {
    let only = |table: String| Selection { select: vec![table], ..Selection::default() };
    let selection = Selection { with_ancestors: true, ..only(name.to_string()) };
    let options = ApplyOptions { selection, redo_from, dry_run: true, ..ApplyOptions::default() };
    let first_failure = async |options: &ApplyOptions| -> Result<Option<TableRun>> {
        let run = runner::run_in(overlaid, options, resources.clone()).await?;
        Ok(run.tables.into_iter().find(|record| record.status == Status::Failed))
    };

    let mut refusals = Vec::new();
    let mut failure = first_failure(&options).await?;
    while let Some(record) = failure {
        let message = format!("{}: {}", record.table_fqn, record.error_message.as_deref().unwrap_or_default());
        let is_guard = record.has_failed_with(&[ErrorKind::SnapshotGuard, ErrorKind::ChangeGuard]);
        // A redo is all or nothing, so it cannot go on from a refused date.
        if !is_guard || redo_from.is_some() || refusals.contains(&message) {
            return Err(Error::table("the next run would fail, so it has no changes to show")
                .with_details(message.lines().map(str::to_owned)));
        }
        refusals.push(message);
        let lifted =
            ApplyOptions { selection: only(record.table_fqn), max_missing_ratio: Some(1.0), ..options.clone() };
        failure = match first_failure(&lifted).await? {
            Some(next) => Some(next),
            None => first_failure(&options).await?,
        };
    }
    Ok(refusals)
}

/// Every version or stretch, with its times.
fn whole_history(table: &Table, stored: &Stored) -> Result<Side> {
    let mut columns = compiler_of(stored.definition()).standing_rows(stored.definition())?.columns;
    let validity = ["_valid_from", "_valid_to", "_is_deleted"];
    columns.extend(validity.iter().filter_map(|name| types::find(&stored.columns, name)).cloned());
    Ok(Side { rows: stored_rows(&table.location, stored, |_| true)?, columns })
}

/// A timeline's stored rows nearly all change with each snapshot, so its last snapshots are compared.
async fn newest_snapshot(table: &Table, stored: &Stored, resources: &Arc<Resources>) -> Result<Side> {
    let read = compiler_of(stored.definition()).as_of(stored.definition(), Time::MAX_UTC)?;
    let read = read.ok_or_else(|| Error::internal("a history has no plan"))?;
    Ok(Side::whole(Session::over(resources, &table.location, stored)?.read(&read).await?))
}
