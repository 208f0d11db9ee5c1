//! Looks for the keys of an erasure in a table, and in the quarantine.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use datafusion::logical_expr::{ident, lit};
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;

use crate::Result;

use crate::compile::erasure::search::{self, Search};
use crate::config::{TableConfig, TableName};
use crate::engine::{Resources, Session, staged_batch, stored_rows};
use crate::model::row_change::StoredRow;
use crate::model::{ErasureRule, KeyTexts, Owners};
use crate::project::{Project, own_tables, squashed};
use crate::store::{OldVersions, Stored, Table};
use crate::text::has_name;
use crate::types::members::columns_and_members;
use crate::types::{self, Column, show_value};

fn texts(rows: Option<RecordBatch>) -> Vec<KeyTexts> {
    let Some(rows) = rows else { return Vec::new() };
    (0..rows.num_rows()).map(|row| rows.columns().iter().map(|column| show_value(column, row)).collect()).collect()
}

/// Goes through a table's versions from the newest on. A row that has left the table may still be in an old file.
struct AllFiles {
    versions: OldVersions,
    left: RangeInclusive<u64>,
    searched: HashSet<String>,
}

impl AllFiles {
    fn of(table: &Table) -> Result<Self> {
        let present = table.loaded()?;
        let left = present.state.lasting.oldest_version..=present.version;
        Ok(Self { versions: OldVersions::of(table.clone()), left, searched: HashSet::new() })
    }

    /// The next version that has files which no later one has. It has only those, with all their rows.
    async fn next(&mut self) -> Result<Option<Stored>> {
        while let Some(version) = self.left.next_back() {
            let Some(stored) = self.versions.whole(version).await? else { continue };
            let mut stored = Stored::clone(&stored);
            let new = stored.files.iter().filter(|file| self.searched.insert(file.path.clone()));
            stored.files = new.map(|file| file.without_vector()).collect();
            if !stored.files.is_empty() {
                return Ok(Some(stored));
            }
        }
        Ok(None)
    }
}

/// Looks for keys in one table.
#[derive(Clone, Copy)]
pub struct Searcher<'a> {
    pub table: &'a Table,
    pub resources: &'a Arc<Resources>,
}

