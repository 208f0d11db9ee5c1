//! Parquet extracts, read one row group to a thread.

mod calendar;
mod calendars;
mod chores;
mod columns;
mod leaves;
mod on_cluster;

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::{ChunkReader, Length};

use self::chores::Chores;
use self::columns::FileColumns;
use super::find::cursor::Cursor;
use super::find::file::Readable;
use super::intake::typed::{BatchPlace, Intake, Part, RowNumbers};
use super::pieces::tree_hash;
use super::{Extract, Reader};
use crate::model::thresholds;
use crate::{Error, Result};

pub use calendars::TableCalendars;
pub use on_cluster::ParquetJob;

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

fn open<'a>(reader: &Reader, file: &'a Readable, cursor: Cursor) -> Result<OpenFile<'a>> {
    let columns = guarded(file, || {
        let footer = ArrowReaderMetadata::load(&cursor, ArrowReaderOptions::new());
        footer.and_then(|footer| FileColumns::new(footer, &reader.expect)).map_err(|cause| damaged(file, cause))
    })?;
    Ok(OpenFile { file, cursor, columns })
}

pub fn read(reader: &Reader, files: &[Readable]) -> Result<Extract> {
    let executors = reader.executors_for(files);
    let cursor_of = if executors.is_some() { Readable::cursor_in_place } else { Readable::cursor };
    let opened: Vec<_> = files.iter().map(|_| OnceLock::new()).collect();
    reader.each_side_by_side(files.len(), usize::MAX, |number| {
        let file = &files[number];
        let own = cursor_of(file).and_then(|cursor| open(reader, file, cursor));
        opened[number].get_or_init(|| own.map(|own| (own.footer(), own.chores(number))));
        reader.resources.check_not_stopped()
    })?;
    let mut footers = BTreeMap::new();
    let mut chores = Vec::new();
    for (number, own) in opened.into_iter().filter_map(OnceLock::into_inner).enumerate() {
        let (footer, own) = own?;
        footers.insert(number, footer);
        chores.extend(own);
    }

    let parts: Vec<_> =
        files.iter().zip(footers.values()).map(|(file, own)| Part::of(file, own.schema.clone())).collect();
    let intake = Intake::new(reader, &parts)?;
    let hashes = match executors {
        Some(executors) => on_cluster::run(executors, reader, &intake, files, (&footers, chores))?,
        None => Chores::new(reader, &intake, files, &footers, cursor_of).run(&chores)?,
    };
    let mut read = Vec::new();
    for (file, (&number, footer)) in files.iter().zip(&footers) {
        let parts: Vec<_> = hashes.range((number, 0)..(number + 1, 0)).map(|(_, hash)| *hash).collect();
        read.push(tree_hash::file_of(&file.shown, footer.version.0, &parts));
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
