//! Writes a result as an Excel workbook. A value that a cell would change is written as text.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use crate::types::show_value;
use crate::{Error, Result};

/// A spreadsheet keeps no more digits of a number.
const DIGITS: usize = 15;

struct Formats {
    date: Format,
    time: Format,
}

fn refused(cause: XlsxError) -> Error {
    let why = match cause {
        XlsxError::RowColumnLimitError => "a sheet has at most 1,048,576 rows and 16,384 columns".to_owned(),
        XlsxError::MaxStringLengthExceeded => "a cell has at most 32,767 characters".to_owned(),
        other => other.to_string(),
    };
    Error::data(format!("the result does not fit a workbook: {why}"))
        .with_help("select less, or write .csv or .parquet")
}

/// The days since the start of Excel's calendar, which is right from March 1900 on and has milliseconds.
fn serial(time: NaiveDateTime) -> Option<f64> {
    let start = NaiveDateTime::from(NaiveDate::from_ymd_opt(1899, 12, 30)?);
    let fits = (time - start).num_days() > 60 && time.year() <= 9999 && time.nanosecond().is_multiple_of(1_000_000);
    fits.then(|| (time - start).num_milliseconds() as f64 / 86_400_000.0)
}

fn write_cell(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    values: &ArrayRef,
    at: usize,
    formats: &Formats,
) -> Result<(), XlsxError> {
    let Some(text) = show_value(values, at) else { return Ok(()) };
    let has_few_digits =
        || text.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count() <= DIGITS;
    let (number, format) = match values.data_type() {
        DataType::Boolean => return sheet.write_boolean(row, column, values.as_boolean().value(at)).map(drop),
        data_type if data_type.is_floating() || (data_type.is_numeric() && has_few_digits()) => {
            (text.parse().ok(), None)
        }
        DataType::Date32 => (text.parse::<NaiveDate>().ok().and_then(|day| serial(day.into())), Some(&formats.date)),
        // A cell has no zone, so an instant stays text.
        DataType::Timestamp(_, None) => (text.parse().ok().and_then(serial), Some(&formats.time)),
        _ => (None, None),
    };
    match (number.filter(|number: &f64| number.is_finite()), format) {
        (Some(number), Some(format)) => sheet.write_number_with_format(row, column, number, format),
        (Some(number), None) => sheet.write_number(row, column, number),
        (None, _) => sheet.write_string(row, column, text),
    }
    .map(drop)
}

/// The file's bytes.
pub async fn of(mut batches: SendableRecordBatchStream) -> Result<Vec<u8>> {
    let formats = Formats {
        date: Format::new().set_num_format("yyyy-mm-dd"),
        time: Format::new().set_num_format("yyyy-mm-dd hh:mm:ss"),
    };
    let mut sheet = Worksheet::new();
    let mut row = 0;
    for (column, field) in (0..).zip(batches.schema().fields()) {
        sheet.write_string_with_format(row, column, field.name(), &Format::new().set_bold()).map_err(refused)?;
        // A date in a narrow column shows as ####.
        sheet.set_column_width(column, 20).map_err(refused)?;
    }
    sheet.set_freeze_panes(1, 0).map_err(refused)?;
    while let Some(batch) = batches.try_next().await? {
        for at in 0..batch.num_rows() {
            row += 1;
            for (column, values) in (0..).zip(batch.columns()) {
                write_cell(&mut sheet, (row, column), values, at, &formats).map_err(refused)?;
            }
        }
    }
    let mut workbook = Workbook::new();
    workbook.push_worksheet(sheet);
    workbook.save_to_buffer().map_err(refused)
}
