//! YAML to checked types, in which options that do not fit together cannot be written. Knows nothing of data.

mod checks;
mod deliveries;
mod document;
mod formats;
mod graph;
mod load;
mod merge;
mod node;
mod notifications;
mod recorded;
mod select;
mod setting;
mod system;
mod table;
mod tracking;
mod versions;
pub mod yaml;

use std::path::PathBuf;
use std::sync::Arc;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

pub use checks::{Check, CheckTest, Checks, Freshness, RESULT};
pub use deliveries::{DeliveryRules, OnChangedPast};
pub use document::ConfigOptions;
pub use formats::{CsvOptions, Separator, SourceFormat};
pub use load::json_schema;
pub use merge::changes::{ChangeFormat, event_columns};
pub use notifications::{MessageFormat, Notifications, Occasion};
pub use recorded::RecordedTable;
pub use select::Selection;
pub use setting::{LEFT_OPEN, secret};
pub use system::{BucketSettings, Database, Settings, System, SystemPath, is_endpoint, name_parts};
pub use table::publications::{HardDeletes, Publication, PublishedRows, Style, View};
pub use tracking::{Incremental, Lookback, Replication, Tracking};
pub use versions::VersionMarks;

use self::table::is_folder_name;
use crate::Result;
use crate::clock::Time;
use crate::model::StrategyKind;
use crate::model::audit_columns::is_audit_column;
use crate::syntax::{Condition, Expression, Query};
use crate::text::{has_name, same_name};
use crate::types::Column;
use crate::types::parse::EpochUnit;

/// A whole pipeline file.
#[derive(Debug, Clone)]
pub struct Config {
    /// The file, as it was named. A config that was given as text has none.
    pub path: Option<PathBuf>,
    /// The folder that paths in the file start from.
    pub home: PathBuf,
    pub warehouse: String,
    pub systems: Vec<Arc<System>>,
    /// Parents come before the tables that depend on them.
    pub tables: Vec<Arc<TableConfig>>,
    pub notifications: Notifications,
    pub warnings: Vec<String>,
    /// `--env`, and a `--var` for each variable that it uses, as a run records them.
    pub recorded_flags: Vec<String>,
    /// The flags with which another command reads it in the same way.
    pub given_flags: Vec<String>,
}

/// `schema.table`. Neither part can leave the warehouse folder.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, derive_more::Display, Serialize, Deserialize)]
#[display("{schema}.{table}")]
pub struct TableName {
    pub schema: String,
    pub table: String,
}

impl TableName {
    pub fn run_log() -> Self {
        Self { schema: "_meta".into(), table: "pipeline_run_log".into() }
    }

    pub fn quarantine() -> Self {
        Self { schema: "_meta".into(), table: "quarantine".into() }
    }

    pub fn retracted() -> Self {
        Self { schema: "_meta".into(), table: "retracted".into() }
    }

    pub fn squashed() -> Self {
        Self { schema: "_meta".into(), table: "squashed".into() }
    }

    /// The name that the run log has as `schema.table`. `None` if no config could have it.
    pub fn parse(name: &str) -> Option<Self> {
        let (schema, table) =
            name.split_once('.').filter(|(schema, table)| is_folder_name(schema) && is_folder_name(table))?;
        Some(Self { schema: schema.to_owned(), table: table.to_owned() })
    }

    /// The table of pipetree's own that has this full name.
    pub fn own(name: &str) -> Option<Self> {
        [Self::run_log(), Self::quarantine(), Self::retracted(), Self::squashed()]
            .into_iter()
            .find(|own| own.to_string() == name)
    }
}

#[derive(Debug, Clone)]
pub struct TableConfig {
    pub name: TableName,
    pub layer: String,
    pub input: Input,
    pub rules: Rules,
    pub parents: Vec<TableName>,
    /// It runs once for each date of its parents.
    pub follows_dates: bool,
    /// Those dates are the run times of its parents, as no extract above it has a date.
    pub follows_runs: bool,
    /// Neither the table nor `defaults` has the key `follow_dates`. If it has run by the clock, it then goes on so.
    pub follows_by_default: bool,
    pub freshness: Option<Freshness>,
    pub tags: Vec<String>,
    pub descriptions: Arc<crate::model::Descriptions>,
    pub publications: Vec<Publication>,
    /// Its part of the config, as a run records it.
    pub recorded: Arc<RecordedTable>,
}

