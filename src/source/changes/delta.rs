//! The change data feed of another tool's Delta table, since the version that was last merged.
//!
//! A first load has each row of the latest version as an insert, as the files of earlier changes may be gone.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::logical_expr::{cast, ident, lit};
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion::scalar::ScalarValue;
use deltalake_core::delta_datafusion::DeltaCdfTableProvider;
use deltalake_core::{DeltaTable, DeltaTableError};

use crate::config::event_columns::{CHANGE_TYPE, COMMIT_TIMESTAMP, COMMIT_VERSION};
use crate::model::SourceVersion;
use crate::source::Expect;
use crate::text::cause_of;
use crate::types::timestamptz;
use crate::{Error, Result};

const START_ANEW: &str = "load the table anew with --init, which begins with the source's present rows";

fn unreadable(cause: &DeltaTableError) -> Error {
    with_way_on(Error::source(format!("its change data feed cannot be read: {}", cause_of(cause))))
}

/// For a failed read of the feed, whose files its owner may have vacuumed.
pub fn with_way_on(error: Error) -> Error {
    error.with_help(format!("if the changes since the last run are lost, {START_ANEW}"))
}

pub fn records_changes(table: &DeltaTable) -> bool {
    let Ok(snapshot) = table.snapshot() else { return false };
    let setting = snapshot.metadata().configuration().get("delta.enableChangeDataFeed");
    setting.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// The events that the table has not merged yet, and the version that they go up to. `rows` are those of that version.
pub async fn events(
    table: &DeltaTable,
    context: &SessionContext,
    rows: DataFrame,
    expect: &Expect,
) -> Result<(DataFrame, SourceVersion)> {
    if !records_changes(table) {
        let help = "have its owner set the table property delta.enableChangeDataFeed to true; or remove `changes`, to read all its rows each time";
        return Err(Error::source("the Delta table does not record its changes").with_help(help));
    }
    let snapshot = table.snapshot().map_err(|cause| unreadable(&cause))?;
    let latest = SourceVersion { table_id: snapshot.metadata().id().to_owned(), version: snapshot.version() };
    let events = match &expect.source_version {
        None if expect.is_new_table() => as_inserts(table, rows, latest.version).await?,
        None => {
            let fault = "the table has been loaded in another way, and nothing tells which changes it lacks";
            return Err(Error::source(fault).with_help(format!("remove `changes`; or {START_ANEW}")));
        }
        Some(merged) if merged.table_id != latest.table_id || merged.version > latest.version => {
            let fault = format!("it is not the Delta table whose changes were merged up to version {}", merged.version);
            return Err(Error::source(fault).with_help(format!("correct `path`; or {START_ANEW}")));
        }
        Some(merged) if merged.version == latest.version => {
            as_inserts(table, rows, latest.version).await?.limit(0, Some(0))?
        }
        Some(merged) => {
            let feed =
                table.clone().scan_cdf().with_starting_version(merged.version + 1).with_ending_version(latest.version);
            // The scan reads the log only when it is planned, and its faults need this advice.
            feed.build(&context.state(), None).await.map_err(|cause| unreadable(&cause))?;
            context.read_table(Arc::new(DeltaCdfTableProvider::try_new(feed).map_err(|cause| unreadable(&cause))?))?
        }
    };
    let events = events.with_column(COMMIT_VERSION, cast(ident(COMMIT_VERSION), DataType::Int64))?;
    Ok((events.with_column(COMMIT_TIMESTAMP, cast(ident(COMMIT_TIMESTAMP), timestamptz()))?, latest))
}

async fn as_inserts(table: &DeltaTable, rows: DataFrame, version: u64) -> Result<DataFrame> {
    let bytes = table.log_store().read_commit_entry(version).await.map_err(|cause| unreadable(&cause))?;
    let mut millis = None;
    for line in bytes.unwrap_or_default().split(|byte| *byte == b'\n') {
        let action: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
        let commit = &action["commitInfo"];
        millis = millis.or(commit["inCommitTimestamp"].as_i64()).or(commit["timestamp"].as_i64());
    }
    let millis = millis.ok_or_else(|| {
        Error::source(format!("its version {version} does not say when it was committed"))
            .with_help("run again after its next commit; or remove `changes`, to read all its rows each time")
    })?;
    let rows = rows.with_column(CHANGE_TYPE, lit("insert"))?.with_column(COMMIT_VERSION, lit(version))?;
    Ok(rows.with_column(COMMIT_TIMESTAMP, lit(ScalarValue::TimestampMillisecond(Some(millis), None)))?)
}
