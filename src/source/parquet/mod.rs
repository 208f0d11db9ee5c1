//! Parquet extracts, read one row group to a thread.

mod calendar;
mod calendars;
mod columns;
mod leaves;

use std::io::{self, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::{ChunkReader, Length};

use self::columns::FileColumns;
use super::find::file::{Cursor, Readable};
use super::intake::typed::{Intake, Part};
use super::{Extract, Reader};
use crate::model::{SourceFile, thresholds};
use crate::{Error, Result};

pub use calendars::TableCalendars;

impl Length for Cursor {
    fn len(&self) -> u64 {
        self.size()
    }
}

impl ChunkReader for Cursor {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(self.at(position)))
    }

    fn get_bytes(&self, position: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if position.saturating_add(length as u64) > self.len() {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let mut bytes = vec![0; length];
        self.at(position).read_exact(&mut bytes)?;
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

fn open(reader: &Reader, file: &Readable) -> Result<(Cursor, FileColumns)> {
    let cursor = file.cursor()?;
    let columns = guarded(file, || {
        let footer = ArrowReaderMetadata::load(&cursor, ArrowReaderOptions::new());
        footer.and_then(|footer| FileColumns::new(footer, &reader.expect)).map_err(|cause| damaged(file, cause))
    })?;
    Ok((cursor, columns))
}

pub fn read(reader: &Reader, files: &[Readable]) -> Result<Extract> {
    let schemas = files
        .iter()
        .map(|file| Ok(Part::of(file, open(reader, file)?.1.footer.schema().clone())))
        .collect::<Result<Vec<_>>>()?;
    let intake = Intake::new(reader, &schemas)?;
    let read_one = |(index, file): (usize, &Readable)| {
        let (cursor, columns) = open(reader, file)?;
        let footer = &columns.footer;
        if *footer.schema() != schemas[index].schema {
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
                            guarded(file, || read_group(reader, &intake, (index, file), &cursor, &columns, job - 1))
                        }
                        _ => return Ok(()),
                    };
                    done.inspect_err(|_| next.store(groups + 1, Relaxed))?;
                    (reader.progress)(file.size / (groups as u64 + 1));
                }
            })
            .or_else(|error| cursor.check_unchanged(&file.shown).and(Err(error)))?;
        cursor.check_unchanged(&file.shown)?;
        Ok(SourceFile { path: file.shown.clone(), size: cursor.len(), blake3: hasher.lock().finalize().to_string() })
    };
    let read = files.iter().enumerate().map(read_one).collect::<Result<_>>()?;
    intake.finish(read)
}

fn read_group(
    reader: &Reader,
    intake: &Intake,
    (index, file): (usize, &Readable),
    cursor: &Cursor,
    columns: &FileColumns,
    group: usize,
) -> Result<()> {
    let groups = columns.footer.metadata().row_groups();
    let rows_of = |group: &parquet::file::metadata::RowGroupMetaData| usize::try_from(group.num_rows()).unwrap_or(0);
    let (first_row, expected): (usize, _) = (groups[..group].iter().map(rows_of).sum(), rows_of(&groups[group]));
    let row_bytes = usize::try_from(groups[group].total_byte_size()).unwrap_or(0) / expected.max(1);
    let batch_rows = (reader.resources.buffer_size() / row_bytes.max(1)).clamp(1, thresholds().batch_rows);
    // A reader gives its columns in the file's order.
    let decode = |footer: &ArrowReaderMetadata, places: &[usize]| {
        ParquetRecordBatchReaderBuilder::new_with_metadata(cursor.clone(), footer.clone())
            .with_row_groups(vec![group])
            .with_projection(ProjectionMask::roots(footer.parquet_schema(), places.iter().copied()))
            .with_batch_size(batch_rows)
            .build()
            .map_err(|cause| damaged(file, cause))
    };
    let mut wanted: Vec<_> = intake.places(index).iter().copied().zip(intake.specs()).collect();
    wanted.sort_by_key(|(place, _)| *place);
    let places: Vec<_> = wanted.iter().map(|(place, _)| *place).collect();
    // INT96 times are decoded a second time, in nanoseconds, unless a pin allows those to go.
    let checked = wanted.iter().filter(|(place, spec)| columns.has_int96(*place) && spec.pinned.is_none());
    let checked: Vec<_> = checked.map(|(place, _)| *place).collect();
    let mut exact_batches = (!checked.is_empty()).then(|| decode(&columns.exact_footer, &checked)).transpose()?;

    let mut row = first_row;
    for batch in decode(&columns.footer, &places)? {
        let batch = batch.map_err(|cause| damaged(file, cause))?;
        let exact =
            exact_batches.as_mut().and_then(Iterator::next).transpose().map_err(|cause| damaged(file, cause))?;
        let mut corrected = Vec::new();
        for (&(place, spec), values) in wanted.iter().zip(batch.columns()) {
            let located = |error: Error| error.at(format!("{}: column {}", file.shown, spec.name));
            if let (Some(exact), Ok(at)) = (&exact, checked.binary_search(&place)) {
                columns.check_nanoseconds(place, spec, values, exact.column(at)).map_err(located)?;
            }
            corrected.push(columns.rebase(place, spec, values).map_err(located)?);
        }
        intake.push((index, row), index, Some(row), batch.num_rows(), |place| {
            corrected[places.partition_point(|&p| p < place)].clone()
        })?;
        row += batch.num_rows();
    }
    if row - first_row == expected {
        Ok(())
    } else {
        Err(damaged(file, format!("a row group has {} of its {expected} rows", row - first_row)))
    }
}
