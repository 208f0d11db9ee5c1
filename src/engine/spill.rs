//! Batches on disk. Each column is its own Arrow stream, so a step that needs only the key reads only the key.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use parking_lot::Mutex;

use crate::{Error, Result};

/// A file without a name: the system frees it when the process ends, however that happens.
#[derive(Debug)]
pub struct SpillFile {
    folder: PathBuf,
    file: Mutex<Option<File>>,
}

impl SpillFile {
    /// The file is created by the first write.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: Mutex::new(None) }
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let done = match &mut *self.file.lock() {
            Some(file) => work(file),
            none => tempfile::tempfile_in(&self.folder).and_then(|file| work(none.insert(file))),
        };
        done.map_err(|cause| {
            Error::io(format!("spill rows to {}", self.folder.display()), &cause)
                .with_help("set TMPDIR to a disk with room for three times the extract, or raise --memory-limit")
        })
    }

    /// Appends a batch, and tells where each column went.
    pub fn write(&self, batch: &RecordBatch, size: usize) -> Result<Vec<Range<u64>>> {
        let mut bytes = Vec::with_capacity(size + 2048 * batch.num_columns());
        let mut ranges = Vec::new();
        for at in 0..batch.num_columns() {
            let (start, column) = (bytes.len() as u64, batch.project(&[at])?);
            StreamWriter::try_new(&mut bytes, column.schema_ref())?.write(&column)?;
            ranges.push(start..bytes.len() as u64);
        }
        let offset =
            self.with_file(|file| file.seek(SeekFrom::End(0)).and_then(|end| file.write_all(&bytes).map(|()| end)))?;
        Ok(ranges.into_iter().map(|range| range.start + offset..range.end + offset).collect())
    }

    pub fn read(&self, column: &Range<u64>) -> Result<ArrayRef> {
        let mut bytes = MutableBuffer::from_len_zeroed(usize::try_from(column.end - column.start).unwrap_or(0));
        self.with_file(|file| file.seek(SeekFrom::Start(column.start)).and_then(|_| file.read_exact(&mut bytes)))?;
        let batch = StreamDecoder::new().decode(&mut Buffer::from(bytes))?;
        batch
            .and_then(|batch| batch.columns().first().cloned())
            .ok_or_else(|| Error::io("read spilled rows", &io::ErrorKind::UnexpectedEof.into()))
    }
}
