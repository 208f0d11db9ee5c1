//! Rows in a staging folder, which tasks hand to later ones.
//!
//! The rows are in numbered buckets, and a task reads some of those. A task that shuffles writes a section of each of its
//! files for each bucket.

mod file;
mod table;
mod writer;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::Workplace;
use crate::Result;
use crate::engine::no_rows;
use crate::model::thresholds;
use crate::store::Location;

pub use table::SharedTable;
pub use writer::{Bucketing, RowWriter, sortable};

/// How the name of a file with staged rows ends.
pub const ROWS_SUFFIX: &str = ".rows";

const SECTIONS_AT_ONCE: usize = 4;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct SharedFile {
    name: String,
    /// Those that it has a section for.
    buckets: Range<usize>,
}

/// What one [`RowWriter`] has written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WrittenRows {
    files: Vec<SharedFile>,
    /// How many rows each bucket has got.
    rows: Vec<usize>,
    /// Each file is a bucket of its own.
    are_files_buckets: bool,
    has_nulls: Vec<bool>,
    bytes: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SharedRows {
    folder: Location,
    pub(super) schema: SchemaRef,
    files: Vec<SharedFile>,
    /// How many rows each bucket has.
    pub(super) bucket_rows: Vec<usize>,
    /// The columns by whose hash the rows are in their buckets, if they are.
    pub(super) key: Option<Vec<usize>>,
    bytes: usize,
}

impl SharedRows {
    /// The rows of several writers. Columns without NULLs say so, which lets the planner drop filters.
    pub fn of(workplace: &Workplace, schema: &Schema, parts: Vec<WrittenRows>, key: Option<Vec<usize>>) -> Self {
        let mut files = Vec::new();
        let mut bucket_rows = Vec::new();
        let mut has_nulls = vec![false; schema.fields().len()];
        let mut bytes = 0;
        for part in parts {
            let first = if part.are_files_buckets { bucket_rows.len() } else { 0 };
            bucket_rows.resize(bucket_rows.len().max(first + part.rows.len()), 0);
            for (bucket, rows) in (first..).zip(part.rows) {
                bucket_rows[bucket] += rows;
            }
            for SharedFile { name, buckets } in part.files {
                files.push(SharedFile { name, buckets: first + buckets.start..first + buckets.end });
            }
            for (all, own) in has_nulls.iter_mut().zip(part.has_nulls) {
                *all |= own;
            }
            bytes += part.bytes;
        }
        let mut fields = Vec::new();
        for (field, has_nulls) in schema.fields().iter().zip(has_nulls) {
            fields.push(Field::new(field.name(), field.data_type().clone(), has_nulls || files.is_empty()));
        }
        let schema = Arc::new(Schema::new(fields));
        Self { folder: workplace.staging.clone(), schema, files, bucket_rows, key, bytes }
    }

    /// The same rows with the names of these columns.
    pub fn named_like(mut self, schema: &Schema) -> Self {
        let renamed = |(own, other): (&Arc<Field>, &Arc<Field>)| own.as_ref().clone().with_name(other.name());
        let fields: Vec<_> = self.schema.fields().iter().zip(schema.fields()).map(renamed).collect();
        self.schema = Arc::new(Schema::new(fields));
        self
    }

    pub fn rows(&self) -> usize {
        self.bucket_rows.iter().sum()
    }

    /// What a row takes in memory, on average.
    pub fn row_bytes(&self) -> usize {
        self.bytes / self.rows().max(1)
    }

    pub fn buckets(&self) -> usize {
        self.bucket_rows.len()
    }

    /// A plan that reads the rows. If there are none it says so, and the planner drops the joins with them.
    pub fn plan(self: &Arc<Self>, name: &str) -> Result<LogicalPlan> {
        if self.rows() == 0 {
            return no_rows(&self.schema);
        }
        Ok(LogicalPlanBuilder::scan(name, provider_as_source(Arc::new(SharedTable::all(self))), None)?.build()?)
    }

    /// Some columns of the rows in these buckets.
    pub fn read(
        self: &Arc<Self>,
        buckets: impl Iterator<Item = usize>,
        columns: Vec<usize>,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        self.read_sections(self.sections(buckets), columns, thresholds().batch_rows)
    }

    /// Where the rows of these buckets are: each file with the number of a section in it.
    fn sections(&self, buckets: impl Iterator<Item = usize>) -> Vec<(usize, usize)> {
        let mut sections = Vec::new();
        for bucket in buckets.filter(|&bucket| self.bucket_rows[bucket] > 0) {
            for (number, file) in self.files.iter().enumerate().filter(|(_, file)| file.buckets.contains(&bucket)) {
                sections.push((number, bucket - file.buckets.start));
            }
        }
        sections
    }

    fn read_sections(
        self: &Arc<Self>,
        sections: Vec<(usize, usize)>,
        columns: Vec<usize>,
        batch_rows: usize,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        let all = self.clone();
        let columns = Arc::new(columns);
        let read = move |(number, section): (usize, usize)| {
            let (all, columns) = (all.clone(), columns.clone());
            async move {
                let name = &all.files[number].name;
                let batches = file::read_section(&all.folder, name, section, &all.schema, &columns, batch_rows).await?;
                Result::<_>::Ok(futures::stream::iter(batches))
            }
        };
        futures::stream::iter(sections).map(read).buffered(SECTIONS_AT_ONCE).try_flatten().boxed()
    }
}
