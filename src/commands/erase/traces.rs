//! Takes erased values out of the quarantine and the run log.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, StringArray};
use arrow::compute::{cast, filter_record_batch};
use arrow::datatypes::DataType;
use futures::StreamExt;
use serde_json::Value;

use super::part::Part;
use crate::config::TableName;
use crate::engine::{Resources, Session, stored_rows};
use crate::model::{ErasureRule, Owner, Owners, Split, Transition};
use crate::project::{Project, own_tables, run_log};
use crate::store::{Action, Change, Provenance, Purge, Table, Transaction};
use crate::text::has_name;
use crate::types::{self, Strictness};
use crate::{Error, Result};

/// Removes the quarantined rows of the erased keys, and those whose key cannot be told. It counts them for each part.
pub async fn clear_quarantine(project: &Project, parts: &[Part]) -> Result<Vec<usize>> {
    let tables: Vec<_> = parts.iter().map(|part| (part.config.name.to_string(), Owners::new(&part.rules()))).collect();
    let mut removed = vec![0; parts.len()];
    let clear = |batch: RecordBatch| {
        let mut stays = Vec::new();
        for (table, row) in texts(&batch, "table_fqn")?.iter().zip(&texts(&batch, "row")?) {
            let part = tables.iter().position(|(name, _)| table == Some(name));
            let part = part.filter(|&at| parts[at].rebuilds() || tables[at].1.of(row) != Owner::Other);
            if let Some(part) = part {
                removed[part] += 1;
            }
            stays.push(part.is_none());
        }
        Ok(filter_record_batch(&batch, &BooleanArray::from(stays))?)
    };
    rewrite(project, &TableName::quarantine(), clear).await?;
    Ok(removed)
}

/// Removes the retracted rows of the erased keys, or their erased columns. A row that lacks the columns of a key may be anyone's.
pub async fn clear_retracted(project: &Project, parts: &[Part]) -> Result<()> {
    let mut rules = Vec::new();
    for part in parts {
        let table = part.config.name.to_string();
        rules.extend(
            part.rules().into_iter().map(|rule| (table.clone(), Owners::new(std::slice::from_ref(&rule)), rule)),
        );
    }
    let clear = |batch: RecordBatch| {
        let mut cleared = Vec::new();
        for (table, row) in texts(&batch, "table_fqn")?.iter().zip(&texts(&batch, "row")?) {
            let own = rules.iter().filter(|(name, ..)| table == Some(name));
            let theirs: Vec<_> = own.filter(|(_, owners, _)| owners.may_have(row)).map(|(.., rule)| rule).collect();
            cleared.push(if theirs.is_empty() { row.map(str::to_owned) } else { without_erased(row, &theirs) });
        }
        let stays = BooleanArray::from_iter(cleared.iter().map(|row| Some(row.is_some())));
        Ok(filter_record_batch(&with_column(&batch, "row", Arc::new(StringArray::from(cleared)))?, &stays)?)
    };
    rewrite(project, &TableName::retracted(), clear).await
}

/// `None` if one of the rules removes the row.
fn without_erased(row: Option<&str>, rules: &[&ErasureRule]) -> Option<String> {
    let mut members: serde_json::Map<String, Value> = serde_json::from_str(row?).ok()?;
    for (name, value) in &mut members {
        if rules.iter().any(|rule| has_name(&rule.columns, name)) {
            *value = Value::Null;
        }
    }
    (!rules.iter().any(|rule| rule.removes_rows())).then(|| Value::Object(members).to_string())
}

/// Takes the quoted values out of the notes and error messages of these tables' runs.
pub async fn clear_run_log(project: &Project, tables: &[String]) -> Result<()> {
    let clear = |batch: RecordBatch| {
        let mut records = run_log::records_of(&batch)?;
        for record in &mut records {
            if tables.contains(&record.table_fqn) {
                *record = record.without_values();
            }
        }
        let cleared = run_log::batch_of(&records)?;
        let mut batch = batch;
        for name in ["error_message", "notes", "quoted"] {
            if batch.column_by_name(name).is_some() {
                batch = with_column(&batch, name, column(&cleared, name)?.clone())?;
            }
        }
        Ok(batch)
    };
    rewrite(project, &TableName::run_log(), clear).await
}

fn column<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    Ok(batch.column(batch.schema_ref().index_of(name)?))
}

fn texts(batch: &RecordBatch, name: &str) -> Result<StringArray> {
    Ok(cast(column(batch, name)?, &DataType::Utf8)?.as_string().clone())
}

fn with_column(batch: &RecordBatch, name: &str, values: ArrayRef) -> Result<RecordBatch> {
    let at = batch.schema_ref().index_of(name)?;
    let mut columns = batch.columns().to_vec();
    columns[at] = types::convert(&values, columns[at].data_type(), Strictness::Exact)
        .map_err(|_| Error::internal(format!("the run log's column {name} has another type")))?;
    Ok(RecordBatch::try_new(batch.schema(), columns)?)
}

/// Passes all rows of one of pipetree's own tables through `clear`, and leaves no trace of what they were.
async fn rewrite(
    project: &Project,
    name: &TableName,
    mut clear: impl FnMut(RecordBatch) -> Result<RecordBatch>,
) -> Result<()> {
    let rewritten = async {
        let location = project.warehouse.table(name);
        if Table::open_to_append(location.clone()).await?.stored.is_none() {
            if location.names().await?.is_empty() {
                return Ok(());
            }
            // A first append has crashed and left its file. That can go like any orphan once there is a commit.
            own_tables::append(&project.warehouse, name, || Box::pin(futures::stream::empty())).await?;
        }
        let (purge, mut table) = Purge::begin(&location).await?;
        let stored = table.loaded()?.clone();
        let rows = stored_rows(&table.location, &stored, |_| true)?;
        let batches = Session::new(&Resources::standard()?, 0).frame(rows).execute_stream().await?;

        let mut change = Change::of(&stored, Provenance::new(Action::Erase));
        change.remove.clone_from(&stored.files);
        change.state.apply(Transition::Erased(table.next_version()));
        let transaction = Transaction::begin(&table, change, Split::None);
        transaction.attempt(transaction.files().write_all(batches.map(|batch| clear(batch?)))).await?;
        transaction.commit(&mut table).await?;
        purge.finish(&mut table).await.map(drop)
    };
    rewritten.await.map_err(|error: Error| error.at(name))
}
