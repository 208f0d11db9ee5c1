//! Hides the bounds of float columns from the scan.
//!
//! Parquet's statistics leave NaN out, while in SQL it is the greatest value. So a file whose greatest number is 2
//! would be skipped for `x > 5` although it has a NaN.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::ParquetFileReaderFactory;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::future::BoxFuture;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::basic::Type;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;

/// Readers that give what the inner ones give, but for those bounds.
#[derive(Debug)]
pub struct WithoutFloatBounds<T>(pub T);

impl ParquetFileReaderFactory for WithoutFloatBounds<Arc<dyn ParquetFileReaderFactory>> {
    fn create_reader(
        &self,
        partition: usize,
        file: PartitionedFile,
        footer_size: Option<usize>,
        metrics: &ExecutionPlanMetricsSet,
    ) -> datafusion::error::Result<Box<dyn AsyncFileReader + Send>> {
        Ok(Box::new(WithoutFloatBounds(self.0.create_reader(partition, file, footer_size, metrics)?)))
    }
}

impl AsyncFileReader for WithoutFloatBounds<Box<dyn AsyncFileReader + Send>> {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        self.0.get_bytes(range)
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        self.0.get_byte_ranges(ranges)
    }

    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        Box::pin(async move {
            let mut footer = Arc::unwrap_or_clone(self.0.get_metadata(options).await?).into_builder();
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
