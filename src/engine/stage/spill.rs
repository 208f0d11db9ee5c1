//! Batches on disk. Each column is its own Arrow stream, so a step that needs only the key reads only the key.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;

use crate::{Error, Result};

/// A file without a name: the system frees it when the process ends, however that happens.
#[derive(Debug)]
pub struct SpillFile {
    folder: PathBuf,
    file: OnceLock<io::Result<File>>,
    length: AtomicU64,
}

impl SpillFile {
    /// The file is created by the first write.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: OnceLock::new(), length: AtomicU64::new(0) }
    }

    fn with_file(&self, work: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let failed = |cause: &io::Error| {
            Error::io(format!("spill rows to {}", self.folder.display()), cause)
                .with_help("set TMPDIR to a disk with room for several times the extract, or raise --memory-limit")
        };
        let create = || {
            tracing::debug!("spill: rows go to disk");
            tempfile::tempfile_in(&self.folder)
        };
        let file = self.file.get_or_init(create).as_ref().map_err(failed)?;
        work(file).map_err(|cause| failed(&cause))
    }

    /// Appends a batch, and tells where each column went.
    pub fn write(&self, batch: &RecordBatch, size: usize) -> Result<Vec<Range<u64>>> {
        let mut bytes = Vec::with_capacity(size + 2048 * batch.num_columns());
        let mut ranges = Vec::new();
        for column in batch.columns() {
            // Plain strings are smaller than views, and quicker to check when they are read.
            let column =
                if *column.data_type() == DataType::Utf8View { cast(column, &DataType::Utf8)? } else { column.clone() };
            let start = bytes.len() as u64;
            encode_column(&column, &mut bytes)?;
            ranges.push(start..bytes.len() as u64);
        }
        let offset = self.length.fetch_add(bytes.len() as u64, Relaxed);
        self.with_file(|file| write_at(file, &bytes, offset))?;
        Ok(ranges.into_iter().map(|range| range.start + offset..range.end + offset).collect())
    }

    /// The columns at these places, each as its type. Neighbours are read in one go.
    pub fn read(&self, columns: &[(&Range<u64>, &DataType)]) -> Result<Vec<ArrayRef>> {
        let mut arrays = Vec::with_capacity(columns.len());
        for neighbours in columns.chunk_by(|(one, _), (next, _)| one.end == next.start) {
            let start = neighbours[0].0.start;
            let end = neighbours[neighbours.len() - 1].0.end;
            let within = |place: u64| usize::try_from(place - start).unwrap_or(0);
            let mut bytes = MutableBuffer::from_len_zeroed(within(end));
            self.with_file(|file| read_at(file, &mut bytes, start))?;
            let bytes = Buffer::from(bytes);
            for (column, data_type) in neighbours {
                let from = within(column.start);
                let to = within(column.end);
                arrays.push(cast(&decode_column(bytes.slice_with_length(from, to - from))?, data_type)?);
            }
        }
        Ok(arrays)
    }
}

/// Appends a column as an Arrow stream.
pub fn encode_column(column: &ArrayRef, bytes: &mut Vec<u8>) -> Result<()> {
    let column = RecordBatch::try_from_iter([("", column.clone())])?;
    let mut writer = StreamWriter::try_new(bytes, column.schema_ref())?;
    writer.write(&column)?;
    // A column of the type NULL has no bytes of its own, and the decoder gives it only when something follows.
    Ok(writer.finish()?)
}

pub fn decode_column(mut bytes: Buffer) -> Result<ArrayRef> {
    let column = StreamDecoder::new().decode(&mut bytes)?.and_then(|batch| batch.columns().first().cloned());
    column.ok_or_else(|| Error::io("read spilled rows", &io::ErrorKind::UnexpectedEof.into()))
}

#[cfg(unix)]
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let written = std::os::windows::fs::FileExt::seek_write(file, bytes, offset)?;
    if written == bytes.len() { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
}

#[cfg(windows)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    let read = std::os::windows::fs::FileExt::seek_read(file, bytes, offset)?;
    if read == bytes.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
