//! Writes rows as the commands do: as CSV, JSON or Parquet, batch by batch.

use std::path::Path;

use datafusion::prelude::{DataFrame, SessionContext};

use crate::Result;
use crate::engine::{export, runtime};
use crate::model::TableRun;
use crate::project::run_log;

pub use super::change_rows::change_rows;
pub(crate) use super::change_rows::key_name;
pub(crate) use crate::engine::export::CsvLines;
pub use crate::engine::export::{FileFormat, Formulas, csv, json};
pub use crate::types::show_value;

/// Writes the rows to a file, which appears whole or not at all. It tells how many values of a CSV file have got an apostrophe.
pub async fn to_file(rows: DataFrame, path: &Path, format: FileFormat) -> Result<usize> {
    let path = path.to_owned();
    runtime::run(move || async move { export::to_file(rows, &path, format).await }).await
}

/// The records as rows in the columns of the run log.
pub fn run_log_rows(records: &[TableRun]) -> Result<DataFrame> {
    Ok(SessionContext::new().read_batch(run_log::batch_of(records)?)?)
}