/// What decides a table's columns and rows, wherever the rows come from.
#[derive(Debug, Clone)]
pub struct Rules {
    pub strategy: Strategy,
    pub business_key: Vec<String>,
    pub unknown_member: bool,
    pub columns: Vec<(String, DataType)>,
    /// Delivered name and table name.
    pub rename: Vec<(String, String)>,
    /// What a number means in a column that is pinned to a type of times.
    pub epoch: Option<EpochUnit>,
    pub schema_policy: SchemaPolicy,
    pub exclude_columns: Vec<String>,
    /// `source.where`.
    pub filter: Option<Condition>,
    /// `source.derive`.
    pub derived: Vec<(String, Expression)>,
    /// The system's `changes`. The events of `replication` have Debezium's columns.
    pub changes: Option<ChangeFormat>,
    /// How it reads only what has changed in a database.
    pub tracking: Option<Tracking>,
    pub checks: Checks,
    pub deliveries: DeliveryRules,
    /// `None` leaves the table as it is.
    pub deletion_vectors: Option<bool>,
}

#[derive(Debug, Clone)]
pub enum Input {
    Source {
        system: Arc<System>,
        object: SourceObject,
    },
    /// `path` is the file, or else what messages call a query that is written in the config.
    Logic {
        path: String,
        query: Arc<Query>,
    },
}

/// What a table reads of its system.
#[derive(Debug, Clone)]
pub enum SourceObject {
    /// A database's table, or what `{object}` stands for.
    Named(String),
    /// A file with a query in the database's own dialect.
    Query { path: String, sql: String },
}

impl SourceObject {
    /// Its name, or the file of its query.
    pub fn name(&self) -> &str {
        let (Self::Named(name) | Self::Query { path: name, .. }) = self;
        name
    }
}

#[derive(Debug, Clone)]
pub enum Strategy {
    Scd1 { merge: Merge, deletes: Scd1Deletes },
    Scd2 { merge: Merge, deletes: Scd2Deletes },
    Replace,
    Append,
    Timeline(TimelineOptions),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Scd1Deletes {
    Soft,
    Hard,
    Ignore,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scd2Deletes {
    Soft,
    Ignore,
}

#[derive(Debug, Clone, Default)]
pub struct Merge {
    /// Without `_position`, which is no column of the table.
    pub sequence_by: Vec<String>,
    /// After those, a row's place in its extract decides.
    pub orders_by_position: bool,
    pub delete_when: Option<Condition>,
    /// It marks the events of a change feed that delete all keys.
    pub truncate_when: Option<Condition>,
    pub ignore_columns: Vec<String>,
    /// If there are any, all other columns are ignored.
    pub track_columns: Vec<String>,
    pub new_columns: NewColumns,
    pub snapshot: Option<Snapshot>,
    pub max_changed_ratio: Option<f64>,
    /// Without it they are resolved, unless the extract is several daily copies.
    pub on_duplicates: Option<OnDuplicates>,
    pub surrogate_key: Option<String>,
    /// The column that validity comes from. Only scd2 has it.
    pub valid_from: Option<String>,
    pub first_valid_from: Option<Time>,
    /// The zone of those of its values that have none. `None` for UTC.
    pub time_zone: Option<String>,
    pub allow_future: bool,
    /// Without it a change feed's delete has its own time, unless that would undo a stored version.
    pub delete_time: Option<DeleteTime>,
    /// Without it the time orders a change feed, but for the formats that bring a position of their own.
    pub order_by: Option<OrderBy>,
    /// The text that stands for "as before", if it is not Debezium's.
    pub unchanged_value: Option<String>,
    pub partial_updates: PartialUpdates,
    /// The format whose settings fill in those that the table leaves out.
    pub changes: Option<ChangeFormat>,
}

/// What the values of a column do that an extract brings for the first time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum NewColumns {
    #[default]
    Update,
    Fill,
}

/// When a delete of a change feed happens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum DeleteTime {
    Event,
    Run,
}

/// What decides where an event's time and its sequence disagree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum OrderBy {
    Time,
    Sequence,
}

/// The columns in which NULL stands for "as before".
#[derive(Debug, Clone, Default)]
pub enum PartialUpdates {
    #[default]
    Off,
    All,
    Columns(Vec<String>),
}

