//! The run log, `_meta.pipeline_run_log`: a Delta table that every run appends to.
//!
//! It is written apart from the tables. Failing to write it is reported, and fails no table; each table's own commits
//! hold the same rows.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::{DataType, Field};
use futures::StreamExt;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use super::own_tables;
use crate::config::TableName;
use crate::engine::{Resources, Session};
use crate::model::TableRun;
use crate::store::{Location, Table};
use crate::types::{self, Column, TEXT, timestamptz};
use crate::{Error, ErrorKind, Result};

/// A long run writes what it has this often.
const INTERVAL: Duration = Duration::from_secs(5);

/// New columns go to the end, so that programs which read the log as CSV keep working.
pub fn columns() -> Vec<Column> {
    use DataType::{Float64, Int64, Utf8};
    let list = |item| DataType::List(Arc::new(Field::new("element", item, true)));
    let record = |fields: [(&str, DataType); 3]| {
        DataType::Struct(fields.map(|(name, data_type)| Arc::new(Field::new(name, data_type, true))).into())
    };
    let file = record([("path", Utf8), ("size", Int64), ("blake3", Utf8)]);
    let check = record([("name", Utf8), ("on_failure", Utf8), ("failed_rows", Int64)]);
    let quote = record([("note", Int64), ("start", Int64), ("end", Int64)]);
    let groups: [(&[&str], DataType); 26] = [
        (&["_execution_id"], Int64),
        (&["table_fqn", "layer", "strategy", "status"], TEXT),
        (&["attempts"], Int64),
        (&["started_at", "ended_at"], timestamptz()),
        (&["duration_ms", "rows_written", "duplicates_dropped", "null_keys_dropped", "snapshot_deleted"], Int64),
        (&["schema_changes"], list(Utf8)),
        (&["error_type", "error_message"], TEXT),
        (&["run_tags", "notes"], list(Utf8)),
        (&["run_time"], timestamptz()),
        (&["rows_read", "inserted", "updated", "deleted", "late", "unchanged", "deletes_ignored"], Int64),
        (&["table_version"], Int64),
        (&["sql_sha256"], TEXT),
        (&["source_files"], list(file)),
        (&["operation"], TEXT),
        (&["missing_ratio", "missing_limit"], Float64),
        (&["quarantined", "rows_filtered"], Int64),
        (&["checks"], list(check)),
        (&["source_age_ms"], Int64),
        (&["warnings"], list(Utf8)),
        (&["settings_sha256"], TEXT),
        (&["quoted"], list(quote)),
        (&["passed_over"], Int64),
        (&["user_name", "host"], TEXT),
        (&["flags"], list(Utf8)),
        (&["git_commit", "reason"], TEXT),
        (&["slot_bytes"], Int64),
    ];
    groups
        .iter()
        .flat_map(|(names, data_type)| names.iter().map(|name| Column::new(*name, data_type.clone())))
        .collect()
}

/// The rows as a batch in the log's schema.
pub fn batch_of(rows: &[TableRun]) -> Result<arrow::array::RecordBatch> {
    let schema = types::schema_of(&columns());
    let mut decoder =
        arrow::json::ReaderBuilder::new(schema.clone()).with_batch_size(rows.len().max(1)).build_decoder()?;
    decoder.serialize(&rows.iter().map(|row| serde_json::json!(row)).collect::<Vec<_>>())?;
    Ok(decoder.flush()?.unwrap_or_else(|| arrow::array::RecordBatch::new_empty(schema)))
}

/// Gives a warning if the rows are stored and the log's head is not.
pub async fn append(warehouse: &Location, rows: &[TableRun]) -> Result<Option<String>> {
    let batch = batch_of(&rows.iter().map(TableRun::to_store).collect::<Vec<_>>())?;
    own_tables::append(warehouse, &TableName::run_log(), || futures::stream::iter([Ok(batch.clone())]).boxed()).await
}

pub fn warning(error: &Error) -> String {
    format!("the run log could not be written: {}; `pipetree log` still shows the runs that committed", error.message())
}

/// Starts the one writer of this run. It ends when the sender is dropped, and gives its warnings.
pub fn writer(warehouse: Location) -> (UnboundedSender<TableRun>, JoinHandle<Vec<String>>) {
    let (sender, mut receiver) = unbounded_channel();
    let write = async move {
        let mut rows = Vec::new();
        let mut warnings = Vec::new();
        loop {
            let gather = async { while receiver.recv_many(&mut rows, 1000).await > 0 {} };
            let is_over = tokio::time::timeout(INTERVAL, gather).await.is_ok();
            if !rows.is_empty() {
                match append(&warehouse, &rows).await {
                    Ok(warning) => warnings.extend(warning),
                    // The rows are tried again with the next ones, unless they may have landed.
                    Err(error) if !is_over && error.kind() != ErrorKind::CommitUnknown => continue,
                    Err(error) => warnings.push(warning(&error)),
                }
            }
            rows.clear();
            if is_over {
                return warnings;
            }
        }
    };
    (sender, tokio::spawn(write))
}

/// For each table, the version that its last logged run committed.
pub async fn last_versions(warehouse: &Location) -> Result<HashMap<String, u64>> {
    let table = Table::open(warehouse.table(&TableName::run_log())).await?;
    if table.stored.is_none() {
        return Ok(HashMap::new());
    }
    let mut runs = read(warehouse, &Resources::standard()?).await?;
    runs.sort_by_key(|run| run.execution_id);
    Ok(runs.into_iter().filter_map(|run| Some((run.table_fqn, run.table_version?))).collect())
}

pub async fn read(warehouse: &Location, resources: &Arc<Resources>) -> Result<Vec<TableRun>> {
    let rows = own_tables::rows(warehouse, &TableName::run_log()).await?;
    records_of(&Session::new(resources, 0).fetch(rows, None).await?)
}

/// The rows of a batch of the log, which may lack the columns that are newer than it.
pub fn records_of(batch: &arrow::array::RecordBatch) -> Result<Vec<TableRun>> {
    let mut json = arrow::json::LineDelimitedWriter::new(Vec::new());
    json.write(batch)?;
    let json = json.into_inner();
    let rows = serde_json::Deserializer::from_slice(&json).into_iter().collect::<Result<_, _>>();
    rows.map_err(|cause| Error::table(format!("the run log holds a row that pipetree did not write: {cause}")))
}
