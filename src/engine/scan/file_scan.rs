//! Scans a table's Parquet files, without the rows that are marked in their deletion vectors.

use std::sync::Arc;

use arrow::array::BooleanArray;
use arrow::datatypes::{DataType, Field, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::config::TableParquetOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::{DefaultParquetFileReaderFactory, ParquetRowSelection};
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result as DfResult;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use parquet::arrow::RowNumber;
use parquet::arrow::arrow_reader::RowSelection;
use serde::{Deserialize, Serialize};

use super::reader::Readers;
use super::row_ids::{FIRST_ID_COLUMN, ROW_COLUMN, first_id};
use super::stored::StoredFiles;
use crate::Result;
use crate::store::{DataFile, check_hashes_once, live_rows_of};

/// About how many rows a page of text has.
const PAGE_ROWS: usize = 16_384;
const SMALLEST_BATCH: usize = 128;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileScan {
    schema: SchemaRef,
    stored: Arc<StoredFiles>,
    /// Planning asks for this again and again, and counting it goes through a bit for each stored row.
    rows_to_read: usize,
}

impl FileScan {
    fn new(schema: SchemaRef, stored: StoredFiles) -> Self {
        let mut rows_to_read = 0;
        for (number, file) in &stored.files {
            rows_to_read += stored.wanted.rows_in(*number).map_or(file.live_rows(), |rows| rows.count_set_bits());
        }
        Self { schema, stored: Arc::new(stored), rows_to_read }
    }

    pub fn table(schema: SchemaRef, files: StoredFiles) -> Arc<dyn TableProvider> {
        Arc::new(Self::new(schema, files))
    }

    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.stored.files.iter().map(|(_, file)| file)
    }

    /// So many scans that together read the same rows. Each has neighbouring files, and about as many rows as the others.
    pub fn in_parts(&self, parts: usize) -> Vec<Self> {
        let StoredFiles { location, version, files, wanted, has_ids } = self.stored.as_ref();
        let all_rows = self.files().map(|file| file.rows).sum::<usize>().max(1);
        let mut shares = vec![Vec::new(); parts];
        let mut before = 0;
        for (number, file) in files {
            shares[((before + file.rows / 2) * parts / all_rows).min(parts - 1)].push((*number, file.clone()));
            before += file.rows;
        }
        let scan_of = |files: Vec<(usize, DataFile)>| {
            let wanted = wanted.only_in(files.iter().map(|(number, _)| *number));
            let stored =
                StoredFiles { location: location.clone(), version: *version, files, wanted, has_ids: *has_ids };
            Self::new(self.schema.clone(), stored)
        };
        shares.into_iter().map(scan_of).collect()
    }

    fn table_schema(&self) -> TableSchema {
        let mut schema = TableSchema::builder(self.schema.clone());
        if self.stored.has_ids {
            let first_id = Field::new(FIRST_ID_COLUMN, DataType::Int64, false);
            let row = Field::new(ROW_COLUMN, DataType::Int64, false).with_extension_type(RowNumber);
            schema = schema.with_table_partition_cols(vec![Arc::new(first_id)]).with_virtual_columns(vec![row]);
        }
        schema.build()
    }

    pub fn rows_to_read(&self) -> usize {
        self.rows_to_read
    }

    /// A batch holds on to every page that its text is from. So where few rows are read, a batch has few.
    fn batch_size(&self, usual: usize) -> usize {
        let all_rows: usize = self.stored.files.iter().map(|(_, file)| file.rows).sum();
        (PAGE_ROWS * self.rows_to_read() / all_rows.max(1)).max(SMALLEST_BATCH).min(usual)
    }

    /// Each file with the rows to read of it.
    async fn described_files(&self) -> Result<Vec<PartitionedFile>> {
        let StoredFiles { location, version, files, wanted, has_ids } = self.stored.as_ref();
        let stored: Vec<_> = files.iter().map(|(_, file)| file.clone()).collect();
        check_hashes_once(location, *version, stored.iter()).await?;
        let live = live_rows_of(location, *version, stored).await?;

        let mut all = Vec::new();
        for ((number, file), live) in files.iter().zip(live) {
            let mut described = PartitionedFile::new(String::new(), file.size).with_extension(self.stored.clone());
            described.object_meta.location = location.path_of(&file.path);
            let rows = match (wanted.rows_in(*number), live) {
                (Some(wanted), Some(live)) => Some(wanted & &live),
                (Some(wanted), None) => Some(wanted.clone()),
                (None, live) => live,
            };
            if let Some(rows) = rows {
                let selection = RowSelection::from_filters(&[BooleanArray::from(rows)]);
                described = described.with_extension(ParquetRowSelection::new(selection));
            }
            if *has_ids {
                described = described.with_partition_values(vec![first_id(*number).into()]);
            }
            all.push(described);
        }
        Ok(all)
    }
}

#[async_trait]
impl TableProvider for FileScan {
    fn schema(&self) -> SchemaRef {
        self.table_schema().table_schema().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// Inexact, so that even a count reads the files and notices one that is missing.
    fn statistics(&self) -> Option<Statistics> {
        Some(Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Inexact(self.rows_to_read())))
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> DfResult<Arc<dyn ExecutionPlan>> {
        let groups = FileGroup::new(self.described_files().await?).split_files(state.config().target_partitions());
        // The reader brings its own store, so the URL below is never used.
        let plain = DefaultParquetFileReaderFactory::new(self.stored.location.store().clone());
        let readers = Readers { plain, downloaded: state.config().get_extension() };
        // Spark's OPTIMIZE writes times as INT96. Read as nanoseconds, which end in 2262, the usual open end would wrap around.
        let mut options = TableParquetOptions::default();
        options.global.coerce_int96 = Some("us".into());
        let source = ParquetSource::new(self.table_schema())
            .with_table_parquet_options(options)
            .with_parquet_file_reader_factory(Arc::new(readers))
            .with_enable_page_index(false)
            .with_metadata_size_hint(32 << 10);
        let config = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
            .with_file_groups(groups)
            .with_statistics(self.statistics().unwrap_or_else(|| Statistics::new_unknown(&self.schema())))
            .with_limit(limit)
            .with_batch_size(Some(self.batch_size(state.config().batch_size())))
            .with_projection_indices(projection.cloned())?;
        Ok(DataSourceExec::from_data_source(config.build()))
    }
}
