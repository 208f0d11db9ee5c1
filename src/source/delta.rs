//! Any tool's Delta table as a source, at the version that is its latest when the read begins.

use std::sync::Arc;

use datafusion::prelude::SessionContext;
use deltalake_core::DeltaTable;

use super::file::{Address, FileRef, discreet};
use super::{Extract, Reader, typed};
use crate::record::SourceFile;
use crate::{Error, Result};

pub async fn read(reader: &Reader, tables: &[FileRef]) -> Result<Extract> {
    let (mut frames, mut files) = (Vec::new(), Vec::new());
    for file in tables {
        let Address::Table(location) = &file.address else { continue };
        let failed = |cause: &(dyn std::error::Error + 'static)| {
            let own = Error::source(format!("the Delta table cannot be read: {cause}"))
                .with_help("check that it is whole, with the tool that wrote it");
            discreet(Error::within(cause).unwrap_or(own), file.is_secret).at(&file.shown)
        };
        let mut table = DeltaTable::new(location.log_store());
        table.load().await.map_err(|cause| failed(&cause))?;
        let context = SessionContext::new();
        table.update_datafusion_session(&context.state()).map_err(|cause| failed(&cause))?;
        let provider = table.table_provider().build().await.map_err(|cause| failed(&cause))?;
        frames.push((file.shown.clone(), context.read_table(Arc::new(provider))?));

        // A table's data files never change, so their names stand for its content.
        let snapshot = table.snapshot().map_err(|cause| failed(&cause))?;
        let mut data: Vec<_> =
            snapshot.log_data().iter().map(|data| (data.path().into_owned(), data.size().unsigned_abs())).collect();
        data.sort();
        let blake3 = blake3::hash(format!("{} {data:?}", snapshot.version()).as_bytes()).to_string();
        files.push(SourceFile {
            path: format!("{}@v{}", file.shown, snapshot.version()),
            size: data.iter().map(|(_, size)| size).sum(),
            blake3,
        });
    }
    let is_secret = tables.iter().any(|file| file.is_secret);
    typed::read_frames(reader, frames, files).await.map_err(|error| match error.kind() {
        crate::ErrorKind::Schema | crate::ErrorKind::Source | crate::ErrorKind::Interrupted => error,
        _ => discreet(error, is_secret),
    })
}
