//! Makes extracts.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};

pub fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

pub fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch =
        RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, values)| (name, values, true)))
            .unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn ids(count: i64) -> (&'static str, ArrayRef) {
    ("id", Arc::new(arrow::array::Int64Array::from_iter_values(1..=count)))
}

/// `id,v` for these keys. `value` gives each key's `v`.
pub fn keys(ids: impl IntoIterator<Item = usize>, value: impl Fn(usize) -> String) -> String {
    ids.into_iter().fold("id,v\n".to_owned(), |mut text, id| {
        writeln!(text, "{id},{}", value(id)).unwrap();
        text
    })
}

/// The rows of a plain CSV as a query gives them.
pub fn rows_of(csv: &str) -> Vec<String> {
    let mut rows: Vec<_> = csv.lines().skip(1).map(|line| line.replace(',', " | ")).collect();
    rows.sort();
    rows
}

/// A zip archive of these members.
pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A workbook of these sheets. Each is written as lines with `|` between the cells, which are typed as a user would type them.
///
/// So `'007` is text, and `=1/0→#DIV/0!` a formula with its stored value.
pub fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let (mut book, date) = (Workbook::new(), Format::new().set_num_format("yyyy-mm-dd"));
    for (name, text) in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        for (row, line) in (0..).zip(text.lines()) {
            for (column, cell) in (0..).zip(line.split('|')) {
                if let Some((formula, value)) = cell.split_once('→') {
                    sheet.write_formula(row, column, Formula::new(formula).set_result(value))
                } else if let Ok(number) = cell.parse::<f64>() {
                    sheet.write_number(row, column, number)
                } else if let Ok(truth) = cell.parse::<bool>() {
                    sheet.write_boolean(row, column, truth)
                } else if cell.starts_with("20") && cell.contains('-') {
                    sheet.write_datetime_with_format(row, column, ExcelDateTime::parse_from_str(cell).unwrap(), &date)
                } else {
                    sheet.write_string(row, column, cell.trim_start_matches('\''))
                }
                .unwrap();
            }
        }
    }
    book.save_to_buffer().unwrap()
}