impl Searcher<'_> {
    /// The rows that a search finds in one version of the table. `None` if there is no search, as it lacks the columns.
    async fn run(self, search: Option<Search>, stored: &Stored, limit: Option<usize>) -> Result<Option<RecordBatch>> {
        let Some(Search { read, keys }) = search else { return Ok(None) };
        let session = Session::new(self.resources, stored.rows());
        session.bind("erased", staged_batch("erased", &keys, self.resources)?)?;
        session.bind("target", stored_rows(&self.table.location, stored, |_| true)?)?;
        session.fetch(session.read(&read).await?, limit).await.map(Some)
    }

    /// The answer of a search that asks a question. Of columns that the table no longer has, the worst is assumed.
    async fn ask(self, search: Option<Search>) -> Result<bool> {
        let answer = self.run(search, self.table.loaded()?, None).await?;
        Ok(answer.is_none_or(|answer| StoredRow::all(&answer).any(|row| row.is_true("answer"))))
    }

    /// The values that the rows of the rule's keys have in some columns of one version.
    async fn values_in(self, stored: &Stored, rule: &ErasureRule, asked: &[String]) -> Result<Vec<KeyTexts>> {
        self.run(search::values_of_keys(&stored.columns, rule, asked)?, stored, None).await.map(texts)
    }

    /// The places in the rule of the keys that any file has.
    pub async fn keys_in_files(self, rule: &ErasureRule) -> Result<BTreeSet<usize>> {
        let mut files = AllFiles::of(self.table)?;
        let mut found = BTreeSet::new();
        while found.len() < rule.keys.len()
            && let Some(stored) = files.next().await?
        {
            let Some(places) = self.run(search::found_keys(&stored.columns, rule)?, &stored, None).await? else {
                continue;
            };
            let places = places.column(0).as_primitive::<Int64Type>();
            found.extend(places.values().iter().filter_map(|&at| usize::try_from(at).ok()));
        }
        Ok(found)
    }

    /// The same for the rows of the table that have been set aside or retracted. `name` is its name.
    pub async fn keys_set_aside(self, project: &Project, name: &TableName, rule: &ErasureRule) -> Result<Vec<usize>> {
        let rows_in = async |kept: TableName| -> Result<DataFrame> {
            let all = Session::new(self.resources, 0).frame(own_tables::rows(&project.warehouse, &kept).await?);
            Ok(all.filter(ident("table_fqn").eq(lit(name.to_string())))?.select([ident("row")])?)
        };
        let own = rows_in(TableName::quarantine()).await?.union(rows_in(TableName::retracted()).await?)?;
        let owners = Owners::new(std::slice::from_ref(rule));
        let mut found = Vec::new();
        let mut batches = own.execute_stream().await?;
        while let Some(batch) = batches.try_next().await? {
            let owner_of = |row| owners.key_of(show_value(batch.column(0), row).as_deref());
            found.extend((0..batch.num_rows()).filter_map(owner_of));
        }
        Ok(found)
    }

    /// Stored keys that look like those of the rule.
    pub async fn near_keys(self, rule: &ErasureRule, limit: Option<usize>) -> Result<Vec<KeyTexts>> {
        let stored = self.table.loaded()?;
        self.run(search::near_keys(&stored.columns, rule)?, stored, limit).await.map(texts)
    }

    /// Whether the table has one of the keys in a column of another type, and spelled otherwise. The text `0042` joins the number 42.
    pub async fn has_other_spelling(self, rule: &ErasureRule) -> Result<bool> {
        let columns = columns_and_members(&self.table.loaded()?.columns);
        let has_its_type =
            |part: &Column| types::find(&columns, &part.name).is_none_or(|own| own.data_type == part.data_type);
        if rule.key_columns().iter().all(has_its_type) {
            return Ok(false);
        }
        let exact: HashSet<_> = rule.keys.iter().collect();
        Ok(self.near_keys(rule, None).await?.iter().any(|key| !exact.contains(key)))
    }

    /// The surrogate keys of the rule's keys. `None` if the table has none that stand for one person for good.
    pub async fn surrogate_keys(self, config: &TableConfig, rule: &ErasureRule) -> Result<Option<ErasureRule>> {
        let stored = self.table.loaded()?;
        let strategy = &config.rules.strategy;
        let column = stored.state.surrogate_key.as_ref().and_then(|name| types::find(&stored.columns, name));
        // A row that is updated in place keeps its surrogate key, also if it comes to belong to another person.
        let is_own_key = stored.state.business_key.iter().all(|name| has_name(&rule.key, name));
        let stays_with_person = strategy.keeps_versions() || (is_own_key && !strategy.removes_rows());
        let (Some(column), true) = (column, stays_with_person) else { return Ok(None) };

        let mut values = self.values_in(stored, rule, std::slice::from_ref(&column.name)).await?;
        // A fact may still have the key of a version that has been squashed.
        if let Some(warehouse) = self.table.location.warehouse() {
            let as_key = |number: i64| vec![Some(number.to_string())];
            let theirs: HashSet<_> = values.iter().cloned().collect();
            let squashed = squashed::of_table(warehouse, &config.name, self.resources).await?.into_iter();
            values.extend(squashed.filter(|(_, kept)| theirs.contains(&as_key(*kept))).map(|(own, _)| as_key(own)));
        }
        let mut keys = ErasureRule::new(std::slice::from_ref(column), values);
        keys.origin = Some(keys.origin_of(&config.name.to_string()));
        Ok(Some(keys))
    }

    /// The values that the rows of the rule's keys have, or have had, in some columns.
    pub async fn values_in_files(self, rule: &ErasureRule, asked: &[String]) -> Result<BTreeSet<KeyTexts>> {
        let mut files = AllFiles::of(self.table)?;
        let mut values = BTreeSet::new();
        while let Some(stored) = files.next().await? {
            values.extend(self.values_in(&stored, rule, asked).await?);
        }
        Ok(values)
    }

    /// The values that the rows of the rule's keys have in the oldest version whose files are all there.
    pub async fn oldest_values(self, rule: &ErasureRule, asked: &[String]) -> Result<BTreeSet<KeyTexts>> {
        let present = self.table.loaded()?;
        let versions = OldVersions::of(self.table.clone());
        for version in present.state.lasting.oldest_version..=present.version {
            if let Some(stored) = versions.whole(version).await? {
                return Ok(BTreeSet::from_iter(self.values_in(&stored, rule, asked).await?));
            }
        }
        Ok(BTreeSet::new())
    }

    /// Whether most keys by the rule's columns have values of their own in these columns, as they have a name.
    pub async fn tell_keys_apart(self, rule: &ErasureRule, columns: &[String]) -> Result<bool> {
        self.ask(search::tell_keys_apart(&self.table.loaded()?.columns, rule, columns)?).await
    }

    /// Whether the rule's keys have values in these columns that no other row has.
    pub async fn are_only_theirs(self, rule: &ErasureRule, columns: &[String]) -> Result<bool> {
        self.ask(search::only_theirs(&self.table.loaded()?.columns, rule, columns)?).await
    }

    /// Whether a row has a value in one of the columns that the rule erases, and none in its key.
    pub async fn has_values_without_key(self, rule: &ErasureRule) -> Result<bool> {
        if rule.removes_rows() {
            return Ok(false);
        }
        self.ask(search::values_without_key(&self.table.loaded()?.columns, rule)?).await
    }

    /// All that the table has in the columns of the rule's key. `None` if it no longer has those.
    pub async fn all_keys(self, rule: &ErasureRule) -> Result<Option<RecordBatch>> {
        let stored = self.table.loaded()?;
        self.run(search::all_keys(&stored.columns, rule)?, stored, None).await
    }

    /// Whether the table has values in these columns under a key that is not among the `known` ones.
    pub async fn has_lost_keys(
        self,
        rule: &ErasureRule,
        columns: &[String],
        known: Option<RecordBatch>,
    ) -> Result<bool> {
        let Some(known) = known else { return Ok(true) };
        self.ask(search::lost_keys(&self.table.loaded()?.columns, rule, columns, known)?).await
    }
}
