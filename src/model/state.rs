//! What a table remembers between runs, as Delta table properties. They change in the same commit as the rows.

pub(super) mod bookmark;
mod names;
mod transition;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Bookmark, DateMemory, Habits, SourceTime, StrategyKind};
use crate::clock::Time;
use crate::types::{Column, parts};
use crate::{Error, Result};

pub use names::{ColumnChange, Renaming};
pub use transition::Transition;

const FORMAT_PROPERTY: &str = "pipetree.formatVersion";
const STRATEGY_PROPERTY: &str = "pipetree.strategy";
const NEWEST_FORMAT: u32 = 3;
const VECTORS_PROPERTY: &str = "delta.enableDeletionVectors";

/// The timestamps of a timeline's snapshots.
pub const TIMESTAMPS_PROPERTY: &str = "adp.timestamps";

/// A timeline's options, as stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimelineNames {
    pub timestamp_column: String,
    pub system_prefix: String,
}

impl TimelineNames {
    /// FROM, TO and COUNT.
    pub fn system_columns(&self) -> [String; 3] {
        ["FROM_TIMESTAMP", "TO_TIMESTAMP", "COUNT"].map(|name| format!("{}{name}", self.system_prefix))
    }
}

/// The ignored columns in which a feed's version shows the value of its last repeat.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LatestColumns {
    pub now: Vec<String>,
    /// Those, and the ones that earlier configs have had.
    pub ever: Vec<String>,
}

/// One file of remembered deletes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RememberedFile {
    pub name: String,
    /// How many rows it was written with.
    pub rows: usize,
    /// The columns that have been renamed since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed: Vec<ColumnChange>,
}

/// One version of another tool's Delta table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceVersion {
    pub table_id: String,
    pub version: u64,
}

/// Each field is the property `pipetree.<its name in camel case>`. Text stands as it is, other values as JSON, and a default is left out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    #[serde(skip)]
    pub strategy: StrategyKind,
    pub business_key: Vec<String>,
    pub sequence_by: Vec<String>,
    pub surrogate_key: Option<String>,
    pub unknown_member: bool,
    /// The start of the last run that changed the key.
    pub rekeyed_at: Option<Time>,
    pub valid_from: Option<SourceTime>,
    /// It has been loaded with `merge.truncate_when`, so it may hold truncates.
    pub takes_truncates: bool,
    /// The table's rows cannot tell how it was before the run with this start, which changed how validity is derived.
    pub rows_tell_from: Option<Time>,
    /// The columns in which runs may have given a version other values without a stamp. They are those of `ignore_columns`.
    pub refreshed_columns: Vec<String>,
    /// It has the audit column `_carried`. A feed that has it keeps every event.
    pub marks_carried: bool,
    /// The columns in which a row may have the value of the row before it.
    pub carried_columns: Vec<String>,
    pub latest_columns: LatestColumns,
    /// The columns of the sequence that are positions in PostgreSQL's log, if the table's past is told in that order.
    pub log_positions: Vec<String>,
    /// The start of the last run in which a late event gave stored ones other values or another time.
    pub refilled_at: Option<Time>,
    /// The files that have the deletes which its rows do not show, oldest first.
    pub remembered: Vec<RememberedFile>,
    /// How far the change data feed of a Delta source has been merged.
    pub source_version: Option<SourceVersion>,
    /// How far its database has been read, with a cursor or through the log.
    pub bookmark: Option<Bookmark>,
    /// The end of the history that `import` brought.
    pub imported_until: Option<Time>,
    pub timeline: Option<TimelineNames>,
    /// The text of [`TIMESTAMPS_PROPERTY`].
    #[serde(skip)]
    pub timestamps: Option<String>,
    pub last_run_time: Option<Time>,
    pub last_extract: Option<Time>,
    /// The start of the first load or the last `--init`, if that had a date. A redo keeps it.
    pub initialized_at: Option<Time>,
    #[serde(flatten)]
    pub dates: DateMemory,
    /// Columns that have had no value yet.
    pub undecided_columns: Vec<String>,
    /// The same for the parts of each nested column.
    pub undecided_parts: BTreeMap<String, Vec<parts::Path>>,
    /// Columns that the last delivery lacked.
    pub absent_columns: Vec<String>,
    /// Those that `alter` has dropped. A restore to before that brings one back, and a redo does not.
    pub dropped_columns: Vec<ColumnChange>,
    #[serde(rename = "csvHabits")]
    pub habits: Habits,
    /// A hash of the host and the name of the database that it is loaded from.
    #[serde(rename = "sourceDatabase")]
    pub database: Option<String>,
    /// Runs mark leaving rows in deletion vectors. Without this, no file of the table has one.
    pub deletion_vectors: bool,
    #[serde(flatten)]
    pub lasting: Lasting,
}

/// The part of the state that never goes back, not even with `--init` or `restore`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lasting {
    #[serde(rename = "lastRunStart")]
    pub last_start: Option<Time>,
    /// The highest surrogate key ever given.
    pub last_surrogate: i64,
    /// `vacuum` has removed files of the versions before this one.
    pub oldest_version: u64,
    /// Commits up to this version are lost, and its checkpoint stands for them.
    pub log_starts_at: Option<u64>,
    /// The number of the list of erased keys that its rows obey. It is 0 if there is none.
    pub erasure_list: u64,
    /// The version that the last erasure committed.
    pub erased_at: Option<u64>,
    /// Its earlier versions are read under the new names.
    pub renamed_columns: Vec<ColumnChange>,
    /// The tables above it that have another name than its earlier commits say.
    pub renamed_parents: Vec<Renaming>,
    /// The last change of its own name.
    pub last_move: Option<Renaming>,
    /// Properties that are not ours. They are carried along.
    #[serde(skip)]
    others: BTreeMap<String, String>,
}

