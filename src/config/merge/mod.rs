//! The keys under a table's `merge`.

pub(super) mod changes;

use serde_json::{Value, json};

use super::node::Node;
use super::setting::{ColumnNames, Ratio, Setting, Word, parsed_text, section};
use super::table::column_name;
use super::{
    ChangeFormat, DeleteTime, Merge, NewColumns, OnDuplicates, OrderBy, PartialUpdates, Rules, Scd1Deletes, Snapshot,
    Strategy,
};
use crate::clock::Time;
use crate::model::POSITION;
use crate::model::audit_columns::is_audit_column;
use crate::syntax::Condition;
use crate::text::{has_name, same_name};
use crate::types::parse::parse_time;
use crate::types::timestamptz;

section! {
    MergeKeys {
        /// The columns that order a key's rows. The last may be _position, for the row's place in the extract.
        sequence_by: ColumnNames,
        /// A SQL condition that marks a row as a delete.
        delete_when: Condition,
        /// A SQL condition that marks a row as one that deletes all keys.
        truncate_when: Condition,
        /// What a delete does.
        delete_mode: Scd1Deletes,
        /// Columns whose change is stored but is no update.
        ignore_columns: ColumnNames,
        /// The only columns whose change is an update, in place of ignore_columns.
        track_columns: ColumnNames,
        /// With fill, a new column's first values go into the current rows, and are no update.
        new_columns: NewColumns,
        /// The extract is complete, so keys that it lacks are deleted.
        snapshot: bool,
        /// The greatest share of active keys that may be missing; 0.5 by default.
        snapshot_max_missing_ratio: Ratio,
        /// Accept an extract without rows.
        snapshot_allow_empty: bool,
        /// The extract is complete only for the values that it has in these columns.
        snapshot_scope: ColumnNames,
        /// The greatest share of active keys that may be updated.
        max_changed_ratio: Ratio,
        /// What to do when tied rows of one key differ. It is fail by default in a logic table and a change feed.
        on_duplicates: OnDuplicates,
        /// scd2: the column whose date or time starts a version. Without snapshot, each row is an event of a change feed.
        valid_from: TimeColumn,
        /// scd2: the date or time from which a key's very first version is valid, such as 1900-01-01.
        first_valid_from: FirstTime,
        /// With valid_from: accept a time that is more than five minutes ahead of the clock.
        allow_future: bool,
        /// A change feed: whether a delete happens at its own time, or at the run time because it keeps its row's old one.
        delete_time: DeleteTime,
        /// A change feed: what decides where an event's time and its sequence disagree; time by default.
        order_by: OrderBy,
        /// The text that stands for "as before"; __debezium_unavailable_value by default.
        unchanged_value: Placeholder,
        /// With true or a list of columns, NULL in a row that is no delete stands for "as before".
        partial_updates: PartialUpdates,
    }
}

impl Word for Scd1Deletes {}
impl Word for OnDuplicates {}
impl Word for DeleteTime {}
impl Word for OrderBy {}
impl Word for NewColumns {}

impl Setting for PartialUpdates {
    fn read(node: &Node<'_>) -> Option<Self> {
        match node.value.as_bool() {
            Some(true) => Some(Self::All),
            Some(false) => Some(Self::Off),
            None => ColumnNames::read(node).map(|names| Self::Columns(names.0)),
        }
    }

    fn schema() -> Value {
        json!({"anyOf": [bool::schema(), ColumnNames::schema()]})
    }
}

parsed_text!(Placeholder(String), "a text that is not empty", |text| (!text.is_empty()).then(|| text.to_owned()));

parsed_text!(TimeColumn(String), "the name of one column", column_name);
parsed_text!(FirstTime(Time), "a date or time, such as 1900-01-01", |text| parse_time(text).ok());

pub fn merge(keys: &MergeKeys) -> Merge {
    // If `snapshot` itself is wrong, its options are not blamed too.
    if keys.snapshot.value == Some(false) || !keys.snapshot.is_given {
        for option in keys.given.iter().filter(|key| key.starts_with("snapshot_")) {
            keys.spot.child(option).refuse("this needs `snapshot: true`", "add `snapshot: true`, or remove this");
        }
    }
    let snapshot = Snapshot {
        max_missing_ratio: keys.snapshot_max_missing_ratio.value.as_ref().map_or(0.5, |ratio| ratio.0),
        allow_empty: keys.snapshot_allow_empty.value.unwrap_or(false),
        scope: keys.snapshot_scope.names(),
    };
    let mut sequence_by = keys.sequence_by.names();
    let orders_by_position = sequence_by.pop_if(|last| same_name(last, POSITION)).is_some();
    if has_name(&sequence_by, POSITION) {
        keys.sequence_by
            .forbid("no two rows have the same `_position`, so no column after it would count", "put it last");
    }
    Merge {
        sequence_by,
        orders_by_position,
        truncate_when: keys.truncate_when.value.clone(),
        delete_when: keys.delete_when.value.clone(),
        ignore_columns: keys.ignore_columns.names(),
        track_columns: keys.track_columns.names(),
        new_columns: keys.new_columns.value.unwrap_or_default(),
        snapshot: (keys.snapshot.value == Some(true)).then_some(snapshot),
        max_changed_ratio: keys.max_changed_ratio.value.as_ref().map(|ratio| ratio.0),
        on_duplicates: keys.on_duplicates.value,
        surrogate_key: None,
        valid_from: keys.valid_from.value.as_ref().map(|column| column.0.clone()),
        first_valid_from: keys.first_valid_from.value.as_ref().map(|time| time.0),
        time_zone: None,
        allow_future: keys.allow_future.value.unwrap_or(false),
        delete_time: keys.delete_time.value,
        order_by: keys.order_by.value,
        unchanged_value: keys.unchanged_value.value.as_ref().map(|text| text.0.clone()),
        partial_updates: keys.partial_updates.value.clone().unwrap_or_default(),
        changes: None,
    }
}

