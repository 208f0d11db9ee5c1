//! The calendars of a Delta table's data files.
//!
//! delta-rs reads the files, and knows nothing of Spark's legacy calendar. Its rows do not say which file they are
//! from, so they can be corrected only if all files would correct them alike.

use arrow::array::ArrayRef;
use futures::{StreamExt, TryStreamExt};
use parquet::basic::Type;

use super::calendar::Calendar;
use super::leaves;
use crate::source::intake::expect::ColumnSpec;
use crate::store::Location;
use crate::text::cause_of;
use crate::{Error, Result};

const FOOTERS_AT_ONCE: usize = 16;

/// How one file has written its dates and times.
#[derive(PartialEq)]
struct FileCalendar {
    calendar: Calendar,
    has_int96: bool,
}

/// Each calendar that some file has, once.
#[derive(Default)]
pub struct TableCalendars(Vec<FileCalendar>);

impl TableCalendars {
    /// `files` are the names and sizes of the table's data files.
    pub async fn read(table: &Location, files: Vec<(String, u64)>) -> Result<Self> {
        let reads = futures::stream::iter(files).map(|(name, size)| read_footer(table, name, size));
        let mut footers = reads.buffered(FOOTERS_AT_ONCE);
        let mut distinct = Vec::new();
        while let Some(calendar) = footers.try_next().await? {
            if !distinct.contains(&calendar) {
                distinct.push(calendar);
            }
        }
        Ok(Self(distinct))
    }

    /// The column with its dates and times in today's calendar.
    pub fn rebase(&self, spec: &ColumnSpec, values: &ArrayRef) -> Result<ArrayRef> {
        let advice = "have Spark rewrite the table with the rebase modes set to CORRECTED, or exclude the column";
        if !self.0.iter().any(|file| file.calendar.is_legacy()) {
            return Ok(values.clone());
        }
        let mut readings = Vec::new();
        for file in &self.0 {
            let mut rebase = |part: &ArrayRef| file.calendar.rebase(part, file.has_int96, spec.pinned.is_some());
            readings.push(leaves::map_array(values, &mut rebase).map_err(|error| error.with_help(advice))?);
        }
        if readings.iter().any(|reading| reading.as_ref() != readings[0].as_ref()) {
            let message = "it has a date before 1582, and only some of the table's files use Spark's legacy calendar";
            return Err(Error::source(message).with_help(advice));
        }
        Ok(readings.swap_remove(0))
    }
}

async fn read_footer(table: &Location, name: String, size: u64) -> Result<FileCalendar> {
    let footer = table.read_footer(&name, size).await.map_err(|cause| {
        Error::within(&cause).unwrap_or_else(|| {
            Error::source(format!("its data file {name} cannot be read: {}", cause_of(&cause)))
                .with_help("check that the table is whole, with the tool that wrote it")
        })
    })?;
    let columns = footer.file_metadata().schema_descr().columns();
    Ok(FileCalendar {
        calendar: Calendar::of(footer.file_metadata()),
        has_int96: columns.iter().any(|column| column.physical_type() == Type::INT96),
    })
}
