//! Names stored rows. A row's id is the number of its file in the upper half, and its place in that file in the lower.

use std::collections::BTreeMap;

use arrow::array::{AsArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Int64Type;
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::store::DataFile;
use crate::{Error, Result};

/// The two columns of a scan whose sum is the id. No stored column has such a name, as names are trimmed.
pub const FIRST_ID_COLUMN: &str = " first id";
pub const ROW_COLUMN: &str = " row";

/// The id of the first row of the file with this number.
pub fn first_id(file: usize) -> i64 {
    (file as i64) << 32
}

/// The number of the file that has the row with this id, and the row's place in it.
#[inline]
pub fn file_and_row(id: i64) -> (usize, usize) {
    ((id >> 32) as usize, id as u32 as usize)
}

/// Some stored rows: for the number of each file that holds any, a bit for each row of that file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Vec<SentBits>", from = "Vec<SentBits>")]
pub struct RowIds(BTreeMap<usize, BooleanBuffer>);

/// The number of a file, how many rows it has, and their bits.
type SentBits = (usize, usize, Vec<u64>);

impl From<RowIds> for Vec<SentBits> {
    fn from(ids: RowIds) -> Self {
        ids.0
            .into_iter()
            .map(|(number, bits)| (number, bits.len(), bits.bit_chunks().iter_padded().collect()))
            .collect()
    }
}

impl From<Vec<SentBits>> for RowIds {
    fn from(files: Vec<SentBits>) -> Self {
        let bits_of = |(number, rows, words): SentBits| (number, BooleanBuffer::new(words.into(), 0, rows));
        Self(files.into_iter().map(bits_of).collect())
    }
}

impl From<BTreeMap<usize, BooleanBuffer>> for RowIds {
    fn from(files: BTreeMap<usize, BooleanBuffer>) -> Self {
        Self(files)
    }
}

impl From<RowIds> for BTreeMap<usize, BooleanBuffer> {
    fn from(ids: RowIds) -> Self {
        ids.0
    }
}

impl RowIds {
    /// The streams have one column, with ids of rows of these files. NULL stands for no row.
    pub async fn collect(streams: Vec<SendableRecordBatchStream>, files: &[DataFile]) -> Result<Self> {
        let mut found: Vec<Option<BooleanBufferBuilder>> = files.iter().map(|_| None).collect();
        let mut batches = futures::stream::select_all(streams);
        while let Some(batch) = batches.try_next().await? {
            for id in batch.column(0).as_primitive::<Int64Type>().iter().flatten() {
                let (number, row) = file_and_row(id);
                let file = &files[number];
                if row >= file.rows {
                    return Err(Error::damage(format!("the data file {} has more rows than the log says", file.path))
                        .with_help("run `pipetree verify`"));
                }
                let none_yet = || {
                    let mut bits = BooleanBufferBuilder::new(file.rows);
                    bits.append_n(file.rows, false);
                    bits
                };
                found[number].get_or_insert_with(none_yet).set_bit(row, true);
            }
        }

        let mut ids = Self::default();
        for (number, bits) in found.into_iter().enumerate() {
            if let Some(mut bits) = bits {
                ids.0.insert(number, bits.finish());
            }
        }
        Ok(ids)
    }

    /// There are bits for each file, in the order of their numbers.
    pub fn of_files(bits: impl Iterator<Item = BooleanBuffer>) -> Self {
        Self(bits.enumerate().filter(|(_, rows)| rows.count_set_bits() > 0).collect())
    }

    /// The other rows of the files with these `numbers`.
    pub fn others_in(&self, numbers: &[usize], files: &[DataFile]) -> Self {
        let mut others = Self::default();
        for &number in numbers {
            let rows = self.rows_in(number).map_or_else(|| BooleanBuffer::new_set(files[number].rows), |own| !own);
            if rows.count_set_bits() > 0 {
                others.0.insert(number, rows);
            }
        }
        others
    }

    /// Those that are in the files with these numbers.
    pub fn only_in(&self, numbers: impl Iterator<Item = usize>) -> Self {
        Self(numbers.filter_map(|number| Some((number, self.rows_in(number)?.clone()))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self) -> usize {
        self.0.values().map(BooleanBuffer::count_set_bits).sum()
    }

    pub fn contains(&self, others: &Self) -> bool {
        others.0.iter().all(|(&number, wanted)| self.rows_in(number).is_some_and(|own| &(own & wanted) == wanted))
    }

    /// `None` if the file holds none of the rows.
    pub fn rows_in(&self, number: usize) -> Option<&BooleanBuffer> {
        self.0.get(&number)
    }
}
