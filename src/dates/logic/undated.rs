//! The one load of a `logic` table that does not follow dates.

use std::sync::Arc;

use super::gains::delivery_of;
use super::{OpenQuery, QuerySource};
use crate::Result;
use crate::clock::Time;
use crate::config::{Config, TableConfig};
use crate::dates::Task;
use crate::dates::repeats::NewPart;
use crate::engine::Resources;
use crate::model::{ParentView, short_hash};
use crate::store::{Ledger, LedgerEntry};

pub async fn next_undated(source: QuerySource, task: &Task<'_>, resources: &Arc<Resources>) -> Result<NewPart> {
    let Task { config, table, run_time, .. } = *task;
    let open = OpenQuery::new(source, Vec::new(), resources).await?;
    open.check_uses(config)?;
    let appends = config.rules.takes_rows_again();
    let records_repeats = config.rules.strategy.replaces_rows();
    let mut ledger = Ledger::default();
    if !task.starts_anew() && (appends || records_repeats || open.source.query.has_new_rows()) {
        ledger = table.ledger().await?;
    }

    open.edits_to_settle(config, &ledger).await?.check_loads(ledger.loads())?;

    let view = ParentView { new_since: open.seen_by(ledger.loads()).await?, ..ParentView::default() };
    let mut delivery = open.delivery(None, view.clone());
    open.record_origins(&mut delivery, config).await?;
    // A parent that is only planned counts as loaded.
    if !open.source.planned.is_empty() {
        return Ok(NewPart { delivery: Some(Arc::new(delivery)), notes: Vec::new() });
    }
    if records_repeats || feeds_an_append(&open.source.project.config, config) {
        delivery.label.upstream.deliveries = hash_of_deliveries(&open, run_time).await?;
    }
    if !appends && !records_repeats {
        return Ok(NewPart { delivery: Some(Arc::new(delivery)), notes: Vec::new() });
    }

    let mut has_delivered: Vec<_> = open.others.iter().map(|parent| &parent.name).collect();
    if let Some(last) = ledger.loads().last()
        && !open.others.is_empty()
    {
        has_delivered = open.delivered_since(last, &view.new_since).await?;
        if has_delivered.is_empty() && !is_next_snapshot(&open, last, run_time).await? {
            if appends {
                let note = "nothing to append; no parent has had a new delivery since its last run";
                return Ok(NewPart { delivery: None, notes: vec![note.into()] });
            }
            // It is a retry of the last load, and stands in for that.
            delivery.label.upstream.repeats.clone_from(&last.upstream.repeats);
            delivery.label.upstream.dated_by.clone_from(&last.upstream.dated_by);
            delivery.label.upstream.is_picked = last.upstream.is_picked;
            return Ok(NewPart { delivery: Some(Arc::new(delivery)), notes: Vec::new() });
        }
    }
    let mut repeats = Vec::from_iter(open.repeat_in_run(&has_delivered));
    repeats.extend(open.repeats_in_undated_parents(&view.new_since).await?);
    if let Some(last) = ledger.loads().last() {
        repeats.extend(open.missed_delivery(last).await?);
    }
    open.judge_repeats(repeats, &mut delivery, config);
    Ok(NewPart { delivery: Some(Arc::new(delivery)), notes: Vec::new() })
}

/// A periodic snapshot has rows for each day, also if its parents' extracts are those of the day before.
async fn is_next_snapshot(open: &OpenQuery, last: &LedgerEntry, run_time: Time) -> Result<bool> {
    if !open.lineage.uses_run_time || last.time().is_some_and(|time| time.date_naive() == run_time.date_naive()) {
        return Ok(false);
    }
    for parent in &open.others {
        let seen = last.saw(&parent.name.to_string());
        if open.past_of(parent).await?.ledger.loads().iter().any(|load| load.execution_id > seen) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn feeds_an_append(config: &Config, table: &TableConfig) -> bool {
    let mut upstream = vec![&table.name];
    for reader in &config.tables {
        if reader.parents.iter().any(|parent| upstream.contains(&parent)) {
            if reader.rules.takes_rows_again() {
                return true;
            }
            upstream.push(&reader.name);
        }
    }
    false
}

/// It tells an `append` table further down that a run of this one is only a retry. `None` if that cannot be told.
async fn hash_of_deliveries(open: &OpenQuery, run_time: Time) -> Result<Option<u64>> {
    let reads_only_parents = !open.tables.is_empty() && open.tables.iter().all(|table| table.configured().is_some());
    if !reads_only_parents || open.source.query.has_new_rows() {
        return Ok(None);
    }
    let mut hasher = blake3::Hasher::new();
    if open.lineage.uses_run_time {
        hasher.update(run_time.date_naive().to_string().as_bytes());
    }
    for parent in &open.others {
        let past = open.past_of(parent).await?;
        hasher.update(&past.ledger.loads().last().map_or(0, |load| delivery_of(past, load)).to_le_bytes());
    }
    Ok(Some(short_hash(&hasher)))
}
