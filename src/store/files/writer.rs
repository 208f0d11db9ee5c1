//! Writes the Parquet files of one commit.
//!
//! A file's name says which version it is meant for. Once that version is taken, `vacuum` knows that a file which no
//! commit names can never be used.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray, RecordBatch};
use arrow::compute::kernels::cmp::eq;
use arrow::compute::{filter_record_batch, not};
use arrow::datatypes::{FieldRef, SchemaRef};
use datafusion::common::runtime::SpawnedTask;
use futures::{Stream, TryStreamExt};
use object_store::PutPayload;
use parking_lot::Mutex;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;

use super::data_file::Checked;
use super::encode::Encoder;
use super::names::{FINGERPRINT_FOLDER, REMEMBERED_FOLDER, is_in, new_stem, vector_folder};
use super::stats;
use crate::clock;
use crate::message::{Message, message};
use crate::model::Split;
use crate::store::{DataFile, Location, Table};
use crate::types::{self, Column, Strictness};
use crate::{Error, Result};

/// Files that one writer may have on their way to the store while it encodes the next.
const UPLOADS: usize = 2;

/// The files being written for a table's next version.
#[derive(Debug)]
pub struct NewFiles {
    pub(in crate::store) location: Location,
    pub(in crate::store) stem: String,
    pub(in crate::store) split: Split,
    /// The table's columns, and those of them that the files hold.
    pub(super) schema: SchemaRef,
    pub(super) in_files: Vec<usize>,
    /// The number in the name of the first file.
    pub(super) first_number: u64,
    pub(super) named: Mutex<Vec<String>>,
    pub(in crate::store) finished: Mutex<Vec<DataFile>>,
    pub(super) _in_use: Option<std::fs::File>,
}

impl NewFiles {
    pub fn new(table: &Table, columns: &[Column], split: Split) -> Arc<Self> {
        let is_partition = |at: &usize| split.partition_column() == Some(&columns[*at].name);
        Arc::new(Self {
            location: table.location.clone(),
            stem: new_stem(table.next_version(), table.is_ahead()),
            schema: types::schema_of(columns),
            in_files: (0..columns.len()).filter(|at| !is_partition(at)).collect(),
            split,
            first_number: 0,
            named: Mutex::default(),
            finished: Mutex::default(),
            _in_use: table.location.mark_in_use(),
        })
    }

    /// One of several writers that work side by side.
    pub fn writer(self: &Arc<Self>) -> Writer {
        Writer { files: self.clone(), open: [None, None], uploads: VecDeque::new() }
    }

    /// Writes the batches with one writer.
    pub async fn write_all(
        self: &Arc<Self>,
        mut batches: impl Stream<Item = Result<RecordBatch>> + Unpin,
    ) -> Result<()> {
        let mut writer = self.writer();
        while let Some(batch) = batches.try_next().await? {
            writer.write(&batch).await?;
        }
        writer.finish().await
    }

    pub fn finished(&self) -> Vec<DataFile> {
        let mut files = self.finished.lock().clone();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }

    /// Takes note of a file that is no data file, so that it goes with the others if the commit fails.
    pub(in crate::store) fn will_write(&self, name: String) {
        self.named.lock().push(name);
    }

    /// Removes them, as no commit can have them. What this misses, `vacuum` finds.
    pub async fn discard(&self) {
        let names = std::mem::take(&mut *self.named.lock());
        let is_file = |name: &String| {
            name.ends_with(".parquet") || is_in(REMEMBERED_FOLDER, name) || is_in(FINGERPRINT_FOLDER, name)
        };
        let (files, folders): (Vec<_>, Vec<_>) = names.into_iter().partition(is_file);
        self.location.remove(&files).await.ok();
        for folder in folders {
            self.location.child(&folder).remove_all().await.ok();
        }
    }

    /// `first_group` is the side of the [`Split`] that the file is on.
    async fn store(&self, bytes: PutPayload, footer: &ParquetMetaData, first_group: bool) -> Result<()> {
        let path = self.next_name(first_group, ".parquet");
        let size = bytes.content_length() as u64;
        let mut hasher = blake3::Hasher::new();
        for block in &bytes {
            hasher.update(block);
        }
        self.location.write(&path, bytes).await?;
        self.finished.lock().push(DataFile {
            path,
            size,
            rows: usize::try_from(footer.file_metadata().num_rows()).unwrap_or(usize::MAX),
            partition: self.split.partition_column().map(|_| first_group),
            modified: clock::now().timestamp_millis(),
            stats: Some(stats::from_footer(&self.schema.project(&self.in_files)?, footer).into()),
            blake3: Some(hasher.finalize().to_string()),
            vector: None,
            checked: Checked::default(),
        });
        Ok(())
    }

