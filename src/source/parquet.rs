//! Parquet extracts, read one row group to a thread.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::datatypes::{DataType, Field, Schema};
use bytes::Bytes;
use parking_lot::Mutex;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type;
use parquet::file::reader::{ChunkReader, Length};

use super::file::{Handle, Readable};
use super::typed::Intake;
use super::{Extract, Reader};
use crate::record::SourceFile;
use crate::{Error, Result, types};

/// A place in a file that several threads read through one handle.
#[derive(Clone)]
struct Cursor {
    handle: Arc<Mutex<Handle>>,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = &mut self.handle.lock().file;
        file.seek(SeekFrom::Start(self.position))?;
        file.read(buffer).inspect(|count| self.position += *count as u64)
    }
}

impl Length for Cursor {
    fn len(&self) -> u64 {
        self.handle.lock().size
    }
}

impl ChunkReader for Cursor {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(Self { position, ..self.clone() }))
    }

    fn get_bytes(&self, position: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if position.saturating_add(length as u64) > self.len() {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let mut bytes = vec![0; length];
        Self { position, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

fn damaged(file: &Readable, cause: impl std::fmt::Display) -> Error {
    Error::source(format!("{} is not a whole Parquet file: {cause}", file.shown))
        .with_help("have it delivered again, or check the system's `type`")
}

/// The decoder panics on some damaged files.
fn guarded<T>(file: &Readable, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(damaged(file, "its data cannot be decoded")))
}

fn open(file: &Readable) -> Result<(Cursor, ArrowReaderMetadata)> {
    let cursor = Cursor { handle: Arc::new(Mutex::new(file.open()?)), position: 0 };
    let footer = guarded(file, || {
        ArrowReaderMetadata::load(&cursor, ArrowReaderOptions::new()).map_err(|cause| damaged(file, cause))
    })?;
    let stored = footer.parquet_schema().root_schema().get_fields();
    let wanted = |(field, stored): (&Arc<Field>, &Arc<parquet::schema::types::Type>)| match field.data_type() {
        // Spark's old timestamps are instants, and would wrap around in nanoseconds after the year 2262.
        _ if stored.is_primitive() && stored.get_physical_type() == Type::INT96 => {
            field.as_ref().clone().with_data_type(types::timestamptz())
        }
        DataType::Utf8 | DataType::LargeUtf8 => field.as_ref().clone().with_data_type(types::TEXT),
        _ => field.as_ref().clone(),
    };
    let schema = Schema::new(footer.schema().fields().iter().zip(stored).map(wanted).collect::<Vec<_>>());
    let hinted = ArrowReaderMetadata::try_new(
        footer.metadata().clone(),
        ArrowReaderOptions::new().with_schema(Arc::new(schema)),
    );
    Ok((cursor, hinted.unwrap_or(footer)))
}

pub fn read(reader: &Reader, files: &[Readable]) -> Result<Extract> {
    let schemas = files
        .iter()
        .map(|file| Ok((file.shown.as_str(), open(file)?.1.schema().clone())))
        .collect::<Result<Vec<_>>>()?;
    let intake = Intake::new(reader, &schemas)?;
    let read_one = |(index, file): (usize, &Readable)| {
        let (cursor, footer) = open(file)?;
        if *footer.schema() != schemas[index].1 {
            return Err(Error::new(
                crate::ErrorKind::Io,
                format!("{} was replaced while it was being read", file.shown),
            )
            .with_help("run again"));
        }
        let (groups, next) = (footer.metadata().num_row_groups(), AtomicUsize::new(0));
        let hasher = Mutex::new(blake3::Hasher::new());
        reader
            .side_by_side(if file.size > 1 << 20 { groups + 1 } else { 1 }, || {
                loop {
                    let done = match next.fetch_add(1, Relaxed) {
                        0 => hasher
                            .lock()
                            .update_reader(cursor.clone())
                            .map(drop)
                            .map_err(|cause| file.unreadable(&cause)),
                        job if job <= groups => {
                            guarded(file, || read_group(&intake, (index, file), &cursor, &footer, job - 1))
                        }
                        _ => return Ok(()),
                    };
                    done.inspect_err(|_| next.store(groups + 1, Relaxed))?;
                    (reader.progress)(file.size / (groups as u64 + 1));
                }
            })
            .or_else(|error| cursor.handle.lock().check_unchanged(&file.shown).and(Err(error)))?;
        cursor.handle.lock().check_unchanged(&file.shown)?;
        Ok(SourceFile { path: file.shown.clone(), size: cursor.len(), blake3: hasher.lock().finalize().to_string() })
    };
    let read = files.iter().enumerate().map(read_one).collect::<Result<_>>()?;
    Ok(intake.finish(read))
}

fn read_group(
    intake: &Intake,
    (index, file): (usize, &Readable),
    cursor: &Cursor,
    footer: &ArrowReaderMetadata,
    group: usize,
) -> Result<()> {
    let mut places = intake.places(index).to_vec();
    places.sort_unstable();
    let rows_of = |group: &parquet::file::metadata::RowGroupMetaData| usize::try_from(group.num_rows()).unwrap_or(0);
    let first_row: usize = footer.metadata().row_groups()[..group].iter().map(rows_of).sum();
    let batches = ParquetRecordBatchReaderBuilder::new_with_metadata(cursor.clone(), footer.clone())
        .with_row_groups(vec![group])
        .with_projection(ProjectionMask::roots(footer.parquet_schema(), places.iter().copied()))
        .with_batch_size(8192)
        .build()
        .map_err(|cause| damaged(file, cause))?;
    let mut row = first_row;
    for batch in batches {
        let batch = batch.map_err(|cause| damaged(file, cause))?;
        intake.push((index, row), index, Some(row), batch.num_rows(), |place| {
            batch.column(places.partition_point(|&p| p < place)).clone()
        })?;
        row += batch.num_rows();
    }
    let expected = rows_of(footer.metadata().row_group(group));
    if row - first_row == expected {
        Ok(())
    } else {
        Err(damaged(file, format!("a row group has {} of its {expected} rows", row - first_row)))
    }
}
