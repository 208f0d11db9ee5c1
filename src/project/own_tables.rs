//! The Delta tables under `_meta` that runs append to: the run log and the quarantine.

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use futures::stream::BoxStream;

use super::retry::Retry;
use super::run_log;
use crate::config::TableName;
use crate::engine::{fit_columns, no_rows, stored_rows};
use crate::model::{Split, State, StrategyKind};
use crate::source;
use crate::store::{Action, Change, Location, NewFiles, Provenance, Table};
use crate::types::{self, Column, TEXT};
use crate::{ErrorKind, Result};

fn columns_of(name: &TableName) -> Vec<Column> {
    if *name == TableName::quarantine() { quarantine_columns() } else { run_log::columns() }
}

/// That of a table whose rows are only ever added.
pub fn plain_state() -> State {
    State::new(StrategyKind::Append)
}

/// Those that this warehouse has or should have, with the run log last. The quarantine comes with its first row.
pub async fn names(warehouse: &Location) -> Vec<TableName> {
    match Table::open_to_append(warehouse.table(&TableName::quarantine())).await {
        Ok(table) if table.stored.is_none() && !table.was_deleted() => vec![TableName::run_log()],
        _ => vec![TableName::quarantine(), TableName::run_log()],
    }
}

/// Its rows, of which it has none before the first append. A column that an earlier release did not write is NULL.
pub async fn rows(warehouse: &Location, name: &TableName) -> Result<LogicalPlan> {
    let table = Table::open(warehouse.table(name)).await?;
    match &table.stored {
        Some(stored) => fit_columns(stored_rows(&table.location, stored, |_| true)?, &columns_of(name)),
        None => no_rows(&types::schema_of(&columns_of(name))),
    }
}

/// Appends in one commit. `rows` is called for each attempt. It gives a warning if the rows are stored and the head is not.
pub async fn append<'a>(
    warehouse: &Location,
    name: &TableName,
    rows: impl Fn() -> BoxStream<'a, Result<RecordBatch>>,
) -> Result<Option<String>> {
    loop {
        // A lost race means that another writer got through, so going on ends some time.
        match Retry::run(|| append_once(warehouse.table(name), columns_of(name), rows())).await {
            Err(error) if error.kind() == ErrorKind::Conflict => {}
            outcome => return outcome,
        }
    }
}

async fn append_once(
    location: Location,
    columns: Vec<Column>,
    mut rows: BoxStream<'_, Result<RecordBatch>>,
) -> Result<Option<String>> {
    let mut table = Table::open_to_append(location).await?;
    table.forget_if_deleted().await?;
    let state = table.state().cloned().unwrap_or_else(plain_state);
    let files = NewFiles::new(&table, &columns, Split::None);
    let written = async {
        let mut writer = files.writer();
        while let Some(batch) = rows.try_next().await? {
            writer.write(&batch).await?;
        }
        writer.finish().await?;
        let (add, provenance) = (files.finished(), Provenance::new(Action::Load, None));
        table.commit(Change { columns, partition_column: None, state, add, remove: Vec::new(), provenance }).await
    };
    files.settle(written.await).await?;
    Ok(table.take_head_fault().as_ref().map(run_log::head_warning))
}

pub fn quarantine_columns() -> Vec<Column> {
    [vec![Column::new("_execution_id", DataType::Int64), Column::new("table_fqn", TEXT)], source::described()].concat()
}
