//! Looks for the keys of an erasure in a table, and in the quarantine.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use datafusion::logical_expr::{ident, lit};
use futures::TryStreamExt;

use crate::Result;
use crate::compile::EXAMPLES;
use crate::compile::erasure::search::{self, Search};
use crate::config::{TableConfig, TableName};
use crate::engine::{Resources, Session, staged_batch, stored_rows};
use crate::model::row_change::StoredRow;
use crate::model::{ErasureRule, KeyTexts, Owners};
use crate::project::{Project, own_tables};
use crate::store::{OldVersions, Stored, Table};
use crate::text::has_name;
use crate::types::members::columns_and_members;
use crate::types::{self, Column, show_value};

/// The rows that a search finds in one version of a table. `None` if there is no search, as it lacks the columns.
async fn run(
    search: Option<Search>,
    (table, stored): (&Table, &Stored),
    limit: Option<usize>,
    resources: &Arc<Resources>,
) -> Result<Option<RecordBatch>> {
    let Some(Search { read, keys }) = search else { return Ok(None) };
    let session = Session::new(resources, stored.rows());
    session.bind("erased", staged_batch("erased", &keys, resources)?)?;
    session.bind("target", stored_rows(&table.location, stored, |_| true)?)?;
    session.fetch(session.read(&read).await?, limit).await.map(Some)
}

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

/// The places in the rule of the keys that any file has.
pub async fn keys_in_files(table: &Table, rule: &ErasureRule, resources: &Arc<Resources>) -> Result<BTreeSet<usize>> {
    let mut files = AllFiles::of(table)?;
    let mut found = BTreeSet::new();
    while found.len() < rule.keys.len()
        && let Some(stored) = files.next().await?
    {
        let search = search::found_keys(&stored.columns, rule)?;
        let Some(places) = run(search, (table, &stored), None, resources).await? else { continue };
        let places = places.column(0).as_primitive::<Int64Type>();
        found.extend(places.values().iter().filter_map(|&at| usize::try_from(at).ok()));
    }
    Ok(found)
}

/// The same for the rows of a table that have been set aside.
pub async fn keys_in_quarantine(
    project: &Project,
    table: &TableName,
    rule: &ErasureRule,
    resources: &Arc<Resources>,
) -> Result<BTreeSet<usize>> {
    let all = Session::new(resources, 0).frame(own_tables::rows(&project.warehouse, &TableName::quarantine()).await?);
    let own = all.filter(ident("table_fqn").eq(lit(table.to_string())))?.select([ident("row")])?;
    let owners = Owners::new(std::slice::from_ref(rule));
    let mut found = BTreeSet::new();
    let mut batches = own.execute_stream().await?;
    while let Some(batch) = batches.try_next().await? {
        found
            .extend((0..batch.num_rows()).filter_map(|row| owners.key_of(show_value(batch.column(0), row).as_deref())));
    }
    Ok(found)
}

/// A few stored keys that look like those of the rule.
pub async fn near_keys(table: &Table, rule: &ErasureRule, resources: &Arc<Resources>) -> Result<Vec<KeyTexts>> {
    let stored = table.loaded()?;
    run(search::near_keys(&stored.columns, rule)?, (table, stored), Some(EXAMPLES), resources).await.map(texts)
}

/// Whether the table has one of the keys in a column of another type, and spelled otherwise. The text `0042` joins the number 42.
pub async fn has_other_spelling(table: &Table, rule: &ErasureRule, resources: &Arc<Resources>) -> Result<bool> {
    let stored = table.loaded()?;
    let columns = columns_and_members(&stored.columns);
    let has_its_type =
        |part: &Column| types::find(&columns, &part.name).is_none_or(|own| own.data_type == part.data_type);
    if rule.key_columns().iter().all(has_its_type) {
        return Ok(false);
    }
    let near = texts(run(search::near_keys(&stored.columns, rule)?, (table, stored), None, resources).await?);
    let exact: HashSet<_> = rule.keys.iter().collect();
    Ok(near.iter().any(|key| !exact.contains(key)))
}

