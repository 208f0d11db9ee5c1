//! The Delta tables under `_meta` that runs append to: the run log, the quarantine, the retracted rows and the squashed keys.

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use datafusion::logical_expr::LogicalPlan;
use futures::StreamExt;
use futures::stream::BoxStream;

use super::{Retry, run_log};
use crate::config::TableName;
use crate::engine::{Resources, Session, fit_columns, no_rows, stored_rows};
use crate::model::{Split, State, StrategyKind, Transition};
use crate::source;
use crate::store::{Action, Change, Location, Provenance, Purge, Table, Transaction};
use crate::types::{self, Column, TEXT};
use crate::{Error, ErrorKind, Result};

fn columns_of(name: &TableName) -> Vec<Column> {
    if *name == TableName::quarantine() {
        quarantine_columns()
    } else if *name == TableName::retracted() {
        retracted_columns()
    } else if *name == TableName::squashed() {
        super::squashed::columns()
    } else {
        run_log::columns()
    }
}

/// That of a table whose rows are only ever added.
pub fn plain_state() -> State {
    State::new(StrategyKind::Append)
}

/// Those that this warehouse has or should have, with the run log last. Each of the others comes with its first row.
pub async fn names(warehouse: &Location) -> Vec<TableName> {
    let mut names = Vec::new();
    for name in [TableName::quarantine(), TableName::retracted(), TableName::squashed()] {
        let opened = Table::open_to_append(warehouse.table(&name)).await;
        if !opened.is_ok_and(|table| table.stored.is_none() && !table.was_deleted()) {
            names.push(name);
        }
    }
    names.push(TableName::run_log());
    names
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
    rows: BoxStream<'_, Result<RecordBatch>>,
) -> Result<Option<String>> {
    let mut table = Table::open_to_append(location).await?;
    table.forget_if_deleted().await?;
    let state = table.state().cloned().unwrap_or_else(plain_state);
    let provenance = Provenance::new(Action::Load);
    let change = Change { columns, partition_column: None, state, add: Vec::new(), remove: Vec::new(), provenance };
    let transaction = Transaction::begin(&table, change, Split::None);
    transaction.attempt(transaction.files().write_all(rows)).await?;
    Ok(transaction.commit(&mut table).await?.warning())
}

/// Passes all rows of one through `clear`, and leaves no trace of what they were.
pub async fn rewrite(
    warehouse: &Location,
    name: &TableName,
    mut clear: impl FnMut(RecordBatch) -> Result<RecordBatch>,
) -> Result<()> {
    let rewritten = async {
        let location = warehouse.table(name);
        if Table::open_to_append(location.clone()).await?.stored.is_none() {
            if location.names().await?.is_empty() {
                return Ok(());
            }
            // A first append has crashed and left its file. That can go like any orphan once there is a commit.
            append(warehouse, name, || Box::pin(futures::stream::empty())).await?;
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

pub fn quarantine_columns() -> Vec<Column> {
    [vec![Column::new("_execution_id", DataType::Int64), Column::new("table_fqn", TEXT)], source::described()].concat()
}

/// The run is the one that took the row out.
pub fn retracted_columns() -> Vec<Column> {
    vec![Column::new("_execution_id", DataType::Int64), Column::new("table_fqn", TEXT), Column::new("row", TEXT)]
}
