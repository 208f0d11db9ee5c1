//! Looks for the keys of an erasure in a table, and in the quarantine.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use datafusion::logical_expr::{ident, lit};
use futures::TryStreamExt;

use crate::Result;
use crate::compile::EXAMPLES;
use crate::compile::erasure::search::{self, Search};
use crate::config::TableName;
use crate::engine::{Resources, Session, Stage, stored_rows};
use crate::model::row_change::StoredRow;
use crate::model::{ErasureRule, KeyTexts, Owners};
use crate::run::{Project, own_tables};
use crate::store::{OldVersions, Stored, Table};
use crate::types::show_value;

/// The rows that a search finds in one version of a table. `None` if there is no search, as it lacks the columns.
async fn run(
    search: Option<Search>,
    (table, stored): (&Table, &Stored),
    limit: Option<usize>,
    resources: &Arc<Resources>,
) -> Result<Option<RecordBatch>> {
    let Some(Search { read, keys }) = search else { return Ok(None) };
    let (session, stage) = (Session::new(resources, stored.rows()), Stage::new(resources));
    stage.push((0, 0), &keys)?;
    session.bind("erased", stage.finish(keys.schema_ref()).plan("erased")?)?;
    session.bind("target", stored_rows(&table.location, stored, |_| true)?)?;
    session.fetch(session.read(&read).await?, limit).await.map(Some)
}

fn texts(rows: Option<RecordBatch>) -> Vec<KeyTexts> {
    let Some(rows) = rows else { return Vec::new() };
    (0..rows.num_rows()).map(|row| rows.columns().iter().map(|column| show_value(column, row)).collect()).collect()
}

/// The places in the rule of the keys that any file has. A row that has left the table may still be in an old one.
pub async fn keys_in_files(table: &Table, rule: &ErasureRule, resources: &Arc<Resources>) -> Result<BTreeSet<usize>> {
    let (present, versions) = (table.loaded()?, OldVersions::of(table.clone()));
    let (mut found, mut searched) = (BTreeSet::new(), HashSet::new());
    for version in (present.state.oldest_version..=present.version).rev() {
        if found.len() == rule.keys.len() {
            break;
        }
        let Some(stored) = versions.whole(version).await? else { continue };
        let mut stored = Stored::clone(&stored);
        stored.files = stored
            .files
            .iter()
            .filter(|file| searched.insert(file.path.clone()))
            .map(|file| file.without_vector())
            .collect();
        if !stored.files.is_empty()
            && let Some(places) =
                run(search::found_keys(&stored.columns, rule)?, (table, &stored), None, resources).await?
        {
            found.extend(
                places.column(0).as_primitive::<Int64Type>().values().iter().filter_map(|&at| usize::try_from(at).ok()),
            );
        }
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
    let (owners, mut found) = (Owners::new(std::slice::from_ref(rule)), BTreeSet::new());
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

/// The values that the rows of the rule's keys have in one column, each as a key of its own.
pub async fn values_of_keys(
    table: &Table,
    rule: &ErasureRule,
    column: &str,
    resources: &Arc<Resources>,
) -> Result<Vec<KeyTexts>> {
    let stored = table.loaded()?;
    run(search::values_of_keys(&stored.columns, rule, column)?, (table, stored), None, resources).await.map(texts)
}

/// Whether most keys by the rule's columns have a value of their own in this column, as they have a name.
pub async fn tells_keys_apart(
    table: &Table,
    rule: &ErasureRule,
    column: &str,
    resources: &Arc<Resources>,
) -> Result<bool> {
    let stored = table.loaded()?;
    let verdict =
        run(search::tells_keys_apart(&stored.columns, rule, column)?, (table, stored), None, resources).await?;
    Ok(verdict.is_some_and(|verdict| StoredRow::all(&verdict).any(|row| row.is_true("is_own"))))
}
