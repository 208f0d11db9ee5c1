//! What one run did to one table.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;

use super::change::{Change, Row, json_value};
use crate::compile::{audit, reading, source_columns};
use crate::engine::{Resources, Session, constants, fit_columns, no_rows, stored_rows, time_value};
use crate::store::{Action, Commit, DataFile, Stored, Table};
use crate::timeline::{Timestamp, stored::Timeline};
use crate::types::{self, Column, show_value};
use crate::{Error, Result, clock};

/// What to compare once `old_rows` and `new_rows` are bound.
struct Sides {
    columns: Vec<Column>,
    key: Vec<String>,
    has_late_rows: bool,
}

/// Hands over each change that `commits[at]` made.
pub async fn diff(
    table: &Table,
    commits: &[Commit],
    at: usize,
    resources: &Arc<Resources>,
    mut take: impl FnMut(Change) -> Result<()>,
) -> Result<()> {
    let (present, commit) = (table.loaded()?, &commits[at]);
    let session = Session::new(resources, present.rows());
    let is_in_force = Commit::lineage(commits).iter().any(|load| load.version == commit.version);
    let builds_on_past = commit.action() == Some(Action::Load) || commit.version == 0;
    let added = commit.provenance.as_ref().and_then(|provenance| provenance.snapshots);
    let sides = match (present.state.strategy.as_str(), added) {
        ("scd2", _) if is_in_force && builds_on_past => by_stamps(&session, table, commit).await?,
        ("timeline", Some(ticks)) if is_in_force && builds_on_past => {
            by_snapshots(&session, table, ticks, resources).await?
        }
        _ => by_files(&session, table, commit.version).await?,
    };
    let mut batches = session
        .read(&reading::difference(&sides.columns, &sides.key, sides.has_late_rows)?)
        .await?
        .execute_stream()
        .await?;
    while let Some(batch) = batches.try_next().await? {
        for row in 0..batch.num_rows() {
            let change = show_value(batch.column(0), row).unwrap_or_default();
            let side = |offset: usize| -> Row {
                sides
                    .columns
                    .iter()
                    .enumerate()
                    .map(|(at, column)| (column.name.clone(), json_value(batch.column(2 * at + offset), row)))
                    .collect()
            };
            let old = matches!(change.as_str(), "updated" | "deleted").then(|| side(1));
            let new = (change != "deleted").then(|| side(2));
            take(Change::between(&change, old.as_ref(), new.as_ref(), &sides.key).by(commit.run()))?;
        }
    }
    Ok(())
}

/// An scd2 table keeps which run opened and closed each version, so this needs no old files.
async fn by_stamps(session: &Session, table: &Table, commit: &Commit) -> Result<Sides> {
    let (stored, id) = (table.loaded()?, commit.run().map_or(0, |run| run.execution_id));
    session.bind("target", stored_rows(&table.location, stored, |_| true)?)?;
    session.bind(
        "run",
        constants([("execution_id".into(), id.into()), ("started_at".into(), time_value(clock::start_of(id)))])?,
    )?;
    session.read(&reading::closed_and_opened()?).await?;
    Ok(Sides { columns: source_columns(stored), key: stored.state.business_key.clone(), has_late_rows: true })
}

/// The last snapshot that the run added, against the one before its first.
async fn by_snapshots(
    session: &Session,
    table: &Table,
    (first, last): (i64, i64),
    resources: &Arc<Resources>,
) -> Result<Sides> {
    let timeline = Timeline::of(&table.location, table.loaded()?)?;
    for (name, tick) in
        [("old_rows", timeline.ticks()?.into_iter().rfind(|&tick| tick < first)), ("new_rows", Some(last))]
    {
        let rows = match tick {
            Some(tick) => timeline
                .values_at(Timestamp::from_tick(tick, &timeline.layout.kind), resources)
                .await?
                .into_unoptimized_plan(),
            None => no_rows(&types::schema_of(&timeline.layout.values))?,
        };
        session.bind(name, rows)?;
    }
    Ok(Sides { columns: timeline.layout.values, key: Vec::new(), has_late_rows: false })
}

/// The files that the commit took out, against those that it put in.
async fn by_files(session: &Session, table: &Table, version: u64) -> Result<Sides> {
    let after = table.at(version).await?;
    let before = if version > 0 { table.at(version - 1).await? } else { after.clone() };
    let shown =
        |stored: &Stored| if stored.state.timeline.is_some() { stored.columns.clone() } else { source_columns(stored) };
    let mut columns = shown(&after);
    for old in shown(&before) {
        match columns.iter_mut().find(|new| crate::text::same_name(&new.name, &old.name)) {
            Some(new) if !old.undecided => new.kind = types::common_type(&new.kind, &old.kind).unwrap_or(types::TEXT),
            Some(_) => {}
            None => columns.push(old),
        }
    }
    let has_key = |stored: &Stored| {
        stored.state.strategy.starts_with("scd") && stored.state.business_key == after.state.business_key
    };
    let key = if has_key(&before) && has_key(&after) { after.state.business_key.clone() } else { Vec::new() };
    let marked: Vec<_> =
        columns.iter().cloned().chain(audit::columns("scd1").into_iter().take(usize::from(!key.is_empty()))).collect();
    for (name, own, other) in [("old_rows", &before, &after), ("new_rows", &after, &before)] {
        let shared: HashSet<_> =
            other.files.iter().filter(|_| version > 0 || name == "old_rows").map(|file| &file.path).collect();
        let rows = active_rows(session, table, own, |file| !shared.contains(&file.path)).await?;
        session.bind(name, fit_columns(rows, &marked)?)?;
    }
    Ok(Sides { columns, key, has_late_rows: false })
}

async fn active_rows(
    session: &Session,
    table: &Table,
    stored: &Stored,
    chosen: impl Fn(&DataFile) -> bool,
) -> Result<LogicalPlan> {
    if !table.has_files(&stored.files.iter().filter(|file| chosen(file)).cloned().collect::<Vec<_>>()).await? {
        return Err(Error::table("vacuum has removed the files that would show what this run changed").with_help(
            "`pipetree log` still has its counts; only scd2 tables and timelines keep their past in their rows",
        ));
    }
    let rows = stored_rows(&table.location, stored, chosen)?;
    if stored.state.timeline.is_some() {
        return Ok(rows);
    }
    session.bind("target", rows)?;
    Ok(session.read(&reading::active(&stored.state.strategy)?).await?.into_unoptimized_plan())
}
