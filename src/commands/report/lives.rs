//! The keys that have changed of late, each with its versions, for the report's search.

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use serde::Serialize;

use super::table::TableReport;
use crate::clock::show_time;
use crate::compile::{RowMeaning, compiler_of, lives};
use crate::engine::Session;
use crate::text::has_name;
use crate::types::{self, show_value};
use crate::{Error, Result};

type Text = Option<String>;

/// One table's.
#[derive(Serialize)]
pub struct Lives {
    table: String,
    key: Vec<String>,
    columns: Vec<String>,
    /// The key that has changed last comes first.
    lives: Vec<Life>,
    /// Those that changed longest ago have not had room.
    is_cut: bool,
    #[serde(skip)]
    pub bytes: usize,
    #[serde(skip)]
    room: usize,
}

#[derive(Serialize)]
struct Life {
    key: Vec<Text>,
    versions: Vec<Version>,
}

#[derive(Clone, Default, Serialize)]
struct Version {
    /// `None` if it began before all that is embedded.
    from: Text,
    to: Text,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    /// By the number of its column. An scd1 table tells only the values that have changed.
    values: std::collections::BTreeMap<usize, Text>,
}

/// They take at most `room` bytes. The error says why there are none.
pub async fn of(report: &TableReport<'_>, room: usize) -> Result<Lives> {
    let none = |why: &str| Error::table(format!("Its rows are not in this page, as {why}."));
    let (Ok(table), Some(stored)) = (&report.table, report.stored()) else { return Err(none("it is not loaded")) };
    let state = &stored.state;
    let key = state.business_key.clone();
    let meaning = compiler_of(stored.definition()).traits().row_meaning;
    if key.is_empty() || meaning == RowMeaning::AsDelivered {
        return Err(none("it keeps no changes by key"));
    }
    table.check_not_edited().await?;
    let definition = stored.definition();
    let mut columns = types::names(&compiler_of(definition).source_columns(definition));
    let ignored = &report.config.rules.ignored_among(&stored.columns);
    // A timeline's timestamp is no stored column.
    columns.retain(|name| types::find(&stored.columns, name).is_some());
    columns.retain(|name| !has_name(&report.config.rules.exclude_columns, name));
    columns.retain(|name| !has_name(&key, name) && (meaning == RowMeaning::Latest || !has_name(ignored, name)));

    let session = Session::over(report.resources, &table.location, stored)?;
    let plan = if meaning == RowMeaning::Latest {
        let changes = report.changes().await?;
        let key_in_changes = types::names(&types::columns_of(changes.schema().as_arrow())[..key.len()]);
        session.bind("target", changes)?;
        lives::of_changes(&key_in_changes)?
    } else {
        lives::of_versions(definition, &columns, report.since, report.first_start())?
    };
    let mut lives =
        Lives { table: report.config.name.to_string(), key, columns, lives: Vec::new(), is_cut: false, bytes: 0, room };
    let mut batches = session.frame(session.read(&plan).await?).execute_stream().await?;
    while !lives.is_cut
        && let Some(batch) = batches.try_next().await?
    {
        lives.add(&batch, meaning);
    }
    lives.close_last();
    lives.is_cut |= lives.lives.len() >= lives::MOST_KEYS;
    Ok(lives)
}

fn as_time(text: Text) -> Text {
    text.map(|text| crate::parse_time(&text).map_or(text, show_time))
}

impl Lives {
    pub fn about(&self) -> String {
        let rest = if self.is_cut { " Those that changed earlier had no room." } else { "" };
        format!("This page has the {} key(s) that changed last.{rest}", self.lives.len())
    }

    /// The rows have the key first, and are in the order of the lives.
    fn add(&mut self, batch: &RecordBatch, meaning: RowMeaning) {
        for row in 0..batch.num_rows() {
            let mut cells = batch.columns().iter().map(|column| show_value(column, row));
            let key: Vec<_> = cells.by_ref().take(self.key.len()).collect();
            if self.lives.last().is_none_or(|last| last.key != key) {
                self.close_last();
                if self.is_cut {
                    return;
                }
                self.lives.push(Life { key, versions: Vec::new() });
            }
            let Some(life) = self.lives.last_mut() else { return };
            let mut next = || cells.next().flatten();
            if meaning == RowMeaning::Latest {
                let (time, change, name) = (as_time(next()), next().unwrap_or_default(), next());
                let column = self.columns.iter().position(|column| Some(column) == name.as_ref());
                life.add_change(time, &change, column, next(), next());
            } else {
                let (from, to, deleted) = (as_time(next()), as_time(next()), next().as_deref() == Some("true"));
                life.versions.push(Version { from, to, deleted, values: cells.enumerate().collect() });
            }
        }
    }

    /// Counts the last life, or gives it up if it does not fit. A key is there with all its versions or not at all.
    fn close_last(&mut self) {
        let Some(last) = self.lives.last().filter(|_| !self.is_cut) else { return };
        let bytes = serde_json::json!(last).to_string().replace('<', "\\u003c").len() + 1;
        if self.bytes + bytes > self.room {
            self.lives.pop();
            self.is_cut = true;
        } else {
            self.bytes += bytes;
        }
    }
}

impl Life {
    /// Takes in one row of `changes(t)`.
    fn add_change(&mut self, time: Text, change: &str, column: Option<usize>, old: Text, new: Text) {
        if self.versions.is_empty() && change != "inserted" {
            self.versions.push(Version::default());
        }
        let is_open = self.versions.last().is_some_and(|last| last.from == time && last.to.is_none());
        if !is_open && let Some(last) = self.versions.last_mut().filter(|last| last.to.is_none()) {
            (last.to, last.deleted) = (time.clone(), change == "deleted");
        }
        if !is_open && change != "deleted" {
            let values = self.versions.last().filter(|last| !last.deleted).map(|last| last.values.clone());
            self.versions.push(Version { from: time, values: values.unwrap_or_default(), ..Version::default() });
        }
        let Some(column) = column else { return };
        let ended = self.versions.len() - usize::from(change != "deleted");
        for earlier in self.versions[..ended].iter_mut().filter(|_| change != "inserted") {
            earlier.values.entry(column).or_insert_with(|| old.clone());
        }
        if let Some(last) = self.versions.get_mut(ended) {
            last.values.insert(column, new);
        }
    }
}
