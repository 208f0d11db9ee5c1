//! Tells the life of the rows with some values from their stored stretches.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;

use super::TimelineColumns;
use crate::Result;
use crate::compile::reading::Cause;
use crate::model::row_change::{Row, StoredRow};
use crate::model::{RowChange, Timestamp, timestamp};

/// The rows whose stretches end just before a snapshot, and those whose stretches begin with it.
#[derive(Default)]
struct Turn {
    ended: Vec<Row>,
    begun: Vec<Row>,
}

/// `ticks` are all of the timeline's timestamps.
pub fn tell(
    stretches: &RecordBatch,
    timeline: &TimelineColumns,
    ticks: &[i64],
    key: &[String],
) -> Result<Vec<(RowChange, Cause)>> {
    let [from_column, to_column, count_column] = timeline.names.system_columns();
    let mut turns = BTreeMap::<i64, Turn>::new();
    for stretch in StoredRow::all(stretches) {
        let (Some(from), Some(to)) = (stretch.cell(&from_column), stretch.cell(&to_column)) else { continue };
        let from = timestamp::from_array(&from)?[0];
        let to = timestamp::from_array(&to)?[0];
        let mut row = stretch.values(&timeline.values);
        if let Some(copies) = stretch.number(&count_column).filter(|&copies| copies > 1) {
            row.insert(count_column.clone(), copies.into());
        }
        turns.entry(from).or_default().begun.push(row.clone());
        if let Some(&next) = ticks.iter().find(|&&tick| tick > to) {
            turns.entry(next).or_default().ended.push(row);
        }
    }

    let mut changes = Vec::new();
    for (tick, turn) in turns {
        let time = Timestamp::from_tick(tick, timeline.data_type()).to_string();
        for change in RowChange::between_sets(turn.ended, turn.begun, key) {
            changes.push((RowChange { time: Some(time.clone()), ..change }, Cause::Snapshot(tick)));
        }
    }
    Ok(changes)
}