impl PartialUpdates {
    /// Those that the config names.
    pub fn columns(&self) -> &[String] {
        if let Self::Columns(names) = self { names } else { &[] }
    }
}

impl Merge {
    /// Whether it is left to pipetree to order Debezium's events, which it does by their position.
    pub fn trusts_log_position(&self) -> bool {
        self.order_by.is_none() && self.changes == Some(ChangeFormat::Debezium)
    }

    /// Whether the sequence decides where it disagrees with the time.
    pub fn is_by_sequence(&self) -> bool {
        let has_own_order = matches!(self.changes, Some(ChangeFormat::Debezium | ChangeFormat::Delta));
        self.order_by.map_or(has_own_order, |order| order == OrderBy::Sequence)
    }

    /// Whether each source row is an event.
    pub fn is_feed(&self) -> bool {
        self.valid_from.is_some() && self.snapshot.is_none()
    }
}

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub max_missing_ratio: f64,
    pub allow_empty: bool,
    pub scope: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum OnDuplicates {
    Resolve,
    Fail,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray, Serialize, Deserialize,
)]
#[strum(serialize_all = "snake_case")]
pub enum SchemaPolicy {
    #[default]
    Evolve,
    Ignore,
    Fail,
}

/// An option that is left out takes the stored timeline's value, or the default on a new one.
#[derive(Debug, Clone, Default)]
pub struct TimelineOptions {
    pub timestamp_column: Option<String>,
    pub system_prefix: Option<String>,
}

impl Strategy {
    /// A column of the extract tells its snapshots apart.
    pub fn has_timestamp_column(&self) -> bool {
        matches!(self, Self::Timeline(options) if options.timestamp_column.is_some())
    }

    pub fn kind(&self) -> StrategyKind {
        match self {
            Self::Scd1 { .. } => StrategyKind::Scd1,
            Self::Scd2 { .. } => StrategyKind::Scd2,
            Self::Replace => StrategyKind::Replace,
            Self::Append => StrategyKind::Append,
            Self::Timeline(_) => StrategyKind::Timeline,
        }
    }

    pub fn merge(&self) -> Option<&Merge> {
        match self {
            Self::Scd1 { merge, .. } | Self::Scd2 { merge, .. } => Some(merge),
            Self::Replace | Self::Append | Self::Timeline(_) => None,
        }
    }

    pub fn ignores_deletes(&self) -> bool {
        matches!(
            self,
            Self::Scd1 { deletes: Scd1Deletes::Ignore, .. } | Self::Scd2 { deletes: Scd2Deletes::Ignore, .. }
        )
    }

    /// The snapshot options, if missing keys are deleted and so the guard runs.
    pub fn guard(&self) -> Option<&Snapshot> {
        if self.ignores_deletes() { None } else { self.merge()?.snapshot.as_ref() }
    }

    /// Whether it has a row for each version of a key.
    pub fn keeps_versions(&self) -> bool {
        matches!(self, Self::Scd2 { .. })
    }

    /// Whether it has one row for each key, which it may mark as deleted.
    pub fn marks_rows(&self) -> bool {
        matches!(self, Self::Scd1 { merge, deletes: Scd1Deletes::Soft } if merge.snapshot.is_some() || merge.delete_when.is_some())
    }

    /// Whether a delete takes a key's row out of the table.
    pub fn removes_rows(&self) -> bool {
        matches!(self, Self::Scd1 { deletes: Scd1Deletes::Hard, .. })
    }

    /// Whether each load takes the place of all its rows.
    pub fn replaces_rows(&self) -> bool {
        matches!(self, Self::Replace)
    }
}

impl Rules {
    /// A strategy with no other option.
    pub fn of(strategy: Strategy) -> Self {
        Self {
            strategy,
            business_key: Vec::new(),
            unknown_member: false,
            columns: Vec::new(),
            rename: Vec::new(),
            epoch: None,
            schema_policy: SchemaPolicy::Evolve,
            exclude_columns: Vec::new(),
            filter: None,
            derived: Vec::new(),
            changes: None,
            tracking: None,
            checks: Checks::default(),
            deliveries: DeliveryRules::default(),
            deletion_vectors: None,
        }
    }

