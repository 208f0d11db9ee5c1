//! `changes` on a system: the settings that a known format of change events stands for.

use arrow::datatypes::DataType;

use super::MergeKeys;
use crate::config::setting::Word;
use crate::config::{DeleteTime, Merge, OrderBy, Rules};
use crate::model::StrategyKind;
use crate::syntax::Condition;
use crate::text::{has_name, same_name};
use crate::types::{TEXT, timestamptz};

/// The columns that have an event's own fields.
pub mod event_columns {
    /// Debezium's `op`, and the `Op` of DMS.
    pub const OP: &str = "_op";
    pub const EVENT_TIME: &str = "_event_time";
    /// Text whose order in the alphabet is the order in the database's log.
    pub const LOG_POSITION: &str = "_log_position";
    pub const CHANGE_TYPE: &str = "_change_type";
    pub const COMMIT_VERSION: &str = "_commit_version";
    pub const COMMIT_TIMESTAMP: &str = "_commit_timestamp";
    /// It is false for a row of the full load of DMS.
    pub const IS_CHANGE: &str = "_is_change";
    /// What DMS calls [`OP`].
    pub const DMS_OP: &str = "Op";
}

use event_columns::{CHANGE_TYPE, COMMIT_TIMESTAMP, COMMIT_VERSION, DMS_OP, EVENT_TIME, IS_CHANGE, LOG_POSITION, OP};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum ChangeFormat {
    Debezium,
    Dms,
    Delta,
}

impl Word for ChangeFormat {}

fn condition(text: &str) -> Condition {
    Condition::parse(text).expect("the condition is valid")
}

impl ChangeFormat {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The column that tells an event's kind, and the values that it may have.
    pub fn kinds(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Debezium => (OP, &["r", "c", "u", "d", "t"]),
            Self::Dms => (OP, &["I", "U", "D"]),
            Self::Delta => (CHANGE_TYPE, &["insert", "update_preimage", "update_postimage", "delete"]),
        }
    }

    pub fn event_columns(self) -> &'static [&'static str] {
        match self {
            Self::Debezium => &[OP, EVENT_TIME, LOG_POSITION],
            Self::Dms => &[OP, IS_CHANGE],
            Self::Delta => &[CHANGE_TYPE, COMMIT_VERSION, COMMIT_TIMESTAMP],
        }
    }

    /// Sets what `keys` leave out.
    pub(in crate::config) fn fill_in_merge(self, merge: &mut Merge, keys: Option<&MergeKeys>, strategy: StrategyKind) {
        let is_given = |key: &str| keys.is_some_and(|keys| keys.given.contains(&key));
        merge.changes = Some(self);
        let (time, deletes) = match self {
            Self::Debezium => (Some(EVENT_TIME), "_op = 'd'"),
            Self::Dms => (None, "_op = 'D'"),
            Self::Delta => (Some(COMMIT_TIMESTAMP), "_change_type = 'delete'"),
        };
        // Whatever else marks a delete, such an event is never a row with values.
        merge.delete_when = Some(merge.delete_when.take().into_iter().fold(condition(deletes), Condition::or));
        if self == Self::Debezium {
            merge.truncate_when.get_or_insert_with(|| condition("_op = 't'"));
        }
        if strategy == StrategyKind::Scd2 && merge.valid_from.is_none() && time.is_some() {
            merge.valid_from = time.map(str::to_owned);
        }
        if time.is_some() && merge.valid_from.as_deref() == time {
            merge.delete_time.get_or_insert(DeleteTime::Event);
        }

        // One event may be several rows, which only their place tells apart.
        merge.orders_by_position |= self == Self::Debezium || (self == Self::Dms && !is_given("sequence_by"));
        if !is_given("sequence_by") {
            let sequence: &[&str] = match self {
                Self::Debezium if merge.is_feed() => &[LOG_POSITION],
                // A remembered delete needs its time too, to show a log that has started anew.
                Self::Debezium if merge.is_by_sequence() => &[LOG_POSITION, EVENT_TIME],
                Self::Debezium => &[EVENT_TIME, LOG_POSITION],
                Self::Dms => &[IS_CHANGE],
                // A commit that overwrites a table deletes a key and inserts it again. By the alphabet, the insert is later.
                Self::Delta => &[COMMIT_VERSION, CHANGE_TYPE],
            };
            merge.sequence_by = sequence.iter().map(|name| (*name).to_owned()).collect();
            // A row of the full load has the time of its transfer, which may be after that of a change which it lacks.
            if self == Self::Dms && merge.is_feed() && merge.delete_time != Some(DeleteTime::Run) {
                merge.sequence_by.extend(merge.valid_from.clone());
                merge.order_by.get_or_insert(OrderBy::Sequence);
            }
        }

        // The time of a DMS event is in a column that its task names.
        let own_time = merge.valid_from.clone().filter(|_| self == Self::Dms);
        for name in self.event_columns().iter().map(|name| (*name).to_owned()).chain(own_time) {
            if !has_name(&merge.ignore_columns, &name) {
                merge.ignore_columns.push(name);
            }
        }
    }

    /// Adds the names and the types that the event's own fields need.
    pub fn fill_in_rules(self, rules: &mut Rules) {
        rules.changes = Some(self);
        let pins = match self {
            Self::Debezium => vec![(OP, TEXT), (EVENT_TIME, timestamptz()), (LOG_POSITION, TEXT)],
            Self::Dms => vec![(OP, TEXT), (IS_CHANGE, DataType::Boolean)],
            Self::Delta => vec![(CHANGE_TYPE, TEXT)],
        };
        for (name, data_type) in pins {
            if !rules.pins(name) {
                rules.columns.push((name.to_owned(), data_type));
            }
        }
        if self == Self::Dms && !rules.rename.iter().any(|(_, to)| same_name(to, OP)) {
            rules.rename.push((DMS_OP.to_owned(), OP.to_owned()));
        }
    }
}
