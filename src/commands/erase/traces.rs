//! Takes erased values out of the quarantine and the run log.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, StringArray};
use arrow::compute::{cast, filter_record_batch};
use arrow::datatypes::DataType;
use serde_json::Value;

use super::part::Part;
use crate::config::TableName;
use crate::model::{ErasureRule, Owner, Owners};
use crate::project::{Project, own_tables, run_log};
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
    own_tables::rewrite(&project.warehouse, &TableName::quarantine(), clear).await?;
    Ok(removed)
}

/// Removes the retracted rows of the erased keys, or their erased columns. It counts those rows.
///
/// `rules` each have the keys as they were given, and then the business keys of those rows if that is another rule. A row
/// that has the columns of neither may be anyone's.
pub async fn clear_retracted(project: &Project, table: &TableName, rules: &[Vec<ErasureRule>]) -> Result<usize> {
    let name = table.to_string();
    let owners: Vec<Vec<_>> = rules.iter().map(|ways| ways.chunks(1).map(Owners::new).collect()).collect();
    let is_theirs = |ways: &[Owners], row: Option<&str>| {
        let answers: Vec<_> = ways.iter().filter_map(|owners| owners.have_stored(row)).collect();
        answers.is_empty() || answers.contains(&true)
    };
    let mut count = 0;
    let clear = |batch: RecordBatch| {
        let mut cleared = Vec::new();
        for (table, row) in texts(&batch, "table_fqn")?.iter().zip(&texts(&batch, "row")?) {
            let theirs = rules.iter().zip(&owners).filter(|(_, ways)| table == Some(&name) && is_theirs(ways, row));
            let theirs: Vec<_> = theirs.map(|(ways, _)| &ways[0]).collect();
            count += usize::from(!theirs.is_empty());
            cleared.push(if theirs.is_empty() { row.map(str::to_owned) } else { without_erased(row, &theirs) });
        }
        let stays = BooleanArray::from_iter(cleared.iter().map(|row| Some(row.is_some())));
        Ok(filter_record_batch(&with_column(&batch, "row", Arc::new(StringArray::from(cleared)))?, &stays)?)
    };
    own_tables::rewrite(&project.warehouse, &TableName::retracted(), clear).await?;
    Ok(count)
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
    own_tables::rewrite(&project.warehouse, &TableName::run_log(), clear).await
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