/// The surrogate keys of the rule's keys. `None` if the table has none that stand for one person for good.
pub async fn surrogate_keys(
    config: &TableConfig,
    table: &Table,
    rule: &ErasureRule,
    resources: &Arc<Resources>,
) -> Result<Option<ErasureRule>> {
    let stored = table.loaded()?;
    let strategy = &config.rules.strategy;
    let column = stored.state.surrogate_key.as_ref().and_then(|name| types::find(&stored.columns, name));
    // A row that is updated in place keeps its surrogate key, also if it comes to belong to another person.
    let is_own_key = stored.state.business_key.iter().all(|name| has_name(&rule.key, name));
    let stays_with_person = strategy.keeps_versions() || (is_own_key && !strategy.removes_rows());
    let Some(column) = column.filter(|_| stays_with_person) else { return Ok(None) };

    let search = search::values_of_keys(&stored.columns, rule, std::slice::from_ref(&column.name))?;
    let values = texts(run(search, (table, stored), None, resources).await?);
    let mut keys = ErasureRule::new(std::slice::from_ref(column), values);
    keys.origin = Some(keys.origin_of(&config.name.to_string()));
    Ok(Some(keys))
}

/// The values that the rows of the rule's keys have, or have had, in some columns.
pub async fn values_in_files(
    table: &Table,
    rule: &ErasureRule,
    asked: &[String],
    resources: &Arc<Resources>,
) -> Result<BTreeSet<KeyTexts>> {
    let mut files = AllFiles::of(table)?;
    let mut values = BTreeSet::new();
    while let Some(stored) = files.next().await? {
        let search = search::values_of_keys(&stored.columns, rule, asked)?;
        values.extend(texts(run(search, (table, &stored), None, resources).await?));
    }
    Ok(values)
}

/// The values that the rows of the rule's keys have in the oldest version whose files are all there.
pub async fn values_in_oldest_version(
    table: &Table,
    rule: &ErasureRule,
    asked: &[String],
    resources: &Arc<Resources>,
) -> Result<BTreeSet<KeyTexts>> {
    let present = table.loaded()?;
    let versions = OldVersions::of(table.clone());
    for version in present.state.lasting.oldest_version..=present.version {
        if let Some(stored) = versions.whole(version).await? {
            let search = search::values_of_keys(&stored.columns, rule, asked)?;
            return Ok(BTreeSet::from_iter(texts(run(search, (table, &stored), None, resources).await?)));
        }
    }
    Ok(BTreeSet::new())
}

/// The answer of a search that asks a question. Of columns that the table no longer has, the worst is assumed.
async fn ask(search: Option<Search>, table: &Table, resources: &Arc<Resources>) -> Result<bool> {
    let answer = run(search, (table, table.loaded()?), None, resources).await?;
    Ok(answer.is_none_or(|answer| StoredRow::all(&answer).any(|row| row.is_true("answer"))))
}

/// Whether most keys by the rule's columns have values of their own in these columns, as they have a name.
pub async fn tell_keys_apart(
    table: &Table,
    rule: &ErasureRule,
    columns: &[String],
    resources: &Arc<Resources>,
) -> Result<bool> {
    ask(search::tell_keys_apart(&table.loaded()?.columns, rule, columns)?, table, resources).await
}

/// Whether the rule's keys have values in these columns that no other row has.
pub async fn are_only_theirs(
    table: &Table,
    rule: &ErasureRule,
    columns: &[String],
    resources: &Arc<Resources>,
) -> Result<bool> {
    ask(search::only_theirs(&table.loaded()?.columns, rule, columns)?, table, resources).await
}

/// Whether a row has a value in one of the columns that the rule erases, and none in its key.
pub async fn has_values_without_key(table: &Table, rule: &ErasureRule, resources: &Arc<Resources>) -> Result<bool> {
    if rule.removes_rows() {
        return Ok(false);
    }
    ask(search::values_without_key(&table.loaded()?.columns, rule)?, table, resources).await
}

/// Whether a table has values in these columns under a surrogate key that its parent no longer has.
///
/// Each table comes with the rule that names its column of those keys.
pub async fn has_lost_keys(
    (parent, in_parent): (&Table, &ErasureRule),
    (table, own): (&Table, &ErasureRule),
    columns: &[String],
    resources: &Arc<Resources>,
) -> Result<bool> {
    let stored = parent.loaded()?;
    let known = run(search::all_keys(&stored.columns, in_parent)?, (parent, stored), None, resources).await?;
    let Some(known) = known else { return Ok(true) };
    ask(search::lost_keys(&table.loaded()?.columns, own, columns, known)?, table, resources).await
}
