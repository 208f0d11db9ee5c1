//! Sorts rows into buckets, and writes them to a staging folder.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::{SortOptions, concat, interleave};
use arrow::datatypes::{DataType, Schema};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use serde::{Deserialize, Serialize};

use super::file::{Encoder, laid_out_as, plain};
use super::{SharedFile, WrittenRows};
use crate::Result;
use crate::engine::stage::own_size;
use crate::engine::{Resources, Staged};
use crate::store::Location;

/// It differs from the seeds of the operators, which would otherwise find only a part of the hashes in a bucket.
const SEED: u64 = 0x7069_7065_7472_6565;

/// A section is read whole, so it is kept to about this size.
const SECTION_BYTES: usize = 8 << 20;
const MOST_FILE_BYTES: usize = 256 << 20;

/// Which bucket a row goes to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Bucketing {
    /// Each file is a bucket, so the rows keep their order.
    None,
    /// All go to this one.
    Only(usize),
    /// The rows are one batch, with one row for each of so many buckets.
    OneEach(usize),
    ByHash {
        columns: Vec<usize>,
        buckets: usize,
    },
    /// Each bucket has the rows from one bound up to the next. The bounds are [`sortable`], and ascend.
    ByRange {
        /// Each column, whether it descends, and whether NULL comes first.
        order: Vec<(usize, bool, bool)>,
        bounds: Vec<Vec<u8>>,
    },
}

/// For each row, bytes that sort as it does.
pub fn sortable(columns: &[ArrayRef], order: &[(usize, bool, bool)]) -> Result<Rows> {
    let mut fields = Vec::new();
    let mut values = Vec::new();
    for &(at, descending, nulls_first) in order {
        let data_type = plain(columns[at].data_type());
        values.push(laid_out_as(&columns[at], &data_type)?);
        fields.push(SortField::new_with_options(data_type, SortOptions { descending, nulls_first }));
    }
    Ok(RowConverter::new(fields)?.convert_columns(&values)?)
}

impl Bucketing {
    /// How many sections each file has.
    fn sections(&self) -> usize {
        match self {
            Self::None | Self::Only(_) => 1,
            Self::OneEach(buckets) | Self::ByHash { buckets, .. } => *buckets,
            Self::ByRange { bounds, .. } => bounds.len() + 1,
        }
    }

    fn section_of_each(&self, columns: &[ArrayRef], rows: usize) -> Result<Vec<usize>> {
        Ok(match self {
            Self::ByHash { columns: key, buckets } if *buckets > 1 => {
                let key: Vec<_> = key.iter().map(|&at| columns[at].clone()).collect();
                let mut hashes = vec![0; rows];
                create_hashes(&key, &RandomState::with_seed(SEED), &mut hashes)?;
                hashes.into_iter().map(|hash| (((hash >> 32) * *buckets as u64) >> 32) as usize).collect()
            }
            Self::ByRange { order, bounds } => {
                let rows = sortable(columns, order)?;
                rows.iter().map(|row| bounds.partition_point(|bound| bound.as_slice() <= row.data())).collect()
            }
            Self::OneEach(_) => (0..rows).collect(),
            _ => vec![0; rows],
        })
    }
}

pub struct RowWriter {
    folder: Location,
    /// It is in the name of each file, so that two attempts at one task do not meet.
    token: uuid::Uuid,
    types: Vec<DataType>,
    bucketing: Bucketing,
    file_bytes: usize,
    /// The batches for the next file, and for each section the batch and the row of each of its rows.
    batches: Vec<Vec<ArrayRef>>,
    places: Vec<Vec<(usize, usize)>>,
    bytes: usize,
    written: WrittenRows,
}

impl RowWriter {
    pub(in crate::engine::cluster) fn new(
        folder: &Location,
        schema: &Schema,
        bucketing: Bucketing,
        resources: &Resources,
    ) -> Result<Self> {
        let sections = bucketing.sections();
        let written = WrittenRows {
            are_files_buckets: matches!(bucketing, Bucketing::None),
            has_nulls: vec![false; schema.fields().len()],
            ..WrittenRows::default()
        };
        Ok(Self {
            folder: folder.clone(),
            token: uuid::Uuid::new_v4(),
            types: schema.fields().iter().map(|field| plain(field.data_type())).collect(),
            bucketing,
            file_bytes: (sections * SECTION_BYTES).min(MOST_FILE_BYTES).min(resources.worker_share()),
            batches: Vec::new(),
            places: vec![Vec::new(); sections],
            bytes: 0,
            written,
        })
    }

    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.write_columns(batch.columns(), batch.num_rows()).await
    }

    /// Writes all of these rows, and ends.
    pub async fn write_all(mut self, staged: &Staged) -> Result<WrittenRows> {
        for (batch, columns) in staged.each_batch().enumerate() {
            self.write_columns(&columns?, staged.rows_in(batch)).await?;
        }
        self.finish().await
    }

    async fn write_columns(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }
        let mut plain_columns = Vec::new();
        for ((column, data_type), has_nulls) in columns.iter().zip(&self.types).zip(&mut self.written.has_nulls) {
            let column = laid_out_as(column, data_type)?;
            *has_nulls |= column.logical_null_count() > 0;
            self.bytes += own_size(&column);
            plain_columns.push(column);
        }
        for (row, section) in self.bucketing.section_of_each(&plain_columns, rows)?.into_iter().enumerate() {
            self.places[section].push((self.batches.len(), row));
        }
        self.batches.push(plain_columns);
        self.bytes += rows * size_of::<(usize, usize)>();
        if self.bytes >= self.file_bytes {
            self.write_file().await?;
        }
        Ok(())
    }

    async fn write_file(&mut self) -> Result<()> {
        if self.batches.is_empty() {
            return Ok(());
        }
        let first = match self.bucketing {
            Bucketing::None => self.written.files.len(),
            Bucketing::Only(bucket) => bucket,
            _ => 0,
        };
        let buckets = first..first + self.places.len();
        self.written.rows.resize(buckets.end, 0);

        let batches = std::mem::take(&mut self.batches);
        let mut encoder = Encoder::new(buckets.len(), self.types.len());
        for (bucket, places) in buckets.clone().zip(&mut self.places) {
            let column = |at: usize| {
                let parts: Vec<&dyn Array> = batches.iter().map(|batch| batch[at].as_ref()).collect();
                Ok(if buckets.len() == 1 { concat(&parts)? } else { interleave(&parts, places)? })
            };
            encoder.add_section(places.len(), (0..self.types.len()).map(column))?;
            self.written.rows[bucket] += places.len();
            places.clear();
        }
        drop(batches);

        let name = format!("{}-{}.rows", self.token.simple(), self.written.files.len());
        self.folder.write(&name, encoder.finish()).await?;
        self.written.files.push(SharedFile { name, buckets });
        self.written.bytes += std::mem::take(&mut self.bytes);
        Ok(())
    }

    pub async fn finish(mut self) -> Result<WrittenRows> {
        self.write_file().await?;
        Ok(self.written)
    }
}
