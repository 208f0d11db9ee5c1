//! `new_rows(t)`: what a parent has gained since a query last saw it.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlanBuilder;

use crate::clock::Time;
use crate::engine::{Resources, Session, fit_columns, no_rows};
use crate::model::short_hash;
use crate::project::{Past, PastRows};
use crate::store::LedgerEntry;
use crate::types;
use crate::{Error, Result};

/// A number that two loads of a table share if the second is only a retry of the first.
pub fn delivery_of(past: &Past, load: &LedgerEntry) -> u64 {
    let mut hasher = blake3::Hasher::new();
    let adds_up = past.compiler.new_rows(past.present.definition(), None).is_ok_and(|plan| plan.is_some());
    if adds_up || (load.source_files.is_empty() && load.upstream.deliveries.is_none()) {
        hasher.update(&load.execution_id.unwrap_or_default().to_le_bytes());
    }
    hasher.update(&load.upstream.deliveries.unwrap_or_default().to_le_bytes());
    for file in &load.source_files {
        hasher.update(file.blake3.as_bytes());
    }
    // With a date or with `--as-of`, the same rows are the delivery of another day.
    if let Some(time) = load.time().filter(|time| Some(*time) != load.started_at()) {
        hasher.update(&time.timestamp_millis().to_le_bytes());
    }
    short_hash(&hasher)
}

/// The last load up to a run, even if it has been undone since.
pub fn load_seen_after(past: &Past, run: i64) -> Option<&LedgerEntry> {
    let version = past.ledger.version_after_run(run)?;
    match past.ledger.position_of(version) {
        Some(position) => past.ledger.loads().get(position),
        None => past.ledger.entries().iter().rfind(|entry| entry.version <= version && entry.is_load()),
    }
}

/// The positions of the loads that a table had after a run. It fails if some of those have been undone.
pub fn loads_after_run(past: &Past, run: i64) -> Result<Vec<usize>> {
    match past.ledger.version_after_run(run).and_then(|version| past.ledger.position_of(version)) {
        Some(last) => Ok((0..=last).collect()),
        None => Err(Error::table(format!(
            "loads that it had after run {run} have been undone, and this table has taken their rows through new_rows"
        ))
        .with_help(
            "put this table back too, with `pipetree restore` to a run before those loads; or load it anew with --init",
        )),
    }
}

/// The latest `_inserted_at` that a table can have had with the load at this position.
///
/// An accepted edit that came before the next load may have added rows. Those are no newer than the load's own.
fn last_stamp_of(past: &Past, position: usize) -> Result<Time> {
    let loads = past.ledger.loads();
    let next_load = loads.get(position + 1).map_or(u64::MAX, |next| next.version);
    let mut last = &loads[position];
    for entry in past.ledger.entries() {
        if entry.accepts && last.version < entry.version && entry.version < next_load {
            last = entry;
        }
    }
    last.started_at().ok_or_else(|| Error::internal("a load has no start"))
}

/// `rows` are the parent with these `loads`. `since` is the run after which the query last saw it, if it has.
pub async fn new_rows(
    past: &Past,
    rows: PastRows,
    loads: &[usize],
    since: Option<i64>,
    resources: &Arc<Resources>,
) -> Result<PastRows> {
    let since = since.filter(|run| *run > 0);
    if !past.compiler.traits().builds_on_stored_rows {
        return of_each_load(past, rows, loads, since).await;
    }
    let last_seen = since.map(|run| loads_after_run(past, run)).transpose()?.and_then(|seen| seen.last().copied());
    let seen_until = last_seen.map(|position| last_stamp_of(past, position)).transpose()?;
    let plan = past.compiler.new_rows(rows.stored.definition(), seen_until)?;
    let plan = plan.ok_or_else(|| Error::table("its loads do not add up, so it has no new_rows"))?;
    let session = Session::new(resources, rows.stored.rows());
    session.bind("target", rows.rows.clone())?;
    Ok(PastRows { rows: session.read(&plan).await?, ..rows })
}

/// Each load of a `replace` table takes the place of the one before, so those that the query has missed are in old versions.
///
/// A query that has never seen it starts with the oldest of those that are left.
async fn of_each_load(past: &Past, last: PastRows, loads: &[usize], since: Option<i64>) -> Result<PastRows> {
    let mut all = LogicalPlanBuilder::from(no_rows(&types::schema_of(&last.columns))?);
    let mut previous = since.and_then(|run| load_seen_after(past, run)).map(|load| delivery_of(past, load));
    let mut new = Vec::new();
    for &position in loads {
        let load = &past.ledger.loads()[position];
        if since.is_some() && load.execution_id <= since {
            continue;
        }
        let delivery = Some(delivery_of(past, load));
        if std::mem::replace(&mut previous, delivery) != delivery {
            new.push(position);
        } else if let Some(retried) = new.last_mut() {
            *retried = position;
        }
    }
    for position in new {
        let Some(rows) = past.rows_of_version(past.ledger.version_after(position)).await? else {
            if since.is_none() {
                continue;
            }
            let run = past.ledger.loads()[position].execution_id.unwrap_or_default();
            return Err(Error::table(format!("the rows of its run {run} are gone, and this table has not had them"))
                .with_help("make it an `append` table, which keeps each load; to go on without those rows, load this table anew with --init"));
        };
        all = all.union(fit_columns(rows.rows, &last.columns)?)?;
    }
    Ok(PastRows { rows: all.build()?, ..last })
}
