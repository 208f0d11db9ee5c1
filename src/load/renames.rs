//! Tells from the values which delivered column is which stored one, for the advice on a rename.
//!
//! Names alone mislead. If `a, b` come as `b, c`, then `c` is the old `b`, although it is `a` that has gone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::TryStreamExt;

use crate::Result;
use crate::compile::compiler_of;
use crate::engine::{Resources, Session, stored_rows};
use crate::source::Extract;
use crate::store::Table;
use crate::text::{has_name, same_name};
use crate::types::{self, show_value};

const DELIVERED_ROWS: usize = 1000;
const STORED_ROWS: usize = 1_000_000;

/// A value with the key of its row. In a table without a key, that is empty.
type KeyedValue = (Vec<Option<String>>, String);

fn key_of(batch: &RecordBatch, key: &[String], row: usize) -> Vec<Option<String>> {
    key.iter().map(|name| show_value(batch.column_by_name(name)?, row)).collect()
}

fn value_of(batch: &RecordBatch, column: &str, row: usize) -> Option<String> {
    show_value(batch.column_by_name(column)?, row)
}

/// Delivered columns, each with the stored one of another name whose values it has. It is empty if the values do not tell.
pub async fn likely(extract: &Extract, table: &Table, resources: &Arc<Resources>) -> Result<Vec<(String, String)>> {
    let stored = table.loaded()?;
    let key = &stored.state.business_key;
    let mut new_names = types::names(&extract.delivered.columns);
    new_names.retain(|name| !has_name(key, name) && !has_name(&extract.delivered.implied, name));
    let mut old_names = types::names(&compiler_of(stored.definition()).source_columns(stored.definition()));
    old_names.retain(|name| !has_name(key, name));

    // Note which of the delivered columns have each value of the first rows.
    let session = Session::new(resources, 0);
    let sample = session.fetch(extract.plan("source")?, Some(DELIVERED_ROWS)).await?;
    let mut columns_with = HashMap::<KeyedValue, HashSet<usize>>::new();
    let mut sampled_keys = HashSet::new();
    for row in 0..sample.num_rows() {
        let own_key = key_of(&sample, key, row);
        for (new, name) in new_names.iter().enumerate() {
            if let Some(value) = value_of(&sample, name, row) {
                columns_with.entry((own_key.clone(), value)).or_default().insert(new);
            }
        }
        sampled_keys.insert(own_key);
    }

    // Count for each pair of columns the values that they share.
    let mut shared = HashMap::<(usize, usize), HashSet<KeyedValue>>::new();
    let rows = session.frame(stored_rows(&table.location, stored, |_| true)?);
    let mut batches = rows.limit(0, Some(STORED_ROWS))?.execute_stream().await?;
    while let Some(batch) = batches.try_next().await? {
        for row in 0..batch.num_rows() {
            let own_key = key_of(&batch, key, row);
            if !sampled_keys.contains(&own_key) {
                continue;
            }
            for (old, name) in old_names.iter().enumerate() {
                let Some(value) = value_of(&batch, name, row) else { continue };
                let keyed = (own_key.clone(), value);
                for &new in columns_with.get(&keyed).into_iter().flatten() {
                    shared.entry((new, old)).or_default().insert(keyed.clone());
                }
            }
        }
    }
    let scores = shared.into_iter().map(|(pair, values)| (values.len(), pair)).collect();
    Ok(best_pairs(scores, &new_names, &old_names))
}

/// Gives each column its best partner that is still free. `scores` are those of a delivered and a stored column.
fn best_pairs(
    mut scores: Vec<(usize, (usize, usize))>,
    new_names: &[String],
    old_names: &[String],
) -> Vec<(String, String)> {
    // Among equals, a column keeps its name.
    scores.sort_by_key(|&(score, (new, old))| {
        (std::cmp::Reverse(score), !same_name(&new_names[new], &old_names[old]), new, old)
    });
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for (_, (new, old)) in scores {
        if pairs.iter().all(|(taken_new, taken_old)| *taken_new != new && *taken_old != old) {
            pairs.push((new, old));
        }
    }
    pairs.sort_unstable();
    let mut renames: Vec<_> =
        pairs.iter().map(|&(new, old)| (new_names[new].clone(), old_names[old].clone())).collect();
    renames.retain(|(new, old)| !same_name(new, old));

    // A column cannot take a name that another delivered one keeps.
    let is_kept = |name: &str| has_name(new_names, name) && !renames.iter().any(|(new, _)| same_name(new, name));
    if renames.iter().any(|(_, old)| is_kept(old)) { Vec::new() } else { renames }
}
