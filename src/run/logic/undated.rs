//! The one load of a `logic` table that does not follow dates.

use std::sync::Arc;

use super::gains::{delivery_of, load_seen_after};
use super::{OpenQuery, QuerySource};
use crate::Result;
use crate::clock::Time;
use crate::config::{Config, TableConfig};
use crate::engine::Resources;
use crate::model::{ParentView, short_hash};
use crate::run::repeats::NewPart;
use crate::store::{LedgerEntry, Table};

/// `table` is `None` if it starts anew.
pub async fn next_undated(
    source: QuerySource,
    config: &TableConfig,
    table: Option<&Table>,
    run_time: Time,
    resources: &Arc<Resources>,
) -> Result<NewPart> {
    let open = OpenQuery::new(source, Vec::new(), resources).await?;
    open.check_uses(config)?;
    let appends = config.rules.takes_rows_again();
    let mut last_load = None;
    if let Some(table) = table.filter(|_| appends || open.source.query.has_new_rows()) {
        last_load = table.ledger().await?.loads().last().cloned();
    }

    let mut view = ParentView::default();
    for name in open.incremental_parents().map(ToString::to_string) {
        view.new_since.extend(last_load.as_ref().and_then(|load| load.saw(&name)).map(|run| (name, run)));
    }
    let mut delivery = open.delivery(None, view);
    // A parent that is only planned counts as loaded.
    if !open.source.planned.is_empty() {
        return Ok(NewPart { delivery: Some(Arc::new(delivery)), notes: Vec::new() });
    }
    if feeds_an_append(&open.source.project.config, config) {
        delivery.label.deliveries = hash_of_deliveries(&open, run_time).await?;
    }
    if let Some(last) = last_load.filter(|_| appends && !open.others.is_empty()) {
        let (mut has_loaded, mut has_delivered) = (false, Vec::new());
        for parent in &open.others {
            let (past, seen) = (open.past_of(parent).await?, last.saw(&parent.name.to_string()).unwrap_or(0));
            let then = load_seen_after(past, seen).map(|load| delivery_of(past, load));
            let mut later = past.ledger.loads().iter().filter(|load| load.execution_id > Some(seen)).peekable();
            has_loaded |= later.peek().is_some();
            if later.any(|load| Some(delivery_of(past, load)) != then) {
                has_delivered.push(&parent.name);
            }
        }
        let is_due = !has_delivered.is_empty() || (has_loaded && is_next_snapshot(&open, &last, run_time));
        if !is_due {
            let note = "nothing to append; no parent has had a new delivery since its last run";
            return Ok(NewPart { delivery: None, notes: vec![note.into()] });
        }
        delivery.refusal = open.refusal_of_run(config, &has_delivered);
    }
    Ok(NewPart { delivery: Some(Arc::new(delivery)), notes: Vec::new() })
}

/// A periodic snapshot has rows for each day, also if its parents' extracts are those of the day before.
fn is_next_snapshot(open: &OpenQuery, last: &LedgerEntry, run_time: Time) -> bool {
    open.lineage.uses_run_time && last.time().is_none_or(|time| time.date_naive() != run_time.date_naive())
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
    hasher.update(open.text_hash().as_bytes());
    if open.lineage.uses_run_time {
        hasher.update(run_time.date_naive().to_string().as_bytes());
    }
    for parent in &open.others {
        let past = open.past_of(parent).await?;
        hasher.update(&past.ledger.loads().last().map_or(0, |load| delivery_of(past, load)).to_le_bytes());
    }
    Ok(Some(short_hash(&hasher)))
}
