//! What a table remembers between runs, as Delta table properties. They change in the same commit as the rows.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Following, Habits, SourceTime, StrategyKind, UnfinishedRedo};
use crate::clock::Time;
use crate::types::{Column, parts};
use crate::{Error, Result};

const FORMAT_PROPERTY: &str = "pipetree.formatVersion";
const NEWEST_FORMAT: u32 = 2;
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

#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub strategy: StrategyKind,
    pub business_key: Vec<String>,
    pub sequence_by: Vec<String>,
    pub surrogate_key: Option<String>,
    pub unknown_member: bool,
    /// The start of the last run that changed the key.
    pub rekeyed_at: Option<Time>,
    pub valid_from: Option<SourceTime>,
    /// The table's rows cannot tell how it was before the run with this start, which changed how validity is derived.
    pub rows_tell_from: Option<Time>,
    /// The columns in which runs may have given a version other values without a stamp. They are those of `ignore_columns`.
    pub refreshed_columns: Vec<String>,
    /// The end of the history that `import` brought.
    pub imported_until: Option<Time>,
    pub timeline: Option<TimelineNames>,
    /// The text of [`TIMESTAMPS_PROPERTY`].
    pub timestamps: Option<String>,
    /// Never goes back.
    pub last_start: Option<Time>,
    /// The highest surrogate key ever given. Never goes back.
    pub last_surrogate: i64,
    pub last_run_time: Option<Time>,
    pub last_extract: Option<Time>,
    pub skipped_extracts: Vec<Time>,
    /// For each date that a date-following table has skipped, the [hash](super::hash_of_extracts) of its parents' extracts.
    pub skipped_because_of: BTreeMap<Time, u64>,
    /// For a skipped date of a table that remembers files, those that it passes over. It still takes any other of that date.
    pub skipped_files: BTreeMap<Time, Vec<String>>,
    /// The start of the first load or the last `--init`, if that had a date. A redo keeps it.
    pub initialized_at: Option<Time>,
    pub following: Option<Following>,
    pub unfinished_redo: Option<UnfinishedRedo>,
    /// Columns that have had no value yet.
    pub undecided_columns: Vec<String>,
    /// The same for the parts of each nested column.
    pub undecided_parts: BTreeMap<String, Vec<parts::Path>>,
    /// Columns that the last delivery lacked.
    pub absent_columns: Vec<String>,
    pub habits: Habits,
    /// A hash of the host and the name of the database that it is loaded from.
    pub database: Option<String>,
    /// Runs mark leaving rows in deletion vectors. Without this, no file of the table has one.
    pub deletion_vectors: bool,
    /// `vacuum` has removed files of the versions before this one. Never goes back.
    pub oldest_version: u64,
    /// Commits up to this version are lost, and its checkpoint stands for them. Never goes back.
    pub log_starts_at: Option<u64>,
    /// The number of the list of erased keys that its rows obey. It is 0 if there is none. Never goes back.
    pub erasure_list: u64,
    /// The version that the last erasure committed. Never goes back.
    pub erased_at: Option<u64>,
    /// Properties that are not ours. They are carried along.
    others: BTreeMap<String, String>,
}

struct Properties(BTreeMap<String, String>);

