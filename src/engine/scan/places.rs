//! Where some rows of a stored table are: in which files, and which rows of each.

use std::collections::BTreeMap;

use arrow::array::{AsArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{Int64Type, UInt32Type};
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;

use crate::store::DataFile;
use crate::{Error, Result};

/// The columns that tell which file a row is in, and which row of it. No stored column has such a name, as names are trimmed.
pub const FILE_COLUMN: &str = " file";
pub const ROW_COLUMN: &str = " row";
pub const PLACE_COLUMNS: [&str; 2] = [FILE_COLUMN, ROW_COLUMN];

/// For the number of each file that holds some of the rows, a bit for each row of that file. A cluster tells only the files.
#[derive(Debug, Clone, Default)]
pub struct Places(BTreeMap<usize, Option<BooleanBuffer>>);

/// From the numbers of the files alone.
impl FromIterator<usize> for Places {
    fn from_iter<I: IntoIterator<Item = usize>>(files: I) -> Self {
        Self(files.into_iter().map(|number| (number, None)).collect())
    }
}

impl Places {
    /// The streams have the two [`PLACE_COLUMNS`], for rows of these files.
    pub async fn collect(streams: Vec<SendableRecordBatchStream>, files: &[DataFile]) -> Result<Self> {
        let mut found: Vec<Option<BooleanBufferBuilder>> = files.iter().map(|_| None).collect();
        let mut batches = futures::stream::select_all(streams);
        while let Some(batch) = batches.try_next().await? {
            let numbers = batch.column(0).as_primitive::<UInt32Type>().values();
            let rows = batch.column(1).as_primitive::<Int64Type>().values();
            for (&number, &row) in numbers.iter().zip(rows) {
                let (file, row) = (&files[number as usize], row as usize);
                if row >= file.rows {
                    return Err(Error::damage(format!("the data file {} has more rows than the log says", file.path))
                        .with_help("run `pipetree verify`"));
                }
                let none_yet = || {
                    let mut bits = BooleanBufferBuilder::new(file.rows);
                    bits.append_n(file.rows, false);
                    bits
                };
                found[number as usize].get_or_insert_with(none_yet).set_bit(row, true);
            }
        }
        let with_rows = found.into_iter().enumerate().filter_map(|(number, bits)| Some((number, Some(bits?.finish()))));
        Ok(Self(with_rows.collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many rows are known to be here.
    pub fn rows(&self) -> usize {
        self.0.values().flatten().map(BooleanBuffer::count_set_bits).sum()
    }

    /// Whether all those rows are known to be among these.
    pub fn contains(&self, others: &Self) -> bool {
        others.0.iter().all(|(&number, wanted)| match (self.rows_in(number), wanted) {
            (Some(own), Some(wanted)) => &(own & wanted) == wanted,
            _ => false,
        })
    }

    pub fn has_file(&self, number: usize) -> bool {
        self.0.contains_key(&number)
    }

    /// `None` if the file holds none of the rows, or if it is not known which.
    pub fn rows_in(&self, number: usize) -> Option<&BooleanBuffer> {
        self.0.get(&number)?.as_ref()
    }
}
