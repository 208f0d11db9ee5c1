//! Tells a key's life from its stored rows. `columns` are always the table's source columns.

use arrow::array::RecordBatch;

use super::ignored::AS_DELIVERED;
use crate::clock::{self, Time};
use crate::compile::reading::Cause;
use crate::model::audit_columns::CARRIED;
use crate::model::row_change::{Row, StoredRow};
use crate::model::{ChangeKind, RowChange};
use crate::types::Column;
use crate::types::parse::parse_time;
use crate::types::show_value;

/// The changes of one key, as they are told.
struct Life<'a> {
    columns: &'a [Column],
    key: &'a [String],
    /// The values of the version that the next one takes over from, unless the key was deleted in between.
    previous: Option<Row>,
    changes: Vec<(RowChange, Cause)>,
}

fn was_valid(row: StoredRow<'_>) -> bool {
    row.time("_valid_from") != row.time("_valid_to")
}

fn inserted_by(row: StoredRow<'_>) -> Option<i64> {
    row.time("_inserted_at").map(clock::execution_id)
}

impl<'a> Life<'a> {
    fn new(columns: &'a [Column], key: &'a [String]) -> Self {
        Self { columns, key, previous: None, changes: Vec::new() }
    }

    fn record(&mut self, change: RowChange, time: Option<Time>, execution_id: Option<i64>) {
        self.changes.push((RowChange { time: time.map(clock::show_time), execution_id, ..change }, Cause::Stamp));
    }

    /// A row that changes nothing of what was valid.
    fn add_aside(&mut self, kind: ChangeKind, row: StoredRow<'_>) {
        let change = RowChange::between(kind, None, Some(&row.values(self.columns)), self.key);
        self.record(change, row.time("_valid_from"), inserted_by(row));
    }

    /// `deleted_by` is the run to name if the version is marked as deleted.
    fn add_version(&mut self, row: StoredRow<'_>, deleted_by: Option<i64>) {
        let values = row.values(self.columns);
        let previous = self.previous.take();
        let kind = if previous.is_some() { ChangeKind::Updated } else { ChangeKind::Inserted };
        let opening = RowChange::between(kind, previous.as_ref(), Some(&values), self.key);
        self.record(opening, row.time("_valid_from"), inserted_by(row));
        if row.is_true("_is_deleted") {
            let closing = RowChange::between(ChangeKind::Deleted, Some(&values), None, self.key);
            self.record(closing, row.time("_valid_to"), deleted_by);
        } else {
            self.previous = Some(values);
        }
    }
}

fn in_order_of_runs(rows: &RecordBatch) -> Vec<StoredRow<'_>> {
    let mut rows: Vec<_> = StoredRow::all(rows).collect();
    rows.sort_by_key(|row| (row.time("_inserted_at"), row.time("_valid_from"), was_valid(*row)));
    rows
}

/// A version that was current until a later run closed it at its own start did not come late.
fn came_late(row: StoredRow<'_>) -> bool {
    !was_valid(row) && row.time("_updated_at") <= row.time("_inserted_at")
}

/// In the order of the runs.
pub fn of_versions(rows: &RecordBatch, columns: &[Column], key: &[String]) -> Vec<(RowChange, Cause)> {
    let mut life = Life::new(columns, key);
    for row in in_order_of_runs(rows) {
        if came_late(row) {
            life.add_aside(ChangeKind::Late, row);
        } else {
            life.add_version(row, row.number("_execution_id"));
        }
    }
    life.changes.sort_by_key(|(change, _)| change.execution_id);
    life.changes
}

/// The same after a `--rekey`. Before it, several old keys may have had this one's values at once, or one after the other.
///
/// So a version only takes over from one that ended at its start, and one that none takes over from has left the key.
pub fn of_rekeyed_versions(rows: &RecordBatch, columns: &[Column], key: &[String]) -> Vec<(RowChange, Cause)> {
    let mut life = Life::new(columns, key);
    let mut closed: Vec<StoredRow<'_>> = Vec::new();
    for row in in_order_of_runs(rows) {
        if came_late(row) {
            life.add_aside(ChangeKind::Late, row);
            continue;
        }
        let ends_here = |earlier: &StoredRow<'_>| earlier.time("_valid_to") == row.time("_valid_from");
        life.previous = closed.iter().rposition(ends_here).map(|at| closed.remove(at).values(columns));
        life.add_version(row, row.number("_execution_id"));
        if !row.is_true("_is_deleted") && row.time("_valid_to").is_some() {
            closed.push(row);
        }
    }
    for row in closed {
        let leaving = RowChange::between(ChangeKind::Deleted, Some(&row.values(columns)), None, key);
        life.record(leaving, row.time("_valid_to"), row.number("_execution_id"));
    }
    life.changes.sort_by_key(|(change, _)| change.execution_id);
    life.changes
}

/// In the order of the events' own times, whichever runs brought them.
pub fn of_events(rows: &RecordBatch, columns: &[Column], key: &[String]) -> Vec<(RowChange, Cause)> {
    let marks = rows.column_by_name(CARRIED);
    let is_event = |at: usize| marks.and_then(|marks| show_value(marks, at)).is_none_or(|mark| mark != AS_DELIVERED);
    let mut rows: Vec<_> =
        StoredRow::all(rows).enumerate().filter(|(at, _)| is_event(*at)).map(|(_, row)| row).collect();
    // The last row of each time is the one that holds.
    rows.sort_by_key(|row| {
        (row.time("_valid_from"), was_valid(*row), row.time("_updated_at"), row.time("_inserted_at"))
    });
    let times: Vec<_> = rows.chunk_by(|one, next| one.time("_valid_from") == next.time("_valid_from")).collect();
    let holding_at = |time: Option<Time>| {
        let at = times.binary_search_by_key(&time, |rows| rows[0].time("_valid_from")).ok()?;
        times[at].last().copied()
    };

    let mut life = Life::new(columns, key);
    let mut deleted_at = None;
    for (&holding, corrected) in times.iter().filter_map(|rows| rows.split_last()) {
        for &row in corrected {
            life.add_aside(ChangeKind::Corrected, row);
        }
        if was_valid(holding) {
            deleted_at = if holding.is_true("_is_deleted") { holding.time("_valid_to") } else { None };
            let delete_event = holding_at(deleted_at).filter(|row| !was_valid(*row));
            life.add_version(holding, delete_event.and_then(inserted_by).or(holding.number("_execution_id")));
        } else if holding.time("_valid_from") != deleted_at {
            life.add_aside(ChangeKind::Repeated, holding);
        }
    }
    // A delete was told with the version that it ends, and so before that version's repeats.
    life.changes.sort_by_cached_key(|(change, _)| change.time.as_deref().and_then(|time| parse_time(time).ok()));
    life.changes
}
