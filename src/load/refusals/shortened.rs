//! Refuses a spreadsheet's `5.01235E+12` where the table has the code that it stands for.
//!
//! Measurements are written in this way too, so the spelling alone proves nothing. A stored `5012345000017` does.

use std::sync::Arc;

use datafusion::logical_expr::ident;
use futures::TryStreamExt;

use crate::Result;
use crate::engine::{Resources, Session, stored_rows};
use crate::source::Extract;
use crate::store::Table;
use crate::types::{self, show_value};

pub async fn check_none_is_stored_whole(extract: &Extract, table: &Table, resources: &Arc<Resources>) -> Result<()> {
    let Some(stored) = &table.stored else { return Ok(()) };
    for suspects in extract.shortened.chunk_by(|one, next| one.column == next.column) {
        let Some(column) = types::find(&stored.columns, &suspects[0].column) else { continue };
        let rows = Session::new(resources, 0).frame(stored_rows(&table.location, stored, |_| true)?);
        let mut batches = rows.select([ident(&column.name)])?.execute_stream().await?;
        while let Some(batch) = batches.try_next().await? {
            for code in (0..batch.num_rows()).filter_map(|row| show_value(batch.column(0), row)) {
                let is_measure = column.data_type.is_floating();
                if let Some(suspect) = suspects.iter().find(|suspect| suspect.stands_for(&code, is_measure)) {
                    return Err(suspect.refusal.clone());
                }
            }
        }
    }
    Ok(())
}