/// Records the options that are each right, and do not fit the table's other rules or the order of its source's rows.
pub fn check_fit(keys: &MergeKeys, rules: &Rules, has_row_order: bool) {
    let Some(merge) = rules.strategy.merge() else { return };
    if merge.orders_by_position && !has_row_order {
        let help = "order them by a column, such as a log position";
        keys.sequence_by.forbid("the rows of a query, a database or a Delta table have no `_position`", help);
    }
    for name in merge.ignore_columns.iter().filter(|name| has_name(&rules.business_key, name)) {
        keys.ignore_columns.forbid(format!("`{name}` is part of the key"), "take it off this list");
    }

    if keys.ignore_columns.is_given {
        keys.track_columns.forbid("a table has `track_columns` or `ignore_columns`, not both", "remove one");
    }
    if merge.is_feed() && merge.new_columns == NewColumns::Fill {
        keys.new_columns.forbid("each event of a change feed keeps its own values", "remove this");
    }

    let has_time = keys.valid_from.is_given || merge.valid_from.is_some();
    if !has_time {
        keys.allow_future.forbid("this needs `valid_from`", "add `valid_from`, or remove this");
    }
    check_events_fit(keys, merge, has_time && merge.snapshot.is_none());
    if !matches!(rules.strategy, Strategy::Scd2 { .. }) {
        let message = "only scd2 has validity";
        let help = "remove it, or use `strategy: scd2`";
        keys.valid_from.forbid(message, help);
        keys.first_valid_from.forbid(message, help);
        return;
    }
    if merge.is_feed() && keys.snapshot.value.is_some() == keys.snapshot.is_given {
        keys.first_valid_from.forbid(
            "in a change feed an earlier event can always come, so no version is known to be the first",
            "remove it, or add `snapshot: true` if each extract is complete",
        );
    }
    let Some(name) = &merge.valid_from else { return };
    let is_pinned_to_utc = rules.columns.iter().any(|(pinned, to)| same_name(pinned, name) && *to == timestamptz());
    if is_pinned_to_utc && merge.time_zone.is_some() && rules.epoch.is_none() {
        let fault = format!(
            "`{name}` is pinned to timestamptz, which reads a time without an offset as UTC and not in `time_zone`"
        );
        keys.valid_from
            .forbid(fault, "remove the pin; or pin it to string, which takes times with and without an offset");
    }
    if has_name(&rules.business_key, name) {
        keys.valid_from.forbid(format!("`{name}` is part of the key"), "take it out of business_key");
    } else if has_name(&rules.exclude_columns, name) {
        keys.valid_from.forbid(
            format!("`{name}` is in exclude_columns, and so is never read"),
            "take it off that list; to keep it from making versions, put it in ignore_columns",
        );
    } else if is_audit_column(name) {
        keys.valid_from.forbid(
            format!("`{name}` is an audit column, which a source cannot have"),
            "give it another name with `rename:`",
        );
    }
}

/// The same for the options that speak of events. A table whose `valid_from` is wrong still counts as a feed.
fn check_events_fit(keys: &MergeKeys, merge: &Merge, is_feed: bool) {
    let has_sequence = keys.sequence_by.is_given || merge.changes.is_some();
    if merge.snapshot.is_some() {
        keys.truncate_when.forbid("a snapshot deletes the keys that it lacks", "remove this, or `snapshot`");
        if merge.changes.is_some() {
            keys.snapshot.forbid("the system has `changes`, so an extract is not complete", "remove this");
        }
    } else if !is_feed && !has_sequence {
        let help = "add `sequence_by`, which may be [_position]; or make the table a change feed with `valid_from`";
        keys.truncate_when.forbid("nothing tells which rows come before a truncate", help);
    }

    if !is_feed {
        let help = "remove it; a change feed has `valid_from` and no `snapshot`";
        keys.delete_time.forbid("this is for a change feed", help);
        if merge.changes != Some(ChangeFormat::Debezium) {
            keys.order_by.forbid("this is for a change feed", help);
        }
        return;
    }
    if merge.is_by_sequence() && merge.sequence_by.is_empty() {
        let fault = "`order_by: sequence` needs a column in `sequence_by`, as `_position` is not stored";
        let help = "name a column that goes up with each event, or set `order_by: time`";
        let key = if keys.order_by.is_given { &keys.order_by.spot } else { &keys.sequence_by.spot };
        key.refuse(fault, help);
    }
    if !keys.delete_when.is_given && !keys.truncate_when.is_given && merge.changes.is_none() {
        keys.delete_time.forbid("this needs `delete_when`", "add `delete_when`, or remove this");
    } else if merge.delete_time == Some(DeleteTime::Run) {
        if merge.is_by_sequence() || merge.changes == Some(ChangeFormat::Debezium) {
            let fault = "an event that is ordered by its sequence, or is from Debezium, needs a time of its own";
            keys.delete_time.forbid(fault, "set `delete_time: event`");
        }
        keys.truncate_when.forbid(
            "a truncate needs a time of its own, and `delete_time` is `run`",
            "set `delete_time: event`, or leave truncates out with source.where",
        );
    }
}
