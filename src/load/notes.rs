//! What a reader of the table should know of a load.

use super::checks;
use crate::Result;
use crate::compile::{MISSED, Measures, Plan};
use crate::config::TableConfig;
use crate::model::{Note, TableRun, Warning, thresholds};
use crate::project::Project;
use crate::source::{self, Extract};
use crate::store::{DataFile, Stored, Table};

/// A missing share is unusual from this size on, if it is also this many times the highest of the table's last runs.
const UNUSUAL_SHARE: f64 = 0.05;
const UNUSUAL_FACTOR: f64 = 10.0;
/// How many of those runs count, and how many it takes to know what is usual.
const COMPARED_RUNS: usize = 10;
const NEEDED_RUNS: usize = 5;

/// `record` has the load's counts and checks. `table` is still as it was before.
pub async fn of_load(
    plan: &Plan,
    measures: &Measures,
    extract: &Extract,
    table: &Table,
    record: &TableRun,
) -> Result<Vec<Note>> {
    let counts = record.counts;
    let mut notes = checks::warnings(&record.checks);
    if counts.duplicates_dropped > 0 {
        notes.push(format!("{} duplicate row(s) dropped", counts.duplicates_dropped).into());
    }
    if counts.null_keys_dropped > 0 {
        notes.push(format!("{} NULL-key row(s) dropped", counts.null_keys_dropped).into());
    }
    if counts.snapshot_deleted > 0 {
        notes.push(format!("snapshot: {} key(s) not in the source were deleted", counts.snapshot_deleted).into());
    }
    let filtered = measures.count("deleted_by_filter");
    if filtered > 0 {
        let said = format!(
            "snapshot: {filtered} of the deleted keys are in the extract, and `where` left them out; \
             to hold the key of a bad row, use `checks` with `on_failure: quarantine`"
        );
        notes.push(said.into());
    }
    let missed = measures.count(MISSED);
    if missed > 0 {
        let said = format!(
            "the cursor had missed {missed} change(s), which are merged now; \
             have each write set it, or raise `lookback` if rows are committed long after their time"
        );
        notes.push(Note::warning(Warning::MissedChanges, said));
    }
    if let Some(said) = on_missing_share(table, record).await? {
        notes.push(Note::warning(Warning::MissingShare, said));
    }
    notes.extend(plan.schema_changes.iter().map(|change| Note::warning(Warning::Drift, format!("schema: {change}"))));

    if counts.duplicates_dropped > 0
        && let Some(path) = source::path_of_copies(&extract.parts)
    {
        let said = format!(
            "these files differ only by a date and repeat keys; to merge them one by one, set `path: \"{path}\"`"
        );
        notes.push(Note::warning(Warning::History, said));
    }
    notes.extend(plan.notes.iter().cloned());
    Ok(notes)
}

/// A run that rewrites many rows to change under 5% of them is told of deletion vectors.
pub fn on_rewritten_rows(plan: &Plan, rewritten: &[DataFile], record: &TableRun) -> Option<Note> {
    let could_mark = plan.builds_on_stored_rows && !plan.next.state.deletion_vectors && !plan.target.rewrites_all;
    let rewritten: usize = rewritten.iter().map(DataFile::live_rows).sum();
    let written = usize::try_from(record.counts.rows_written).ok()?;
    if !could_mark || rewritten < thresholds().vector_rows || written * 20 >= rewritten {
        return None;
    }
    let said =
        format!("{rewritten} rows were rewritten to change {written}; `deletion_vectors: true` would write only those");
    Some(said.into())
}

async fn on_missing_share(table: &Table, record: &TableRun) -> Result<Option<String>> {
    let Some(share) = record.missing_ratio.filter(|share| *share >= UNUSUAL_SHARE) else { return Ok(None) };
    // A load does not need the old commits, so damage to them must not stop it.
    let ledger = match table.ledger().await {
        Err(error) if error.is_damage() => return Ok(None),
        ledger => ledger?,
    };
    let last: Vec<_> = ledger.loads().iter().rev().filter_map(|load| load.missing_ratio).take(COMPARED_RUNS).collect();
    let highest = last.iter().copied().fold(0.0, f64::max);
    if last.len() < NEEDED_RUNS || share <= UNUSUAL_FACTOR * highest {
        return Ok(None);
    }
    Ok(Some(format!(
        "{:.1}% of the keys are missing, and in the last {} runs it was at most {:.1}%; \
         if the extract was short, undo this run with `pipetree restore`, and lower snapshot_max_missing_ratio",
        share * 100.0,
        last.len(),
        highest * 100.0
    )))
}

/// `stored` is what `--init` replaces.
pub fn on_init(project: &Project, config: &TableConfig, stored: &Stored) -> Note {
    let way_back = project.restore_command(&config.name, stored.state.lasting.last_start);
    format!("init: {} row(s) were replaced; to get them back: {way_back}", stored.rows()).into()
}