/// The value that a property's text stands for. Only the field's type tells whether that is the text itself.
fn parse_property(name: &str, text: &str) -> Result<Value> {
    let checked = |value: Value| State::deserialize(json!({ name: &value })).map(|_| value);
    checked(text.into()).or_else(|_| checked(serde_json::from_str(text)?)).map_err(|cause| {
        Error::table(format!("the table property pipetree.{name} is damaged: {cause}"))
            .with_help("set it back to its value in the commit before, which is in _delta_log")
    })
}

impl State {
    /// Remembers which of the table's columns, and which parts of them, have had no value yet.
    pub fn set_undecided(&mut self, columns: &[Column]) {
        let wholly = columns.iter().filter(|column| column.undecided);
        self.undecided_columns = wholly.map(|column| column.name.clone()).collect();
        let partly = columns.iter().filter(|column| !column.undecided_parts.is_empty());
        self.undecided_parts = partly.map(|column| (column.name.clone(), column.undecided_parts.clone())).collect();
    }

    /// The state of a table that has had no run yet.
    pub fn new(strategy: StrategyKind) -> Self {
        Self { strategy, ..Self::default() }
    }

    /// Each field under the name of its property, without `pipetree.`.
    fn fields(&self) -> Map<String, Value> {
        json!(self).as_object().cloned().unwrap_or_default()
    }

    /// `None` if pipetree did not create the table.
    pub fn from_properties(mut properties: BTreeMap<String, String>) -> Result<Option<Self>> {
        match properties.remove(FORMAT_PROPERTY) {
            None => return Ok(None),
            Some(version) if (1..=NEWEST_FORMAT).any(|known| version == known.to_string()) => {}
            Some(version) => {
                let fault = format!("it has storage format {version}, and this pipetree knows up to {NEWEST_FORMAT}");
                return Err(Error::table(fault).with_help("upgrade pipetree"));
            }
        }
        let name = properties.remove(STRATEGY_PROPERTY).unwrap_or_default();
        let strategy = StrategyKind::named(&name).ok_or_else(|| {
            Error::table(format!("it has the strategy `{name}`, which this pipetree does not know"))
                .with_help("upgrade pipetree")
        })?;

        let mut fields = Map::new();
        for name in Self::default().fields().keys() {
            if let Some(text) = properties.remove(&format!("pipetree.{name}")) {
                fields.insert(name.clone(), parse_property(name, &text)?);
            }
        }
        let mut state = Self::deserialize(fields).map_err(|cause| Error::internal(cause.to_string()))?;
        state.strategy = strategy;
        state.timestamps = properties.remove(TIMESTAMPS_PROPERTY);
        if state.deletion_vectors {
            properties.remove(VECTORS_PROPERTY);
        }
        state.lasting.others = properties;
        Ok(Some(state))
    }

    /// The lowest storage format that holds this table. A release that knows only a lower one would mishandle its rows.
    fn format(&self) -> u32 {
        let Lasting { renamed_columns, renamed_parents, last_move, .. } = &self.lasting;
        let has_new_names = !renamed_columns.is_empty() || !renamed_parents.is_empty() || last_move.is_some();
        if self.marks_carried || !self.remembered.is_empty() || self.source_version.is_some() || has_new_names {
            return 3;
        }
        if self.valid_from.is_some() || self.deletion_vectors || self.lasting.erasure_list > 0 { 2 } else { 1 }
    }

    pub fn to_properties(&self) -> BTreeMap<String, String> {
        let mut properties = self.lasting.others.clone();
        properties.insert(FORMAT_PROPERTY.into(), self.format().to_string());
        properties.insert(STRATEGY_PROPERTY.into(), self.strategy.name().into());
        // The log is the record of every run, so no tool may trim it.
        properties.insert("delta.enableExpiredLogCleanup".into(), "false".into());
        if let Some(list) = &self.timestamps {
            properties.insert(TIMESTAMPS_PROPERTY.into(), list.clone());
        }
        if self.deletion_vectors {
            properties.insert(VECTORS_PROPERTY.into(), "true".into());
        }

        let defaults = Self::default().fields();
        for (name, value) in self.fields() {
            if defaults.get(&name) != Some(&value) {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                properties.insert(format!("pipetree.{name}"), text);
            }
        }
        properties
    }

    /// What has removed the files of a version that is gone, as the subject of a sentence.
    pub fn remover_of(&self, version: u64) -> &'static str {
        if Some(version) < self.lasting.erased_at { "an erasure" } else { "vacuum" }
    }

    /// Whether it has been loaded, and has never followed the dates of its parents.
    pub fn has_run_by_clock(&self) -> bool {
        self.dates.following.is_none() && self.last_run_time > self.last_extract
    }

    /// Whether each row is an event of a change feed.
    pub fn is_feed(&self) -> bool {
        self.valid_from.as_ref().is_some_and(|time| time.is_feed)
    }

    /// Whether someone has forbidden, with another tool, that rows be changed or removed.
    pub fn is_append_only(&self) -> bool {
        self.lasting.others.get("delta.appendOnly").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// This state, with what outlives `--init` and `restore` taken from the present one. The skipped dates do, and no redo does.
    pub fn continuing(mut self, present: &Self) -> Self {
        for renaming in present.lasting.renamed_parents.iter().skip(self.lasting.renamed_parents.len()) {
            self.dates.following.iter_mut().for_each(|following| renaming.rename_key(&mut following.parents));
        }
        let dates = DateMemory { following: self.dates.following, unfinished_redo: None, ..present.dates.clone() };
        Self { dates, lasting: present.lasting.clone(), ..self }
    }
}
