//! Sorts rows into buckets, and writes them to a staging folder.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::{SortOptions, concat, take};
use arrow::datatypes::{DataType, Schema};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use serde::{Deserialize, Serialize};

use super::file::{Encoder, laid_out_as, plain};
use super::{ROWS_SUFFIX, SharedFile, WrittenRows};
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
                // Text has another hash as a view.
                let in_plain_layout = |&at: &usize| laid_out_as(&columns[at], &plain(columns[at].data_type()));
                let key = key.iter().map(in_plain_layout).collect::<Result<Vec<_>>>()?;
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
    /// The batches for the next file, each with its rows in the order of their sections.
    batches: Vec<Vec<ArrayRef>>,
    /// For each section, the batches that have rows of it, and which those are.
    runs: Vec<Vec<(usize, Range<usize>)>>,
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
            runs: vec![Vec::new(); sections],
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
        // A batch is sorted while it is in the cache. Picking each section's rows from a whole file's would miss it at each row.
        let order = self.add_runs(&self.bucketing.section_of_each(columns, rows)?);
        let mut plain_columns = Vec::new();
        for ((column, data_type), has_nulls) in columns.iter().zip(&self.types).zip(&mut self.written.has_nulls) {
            let sorted = if self.runs.len() == 1 { column.clone() } else { take(column, &order, None)? };
            let column = laid_out_as(&sorted, data_type)?;
            *has_nulls |= column.logical_null_count() > 0;
            self.bytes += own_size(&column);
            plain_columns.push(column);
        }
        self.batches.push(plain_columns);
        if self.bytes >= self.file_bytes {
            self.write_file().await?;
        }
        Ok(())
    }

    /// Notes where each section's rows are in the next batch once it is sorted, and gives the order that sorts it.
    fn add_runs(&mut self, section_of_each: &[usize]) -> UInt32Array {
        let mut counts = vec![0; self.runs.len()];
        for &section in section_of_each {
            counts[section] += 1;
        }

        let mut next_places = Vec::new();
        let mut start = 0;
        for (runs, count) in self.runs.iter_mut().zip(counts) {
            if count > 0 {
                runs.push((self.batches.len(), start..start + count));
                self.bytes += size_of::<(usize, Range<usize>)>();
            }
            next_places.push(start);
            start += count;
        }

        let mut order = vec![0; section_of_each.len()];
        for (row, &section) in (0..).zip(section_of_each) {
            order[next_places[section]] = row;
            next_places[section] += 1;
        }
        order.into()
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
        let buckets = first..first + self.runs.len();
        self.written.rows.resize(buckets.end, 0);

        let batches = std::mem::take(&mut self.batches);
        let mut encoder = Encoder::new(buckets.len(), self.types.len());
        for (bucket, runs) in buckets.clone().zip(&mut self.runs) {
            let column = |at: usize| {
                let parts: Vec<_> =
                    runs.iter().map(|(batch, rows)| batches[*batch][at].slice(rows.start, rows.len())).collect();
                Ok(concat(&parts.iter().map(Arc::as_ref).collect::<Vec<_>>())?)
            };
            let rows = runs.iter().map(|(_, rows)| rows.len()).sum();
            encoder.add_section(rows, (0..self.types.len()).map(column))?;
            self.written.rows[bucket] += rows;
            runs.clear();
        }
        drop(batches);

        let name = format!("{}-{}{ROWS_SUFFIX}", self.token.simple(), self.written.files.len());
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
