//! The retracted rows in the table's present columns, without those that it has got back.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, StringViewArray, new_null_array};
use arrow::datatypes::DataType;
use datafusion::logical_expr::LogicalPlan;
use futures::StreamExt;
use serde_json::Value;

use super::corrections::{Corrections, parsed};
use crate::Result;
use crate::compile::{ReadPlan, retracted};
use crate::engine::{Session, Stage, stored_rows};
use crate::model::row_change::{Row, StoredRow};
use crate::model::{Definition, Key};
use crate::types::{self, Column, Strictness, TEXT};

/// The run that has taken a row out.
pub const RUN: &str = "_retracted_by";
const WHOLE_ROW: &str = "_retracted_row";

pub async fn rows(corrections: &Corrections<'_>, key: Option<&Key>) -> Result<LogicalPlan> {
    let present = &corrections.past.present;
    let mut not_compared = corrections.past.untracked_columns();
    not_compared.extend(corrections.all.iter().flat_map(|correction| correction.withheld.clone()));
    not_compared.extend([RUN, WHOLE_ROW].map(str::to_owned));
    let mut columns = present.columns.clone();
    for column in columns.iter_mut().filter(|column| column.data_type.is_nested()) {
        column.data_type = TEXT;
    }
    let all_columns = [&columns[..], &[Column::new(RUN, DataType::Int64), Column::new(WHOLE_ROW, TEXT)]].concat();
    let schema = types::schema_of(&all_columns);

    let stage = Stage::new(corrections.resources);
    let mut batches = corrections.rows(key).await?.enumerate();
    while let Some((number, batch)) = batches.next().await {
        let batch = batch?;
        let rows: Vec<_> =
            StoredRow::all(&batch).map(parsed).map(|(run, row)| corrections.reshaped(run, row)).collect();
        let mut values: Vec<_> = columns.iter().map(|column| typed_values(&rows, column)).collect::<Result<_>>()?;
        values.push(batch.column(0).clone());
        values.push(Arc::new(StringViewArray::from_iter_values(
            rows.iter().map(|row| serde_json::json!(row).to_string()),
        )));
        stage.push((0, number), &types::batch_of(schema.clone(), values, batch.num_rows())?)?;
    }

    let session = Session::new(corrections.resources, present.rows());
    let retracted_rows = stage.finish(&schema).plan("retracted")?;
    let present_rows = stored_rows(&corrections.past.table().location, present, |_| true)?;
    for (name, mut rows) in [("former", retracted_rows), ("target", present_rows)] {
        if let Some(key) = key {
            session.bind("target", rows)?;
            rows = session.read(&ReadPlan::rows_of(key)?).await?;
        }
        session.bind(name, rows)?;
    }
    let former = Definition { columns: &all_columns, ..present.definition() };
    session.read(&retracted::plan(former, present.definition(), &not_compared)?).await
}

/// One column of some rows. A value is NULL if the column's type has changed since, and cannot hold it.
fn typed_values(rows: &[Row], column: &Column) -> Result<ArrayRef> {
    let text_of = |row: &Row| match row.get(&column.name)? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    };
    if column.data_type == DataType::Binary {
        return Ok(Arc::new(BinaryArray::from_iter(rows.iter().map(|row| hex::decode(text_of(row)?).ok()))));
    }
    let texts: ArrayRef = Arc::new(StringViewArray::from_iter(rows.iter().map(text_of)));
    let convert = |texts: &ArrayRef| types::convert(texts, &column.data_type, Strictness::Pinned).ok();
    if let Some(values) = convert(&texts) {
        return Ok(values);
    }
    let one = |at| convert(&texts.slice(at, 1)).unwrap_or_else(|| new_null_array(&column.data_type, 1));
    let values: Vec<_> = (0..rows.len()).map(one).collect();
    Ok(arrow::compute::concat(&values.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}