    fn next_name(&self, first_group: bool, extension: &str) -> String {
        match self.split.partition_column() {
            Some(column) => self.next_name_in(&format!("{column}={first_group}"), extension),
            None => self.next_name_in("", extension),
        }
    }

    pub(in crate::store) fn next_name_in(&self, folder: &str, extension: &str) -> String {
        let slash = if folder.is_empty() { "" } else { "/" };
        let mut named = self.named.lock();
        let name = format!("{folder}{slash}{}-{:05}{extension}", self.stem, self.first_number + named.len() as u64);
        named.push(name.clone());
        name
    }

    /// A folder for deletion vectors, outside the partitions.
    pub(in crate::store) fn next_vector_folder(&self) -> String {
        let mut named = self.named.lock();
        let name = vector_folder(&self.stem, self.first_number + named.len() as u64);
        named.push(name.clone());
        name
    }

    /// The commit checks no schema, so this does: each column gets exactly the table's type, or the run fails.
    fn conform(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let column = |(values, field): (_, &FieldRef)| {
            types::convert(values, field.data_type(), Strictness::Exact).map_err(|misfit| {
                Error::data(message![Message::quote(&misfit.value), " does not fit the column ", field.name()])
            })
        };
        let columns = batch.columns().iter().zip(self.schema.fields()).map(column).collect::<Result<_>>()?;
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }

    fn in_first_group(&self, batch: &RecordBatch) -> Result<Option<BooleanArray>> {
        Ok(match &self.split {
            Split::None => None,
            Split::Partition(column) => batch.column(self.schema.index_of(column)?).as_boolean_opt().cloned(),
            Split::ByValue { column, value } => {
                Some(eq(batch.column(self.schema.index_of(column)?), &value.to_scalar()?)?)
            }
        })
    }
}

pub struct Writer {
    files: Arc<NewFiles>,
    /// For each side of the split, the file being filled.
    open: [Option<Encoder>; 2],
    uploads: VecDeque<SpawnedTask<Result<()>>>,
}

fn encoding_failed(cause: ParquetError) -> Error {
    Error::data(format!("the rows cannot be written as Parquet: {cause}"))
}

impl Writer {
    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = self.files.conform(batch)?;
        let values = batch.project(&self.files.in_files)?;
        match self.files.in_first_group(&batch)? {
            None => self.add(true, &values).await,
            Some(flags) => {
                if flags.null_count() > 0 {
                    let fault = "a row has NULL where the table allows none";
                    return Err(Error::data(fault).with_help("run `pipetree verify`"));
                }
                self.add(true, &filter_record_batch(&values, &flags)?).await?;
                self.add(false, &filter_record_batch(&values, &not(&flags)?)?).await
            }
        }
    }

    async fn add(&mut self, first_group: bool, batch: &RecordBatch) -> Result<()> {
        let mut rest = batch.clone();
        while rest.num_rows() > 0 {
            let file = match &mut self.open[usize::from(first_group)] {
                Some(open) => open,
                none => none.insert(Encoder::new(batch.schema_ref()).map_err(encoding_failed)?),
            };
            let taken = file.add(&rest).map_err(encoding_failed)?;
            rest = rest.slice(taken, rest.num_rows() - taken);
            if file.is_full() {
                self.close(first_group).await?;
            }
        }
        Ok(())
    }

    async fn close(&mut self, first_group: bool) -> Result<()> {
        let Some(file) = self.open[usize::from(first_group)].take() else { return Ok(()) };
        let (bytes, footer) = file.finish().map_err(encoding_failed)?;
        let files = self.files.clone();
        self.uploads.push_back(SpawnedTask::spawn(async move { files.store(bytes, &footer, first_group).await }));
        self.wait_for_uploads(UPLOADS).await
    }

    async fn wait_for_uploads(&mut self, leaving: usize) -> Result<()> {
        while self.uploads.len() > leaving
            && let Some(upload) = self.uploads.pop_front()
        {
            upload.join().await??;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<()> {
        self.close(true).await?;
        self.close(false).await?;
        self.wait_for_uploads(0).await
    }
}
