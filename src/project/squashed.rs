//! `_meta.squashed`: the surrogate keys that `alter --squash` has taken away, each with the one that stands for it now.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch, StringViewArray};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::logical_expr::{ident, lit};
use futures::StreamExt;

use super::own_tables;
use crate::Result;
use crate::config::TableName;
use crate::engine::{Resources, Session};
use crate::store::Location;
use crate::types::{self, Column, TEXT, show_value};

/// The kept key for each squashed one.
pub type Mapping = HashMap<i64, i64>;

pub fn columns() -> Vec<Column> {
    let number = |name| Column::new(name, DataType::Int64);
    vec![number("_execution_id"), Column::new("table_fqn", TEXT), number("squashed_key"), number("kept_key")]
}

/// The pairs in the last two columns of some rows.
pub fn pairs_in(rows: &RecordBatch) -> impl Iterator<Item = (i64, i64)> {
    let values = |from_end: usize| rows.column(rows.num_columns() - from_end).as_primitive::<Int64Type>().values();
    values(2).iter().copied().zip(values(1).iter().copied())
}

pub async fn of_table(warehouse: &Location, table: &TableName, resources: &Arc<Resources>) -> Result<Mapping> {
    let session = Session::new(resources, 0);
    let all = session.frame(own_tables::rows(warehouse, &TableName::squashed()).await?);
    let own = all.filter(ident("table_fqn").eq(lit(table.to_string())))?;
    Ok(pairs_in(&session.fetch(own.into_unoptimized_plan(), None).await?).collect())
}

/// Adds the keys of a run. Each key has one row, and none leads to a key that has been squashed in turn.
pub async fn add(
    warehouse: &Location,
    table: &TableName,
    run: i64,
    new: &Mapping,
    resources: &Arc<Resources>,
) -> Result<()> {
    let name = table.to_string();
    let earlier = of_table(warehouse, table, resources).await?;
    if earlier.iter().any(|(squashed, kept)| new.contains_key(squashed) || new.contains_key(kept)) {
        let bring_up_to_date = |rows: RecordBatch| {
            let mut stays = Vec::new();
            let mut kept_keys = Vec::new();
            for (row, (squashed, kept)) in pairs_in(&rows).enumerate() {
                let is_own = show_value(rows.column(1), row).as_ref() == Some(&name);
                stays.push(!(is_own && new.contains_key(&squashed)));
                kept_keys.push(new.get(&kept).copied().filter(|_| is_own).unwrap_or(kept));
            }
            let values = [&rows.columns()[..3], &[Arc::new(Int64Array::from(kept_keys)) as ArrayRef]].concat();
            Ok(filter_record_batch(&RecordBatch::try_new(rows.schema(), values)?, &BooleanArray::from(stays))?)
        };
        own_tables::rewrite(warehouse, &TableName::squashed(), bring_up_to_date).await?;
    }

    let values: Vec<ArrayRef> = vec![
        Arc::new(Int64Array::from_value(run, new.len())),
        Arc::new(StringViewArray::from_iter_values(std::iter::repeat_n(&name, new.len()))),
        Arc::new(Int64Array::from_iter_values(new.keys().copied())),
        Arc::new(Int64Array::from_iter_values(new.values().copied())),
    ];
    let rows = types::batch_of(types::schema_of(&columns()), values, new.len())?;
    own_tables::append(warehouse, &TableName::squashed(), || futures::stream::iter([Ok(rows.clone())]).boxed())
        .await
        .map(drop)
}
