//! Reads the footer of a Parquet file without the rest of it.

use std::ops::Range;

use bytes::Bytes;
use futures::future::BoxFuture;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use parquet::arrow::async_reader::MetadataFetch;
use parquet::errors::Result;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use crate::store::Location;

struct StoredFile<'a> {
    store: &'a dyn ObjectStore,
    path: Path,
}

impl MetadataFetch for StoredFile<'_> {
    fn fetch(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        Box::pin(async move { Ok(self.store.get_range(&self.path, range).await?) })
    }
}

impl Location {
    /// A file that is missing or damaged has none. It fails only if the store does.
    pub(in crate::store) async fn count_rows(&self, name: &str, size: u64) -> crate::Result<usize> {
        match self.read_footer(name, size).await {
            Ok(footer) => Ok(usize::try_from(footer.file_metadata().num_rows()).unwrap_or(0)),
            Err(cause) => match crate::Error::within(&cause) {
                Some(fault) if self.exists(name).await? && fault.kind().is_passing() => Err(fault),
                _ => Ok(0),
            },
        }
    }

    /// `size` is the size of the whole file.
    pub async fn read_footer(&self, name: &str, size: u64) -> Result<ParquetMetaData> {
        let file = StoredFile { store: self.store().as_ref(), path: self.path_of(name) };
        ParquetMetaDataReader::new().load_and_finish(file, size).await
    }
}