impl Properties {
    fn take<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        let Some(text) = self.0.remove(&format!("pipetree.{name}")) else { return Ok(T::default()) };
        let parsed = serde_json::from_value(text.as_str().into()).or_else(|_| serde_json::from_str(&text));
        parsed.map_err(|cause| {
            Error::table(format!("the table property pipetree.{name} is damaged: {cause}"))
                .with_help("set it back to its value in the commit before, which is in _delta_log")
        })
    }

    /// Text stands as it is and other values as JSON. A default is left out.
    fn put<T: Serialize + Default + PartialEq>(&mut self, name: &str, value: &T) {
        let text = match serde_json::json!(value) {
            _ if *value == T::default() => return,
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        self.0.insert(format!("pipetree.{name}"), text);
    }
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
        Self {
            strategy,
            business_key: Vec::new(),
            sequence_by: Vec::new(),
            surrogate_key: None,
            unknown_member: false,
            rekeyed_at: None,
            valid_from: None,
            rows_tell_from: None,
            refreshed_columns: Vec::new(),
            imported_until: None,
            timeline: None,
            timestamps: None,
            last_start: None,
            last_surrogate: 0,
            last_run_time: None,
            last_extract: None,
            skipped_extracts: Vec::new(),
            skipped_because_of: BTreeMap::new(),
            skipped_files: BTreeMap::new(),
            initialized_at: None,
            following: None,
            unfinished_redo: None,
            undecided_columns: Vec::new(),
            undecided_parts: BTreeMap::new(),
            absent_columns: Vec::new(),
            habits: Habits::default(),
            database: None,
            deletion_vectors: false,
            oldest_version: 0,
            log_starts_at: None,
            erasure_list: 0,
            erased_at: None,
            others: BTreeMap::new(),
        }
    }

    /// `None` if pipetree did not create the table.
    pub fn from_properties(properties: BTreeMap<String, String>) -> Result<Option<Self>> {
        let mut all = Properties(properties);
        match all.0.remove(FORMAT_PROPERTY) {
            None => return Ok(None),
            Some(version) if (1..=NEWEST_FORMAT).any(|known| version == known.to_string()) => {}
            Some(version) => {
                return Err(Error::table(format!(
                    "it has storage format {version}, and this pipetree knows up to {NEWEST_FORMAT}"
                ))
                .with_help("upgrade pipetree"));
            }
        }
        let name: String = all.take("strategy")?;
        let strategy = StrategyKind::named(&name).ok_or_else(|| {
            Error::table(format!("it has the strategy `{name}`, which this pipetree does not know"))
                .with_help("upgrade pipetree")
        })?;
        let deletion_vectors = all.take("deletionVectors")?;
        if deletion_vectors {
            all.0.remove(VECTORS_PROPERTY);
        }
        Ok(Some(Self {
            strategy,
            deletion_vectors,
            business_key: all.take("businessKey")?,
            sequence_by: all.take("sequenceBy")?,
            surrogate_key: all.take("surrogateKey")?,
            unknown_member: all.take("unknownMember")?,
            rekeyed_at: all.take("rekeyedAt")?,
            valid_from: all.take("validFrom")?,
            rows_tell_from: all.take("rowsTellFrom")?,
            refreshed_columns: all.take("refreshedColumns")?,
            imported_until: all.take("importedUntil")?,
            timeline: all.take("timeline")?,
            timestamps: all.0.remove(TIMESTAMPS_PROPERTY),
            last_start: all.take("lastRunStart")?,
            last_surrogate: all.take("lastSurrogate")?,
            last_run_time: all.take("lastRunTime")?,
            last_extract: all.take("lastExtract")?,
            skipped_extracts: all.take("skippedExtracts")?,
            skipped_because_of: all.take("skippedBecauseOf")?,
            skipped_files: all.take("skippedFiles")?,
            initialized_at: all.take("initializedAt")?,
            following: all.take("following")?,
            unfinished_redo: all.take("unfinishedRedo")?,
            undecided_columns: all.take("undecidedColumns")?,
            undecided_parts: all.take("undecidedParts")?,
            absent_columns: all.take("absentColumns")?,
            habits: all.take("csvHabits")?,
            database: all.take("sourceDatabase")?,
            oldest_version: all.take("oldestVersion")?,
            log_starts_at: all.take("logStartsAt")?,
            erasure_list: all.take("erasureList")?,
            erased_at: all.take("erasedAt")?,
            others: all.0,
        }))
    }

    /// The lowest storage format that holds this table. A release that knows only a lower one would mishandle its rows.
    fn format(&self) -> u32 {
        if self.valid_from.is_some() || self.deletion_vectors || self.erasure_list > 0 { 2 } else { 1 }
    }

    pub fn to_properties(&self) -> BTreeMap<String, String> {
        let mut all = Properties(self.others.clone());
        all.0.insert(FORMAT_PROPERTY.into(), self.format().to_string());
        // The log is the record of every run, so no tool may trim it.
        all.0.insert("delta.enableExpiredLogCleanup".into(), "false".into());
        all.0.extend(self.timestamps.clone().map(|list| (TIMESTAMPS_PROPERTY.to_owned(), list)));
        if self.deletion_vectors {
            all.0.insert(VECTORS_PROPERTY.into(), "true".into());
        }
        all.put("deletionVectors", &self.deletion_vectors);
        all.put("strategy", &self.strategy.name());
        all.put("businessKey", &self.business_key);
        all.put("sequenceBy", &self.sequence_by);
        all.put("surrogateKey", &self.surrogate_key);
        all.put("unknownMember", &self.unknown_member);
        all.put("rekeyedAt", &self.rekeyed_at);
        all.put("validFrom", &self.valid_from);
        all.put("rowsTellFrom", &self.rows_tell_from);
        all.put("refreshedColumns", &self.refreshed_columns);
        all.put("importedUntil", &self.imported_until);
        all.put("timeline", &self.timeline);
        all.put("lastRunStart", &self.last_start);
        all.put("lastSurrogate", &self.last_surrogate);
        all.put("lastRunTime", &self.last_run_time);
        all.put("lastExtract", &self.last_extract);
        all.put("skippedExtracts", &self.skipped_extracts);
        all.put("skippedBecauseOf", &self.skipped_because_of);
        all.put("skippedFiles", &self.skipped_files);
        all.put("initializedAt", &self.initialized_at);
        all.put("following", &self.following);
        all.put("unfinishedRedo", &self.unfinished_redo);
        all.put("undecidedColumns", &self.undecided_columns);
        all.put("undecidedParts", &self.undecided_parts);
        all.put("absentColumns", &self.absent_columns);
        all.put("csvHabits", &self.habits);
        all.put("sourceDatabase", &self.database);
        all.put("oldestVersion", &self.oldest_version);
        all.put("logStartsAt", &self.log_starts_at);
        all.put("erasureList", &self.erasure_list);
        all.put("erasedAt", &self.erased_at);
        all.0
    }

    /// What has removed the files of a version that is gone, as the subject of a sentence.
    pub fn remover_of(&self, version: u64) -> &'static str {
        if Some(version) < self.erased_at { "an erasure" } else { "vacuum" }
    }

    /// Whether it has been loaded, and has never followed the dates of its parents.
    pub fn has_run_by_clock(&self) -> bool {
        self.following.is_none() && self.last_run_time > self.last_extract
    }

    /// Whether each row is an event of a change feed.
    pub fn is_feed(&self) -> bool {
        self.valid_from.as_ref().is_some_and(|time| time.is_feed)
    }

    /// Whether someone has forbidden, with another tool, that rows be changed or removed.
    pub fn is_append_only(&self) -> bool {
        self.others.get("delta.appendOnly").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// This state, with what outlives `--init` and `restore` taken from the present one. No redo outlives them.
    pub fn continuing(self, present: &Self) -> Self {
        Self {
            last_start: present.last_start,
            last_surrogate: present.last_surrogate,
            skipped_extracts: present.skipped_extracts.clone(),
            skipped_because_of: present.skipped_because_of.clone(),
            skipped_files: present.skipped_files.clone(),
            oldest_version: present.oldest_version,
            log_starts_at: present.log_starts_at,
            erasure_list: present.erasure_list,
            erased_at: present.erased_at,
            others: present.others.clone(),
            unfinished_redo: None,
            ..self
        }
    }
}
