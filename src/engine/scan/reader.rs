//! Reads a stored Parquet file for a scan. It keeps what it has downloaded, and hides the bounds of float columns.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::ParquetFileReaderFactory;
use datafusion::datasource::physical_plan::parquet::DefaultParquetFileReaderFactory;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::future::BoxFuture;
use object_store::path::Path;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::basic::Type;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;

use super::downloaded::Downloaded;

#[derive(Debug)]
pub struct Readers {
    pub plain: DefaultParquetFileReaderFactory,
    /// `None` for a table on the disk.
    pub downloaded: Option<Arc<Downloaded>>,
}

impl ParquetFileReaderFactory for Readers {
    fn create_reader(
        &self,
        partition: usize,
        file: PartitionedFile,
        footer_size: Option<usize>,
        metrics: &ExecutionPlanMetricsSet,
    ) -> datafusion::error::Result<Box<dyn AsyncFileReader + Send>> {
        let path = file.object_meta.location.clone();
        let plain = self.plain.create_reader(partition, file, footer_size, metrics)?;
        Ok(Box::new(Reader { path, plain, downloaded: self.downloaded.clone() }))
    }
}

struct Reader {
    path: Path,
    plain: Box<dyn AsyncFileReader + Send>,
    downloaded: Option<Arc<Downloaded>>,
}

impl AsyncFileReader for Reader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        self.plain.get_bytes(range)
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        let Some(downloaded) = self.downloaded.clone() else { return self.plain.get_byte_ranges(ranges) };
        Box::pin(async move {
            let kept: Vec<_> = ranges.iter().map(|range| downloaded.part(&self.path, range)).collect();
            let lacking = ranges.into_iter().zip(&kept).filter(|(_, part)| part.is_none());
            let lacking: Vec<_> = lacking.map(|(range, _)| range).collect();
            let fetched = self.plain.get_byte_ranges(lacking.clone()).await?;
            downloaded.keep(&self.path, lacking, &fetched);
            let mut fetched = fetched.into_iter();
            Ok(kept.into_iter().filter_map(|part| part.or_else(|| fetched.next())).collect())
        })
    }

    /// Parquet's statistics leave NaN out, while in SQL it is the greatest value. So a file whose greatest number is 2
    /// would be skipped for `x > 5` although it has a NaN.
    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        Box::pin(async move {
            let mut footer = Arc::unwrap_or_clone(self.plain.get_metadata(options).await?).into_builder();
            let mut groups = footer.take_row_groups();
            for column in groups.iter_mut().flat_map(|group| group.columns_mut()) {
                if matches!(column.column_type(), Type::FLOAT | Type::DOUBLE) {
                    *column = column.clone().into_builder().clear_statistics().build()?;
                }
            }
            Ok(Arc::new(footer.set_row_groups(groups).build()))
        })
    }
}
