//! Parquet extracts, read one row group to a thread.

mod calendar;
mod calendars;
mod columns;
mod leaves;

use std::io::{self, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::{ChunkReader, Length};

use self::columns::FileColumns;
use super::find::file::{Cursor, Readable, replaced};
use super::intake::typed::{BatchPlace, Intake, Part, RowNumbers};
use super::{Extract, Reader};
use crate::model::thresholds;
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

struct OpenFile<'a> {
    file: &'a Readable,
    cursor: Cursor,
    columns: FileColumns,
}

fn open<'a>(reader: &Reader, file: &'a Readable) -> Result<OpenFile<'a>> {
    let cursor = file.cursor()?;
    let columns = guarded(file, || {
        let footer = ArrowReaderMetadata::load(&cursor, ArrowReaderOptions::new());
        footer.and_then(|footer| FileColumns::new(footer, &reader.expect)).map_err(|cause| damaged(file, cause))
    })?;
    Ok(OpenFile { file, cursor, columns })
}

pub fn read(reader: &Reader, files: &[Readable]) -> Result<Extract> {
    let mut parts = Vec::new();
    for file in files {
        parts.push(Part::of(file, open(reader, file)?.columns.footer.schema().clone()));
    }
    let intake = Intake::new(reader, &parts)?;
    let mut read = Vec::new();
    for (part, file) in files.iter().enumerate() {
        let open = open(reader, file)?;
        if *open.columns.footer.schema() != parts[part].schema {
            return Err(replaced(&file.shown));
        }
        // The first job hashes the file, and each other decodes a row group.
        let jobs = open.columns.footer.metadata().num_row_groups() + 1;
        let hashed = OnceLock::new();
        let outcome = reader.each_side_by_side(jobs, if file.size > 1 << 20 { jobs } else { 1 }, |job| {
            match job.checked_sub(1) {
                None => _ = hashed.set(open.cursor.finish(file)?),
                Some(group) => guarded(file, || read_group(reader, &intake, part, &open, group))?,
            }
            (reader.progress)(file.size / jobs as u64);
            Ok(())
        });
        // A file that is being written looks damaged.
        open.cursor.check_unchanged(&file.shown).and(outcome)?;
        read.extend(hashed.into_inner());
    }
    intake.finish(read)
}

fn read_group(reader: &Reader, intake: &Intake, part: usize, open: &OpenFile<'_>, group: usize) -> Result<()> {
    let OpenFile { file, cursor, columns } = open;
    let groups = columns.footer.metadata().row_groups();
    let rows_of = |group: &parquet::file::metadata::RowGroupMetaData| usize::try_from(group.num_rows()).unwrap_or(0);
    let first_row: usize = groups[..group].iter().map(rows_of).sum();
    let expected = rows_of(&groups[group]);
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
    let wanted: Vec<_> = intake.places(part).iter().copied().zip(intake.specs()).collect();
    let mut places = intake.places(part).to_vec();
    places.sort_unstable();
    // INT96 times are decoded a second time, in nanoseconds, unless a pin allows those to go.
    let checked = wanted.iter().filter(|(place, spec)| columns.has_int96(*place) && spec.pinned.is_none());
    let mut checked: Vec<_> = checked.map(|(place, _)| *place).collect();
    checked.sort_unstable();
    let mut exact_batches = (!checked.is_empty()).then(|| decode(&columns.exact_footer, &checked)).transpose()?;

    let mut row = first_row;
    for batch in decode(&columns.footer, &places)? {
        let batch = batch.map_err(|cause| damaged(file, cause))?;
        let exact =
            exact_batches.as_mut().and_then(Iterator::next).transpose().map_err(|cause| damaged(file, cause))?;
        let mut corrected = Vec::new();
        for &(place, spec) in &wanted {
            let located = |error: Error| error.at(format!("{}: column {}", file.shown, spec.name));
            let values = batch.column(places.partition_point(|&other| other < place));
            if let (Some(exact), Ok(at)) = (&exact, checked.binary_search(&place)) {
                columns.check_nanoseconds(place, spec, values, exact.column(at)).map_err(located)?;
            }
            corrected.push(columns.rebase(place, spec, values).map_err(located)?);
        }
        intake.push(BatchPlace { part, rows: RowNumbers::After(row) }, batch.num_rows(), &corrected)?;
        row += batch.num_rows();
    }
    if row - first_row != expected {
        return Err(damaged(file, format!("a row group has {} of its {expected} rows", row - first_row)));
    }
    Ok(())
}
