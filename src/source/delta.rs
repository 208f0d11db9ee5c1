//! Any tool's Delta table as a source, at the version that is its latest when the read begins.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::prelude::SessionContext;
use deltalake_core::DeltaTable;
use deltalake_core::kernel::transaction::{PROTOCOL, TransactionError};

use super::find::file::{Address, FileRef, discreet};
use super::parquet::TableCalendars;
use super::{Extract, Reader, changes, frame};
use crate::config::ChangeFormat;
use crate::model::SourceFile;
use crate::text::cause_of;
use crate::types;
use crate::{Error, Result};

pub async fn read(reader: &Reader, tables: &[FileRef]) -> Result<Extract> {
    let mut frames = Vec::new();
    let mut files = Vec::new();
    let mut source_version = None;
    let reads_changes = reader.expect.changes == Some(ChangeFormat::Delta);
    if reads_changes && tables.len() > 1 {
        return Err(Error::source(format!(
            "{} and {} each have changes of their own",
            tables[0].shown, tables[1].shown
        ))
        .with_help("narrow `path` to one Delta table"));
    }
    for file in tables {
        let Address::Table(location) = &file.address else { continue };
        let failed = |cause: &(dyn std::error::Error + 'static)| {
            let own = Error::source(format!("the Delta table cannot be read: {}", cause_of(cause)))
                .with_help("check that it is whole, with the tool that wrote it");
            discreet(Error::within(cause).unwrap_or(own), file.is_secret).at(&file.shown)
        };
        let mut table = DeltaTable::new(location.log_store());
        table.load().await.map_err(|cause| failed(&cause))?;
        check_features(&table).map_err(|error| error.at(&file.shown))?;
        let context = SessionContext::new();
        table.update_datafusion_session(&context.state()).map_err(|cause| failed(&cause))?;
        let provider = table.table_provider().build().await.map_err(|cause| failed(&cause))?;
        let mut rows = context.read_table(Arc::new(provider))?;
        if reads_changes {
            let events = changes::delta::events(&table, &context, rows, &reader.expect).await;
            let (events, up_to) = events.map_err(|error| discreet(error, file.is_secret).at(&file.shown))?;
            (rows, source_version) = (events, Some(up_to));
        }

        // A table's data files never change, so their names stand for its content.
        let snapshot = table.snapshot().map_err(|cause| failed(&cause))?;
        let mut data: Vec<_> =
            snapshot.log_data().iter().map(|data| (data.path().into_owned(), data.size().unsigned_abs())).collect();
        data.sort();
        let blake3 = hash_of_version(snapshot.version(), &data);
        files.push(SourceFile {
            path: format!("{}@v{}", file.shown, snapshot.version()),
            size: data.iter().map(|(_, size)| size).sum(),
            blake3,
        });

        let has_dates =
            rows.schema().fields().iter().any(|field| types::holds(field.data_type(), &DataType::is_temporal));
        // A shallow clone names files outside its folder, for which this store is not the way.
        data.retain(|(name, _)| has_dates && !name.contains(':'));
        let calendars = TableCalendars::read(location, data).await;
        let calendars = calendars.map_err(|error| discreet(error, file.is_secret).at(&file.shown))?;
        let partitions = snapshot.metadata().partition_columns().to_vec();
        frames.push(frame::Frame { name: file.shown.clone(), rows, calendars, partitions });
    }
    let is_secret = tables.iter().any(|file| file.is_secret);
    let mut extract = frame::read_frames(reader, frames, files).await.map_err(|error| match error.kind() {
        crate::ErrorKind::Schema | crate::ErrorKind::Source | crate::ErrorKind::Interrupted => error,
        _ if reads_changes => discreet(changes::delta::with_way_on(error), is_secret),
        _ => discreet(error, is_secret),
    })?;
    extract.delivered.source_version = source_version;
    Ok(extract)
}

/// Stored runs have this hash, so the text that it is made from must never change.
fn hash_of_version(version: u64, files: &[(String, u64)]) -> String {
    let mut listed = Vec::new();
    for (name, size) in files {
        listed.push(format!("(\"{}\", {size})", name.replace('\\', "\\\\").replace('"', "\\\"")));
    }
    blake3::hash(format!("{version} [{}]", listed.join(", ")).as_bytes()).to_string()
}

/// A table may be whole, and use a feature that delta-rs cannot read.
fn check_features(table: &DeltaTable) -> Result<()> {
    let Ok(snapshot) = table.snapshot() else { return Ok(()) };
    let Err(TransactionError::UnsupportedTableFeatures(features)) =
        PROTOCOL.can_read_from_protocol(snapshot.protocol())
    else {
        return Ok(());
    };
    let mut names: Vec<_> = features.iter().map(ToString::to_string).collect();
    names.sort();
    Err(Error::source(format!("the Delta table has a feature that pipetree cannot read: {}", names.join(", ")))
        .with_help("have its owner drop the feature with ALTER TABLE … DROP FEATURE, or deliver a copy as Parquet"))
}