    /// Whether each delivery adds to the earlier ones, and is not the source's whole state.
    pub fn accumulates(&self) -> bool {
        matches!(self.strategy, Strategy::Append) || self.strategy.merge().is_some_and(Merge::is_feed)
    }

    /// Whether a query can ask for its `new_rows`. The loads of other tables change the rows that they have.
    pub fn has_new_rows(&self) -> bool {
        self.accumulates() || self.strategy.replaces_rows()
    }

    /// Whether a row that comes again would be in the table twice.
    pub fn takes_rows_again(&self) -> bool {
        matches!(self.strategy, Strategy::Append)
    }

    /// Whether a file that has been loaded has nothing more to say. That is so for the events of any known format.
    pub fn needs_files_once(&self) -> bool {
        self.accumulates() || (self.changes.is_some() && self.strategy.merge().is_some())
    }

    /// Whether it passes over what it has loaded before.
    pub fn remembers_files(&self) -> bool {
        self.needs_files_once() && !self.deliveries.appends_repeats
    }

    /// `source.where`, if the rows that it leaves out tell nothing. Events, truncates and a timeline's copies would.
    pub fn filter_for_source(&self) -> Option<&Condition> {
        let has_truncates = self.strategy.merge().is_some_and(|merge| merge.truncate_when.is_some());
        let needs_all = self.changes.is_some() || has_truncates || matches!(self.strategy, Strategy::Timeline(_));
        if needs_all { None } else { self.filter.as_ref() }
    }

    pub fn pins(&self, column: &str) -> bool {
        self.columns.iter().any(|(name, _)| same_name(name, column))
    }

    pub fn sequence_by(&self) -> &[String] {
        self.strategy.merge().map_or(&[], |merge| &merge.sequence_by)
    }

    pub fn ignore_columns(&self) -> &[String] {
        self.strategy.merge().map_or(&[], |merge| &merge.ignore_columns)
    }

    pub fn track_columns(&self) -> &[String] {
        self.strategy.merge().map_or(&[], |merge| &merge.track_columns)
    }

    /// Whether a change of this column of the table is no update.
    pub fn ignores(&self, column: &str) -> bool {
        let is_own = || is_audit_column(column) || self.surrogate_key().is_some_and(|key| same_name(key, column));
        let is_listed = || has_name(self.track_columns(), column) || has_name(&self.business_key, column);
        has_name(self.ignore_columns(), column) || !(self.track_columns().is_empty() || is_listed() || is_own())
    }

    /// `ignore_columns`, and those of these that `track_columns` leaves out.
    pub fn ignored_among<'c>(&self, columns: impl IntoIterator<Item = &'c Column>) -> Vec<String> {
        let mut names = self.ignore_columns().to_vec();
        for column in columns {
            if self.ignores(&column.name) && !has_name(&names, &column.name) {
                names.push(column.name.clone());
            }
        }
        names
    }

    pub fn surrogate_key(&self) -> Option<&str> {
        self.strategy.merge()?.surrogate_key.as_deref()
    }
}

impl TableConfig {
    /// Whether it reads other tables, for its rows or in a check.
    pub fn has_query(&self) -> bool {
        matches!(self.input, Input::Logic { .. }) || self.rules.checks.has_queries()
    }

    /// Whether it is loaded date by date, from a path with `{date}` or by following its parents.
    ///
    /// It fails if that depends on a path whose secret is not set.
    pub fn has_dates(&self) -> Result<bool> {
        match &self.input {
            Input::Source { system, .. } => system.is_dated(),
            Input::Logic { .. } => Ok(self.follows_dates),
        }
    }
}

impl Config {
    /// The same tables in a new warehouse below this folder, at which all paths then start.
    pub fn with_warehouse_in(self, folder: &std::path::Path) -> Self {
        Self { home: folder.to_owned(), warehouse: "warehouse".into(), ..self }
    }

    /// The tables whose own query may read this one.
    pub fn readers_of(&self, name: &TableName) -> impl Iterator<Item = &Arc<TableConfig>> {
        self.tables
            .iter()
            .filter(move |table| matches!(table.input, Input::Logic { .. }) && table.parents.contains(name))
    }

    /// Whether some table follows the dates of this one.
    pub fn is_followed(&self, name: &TableName) -> bool {
        self.tables.iter().any(|table| table.follows_dates && table.parents.contains(name))
    }
}
