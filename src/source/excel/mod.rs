//! Workbooks: one sheet of each file. Its header is found as that of a CSV file is, and its cells keep their types.

mod book;
mod cell;

use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewBuilder};
use arrow::datatypes::{DataType, Field, Schema};

use super::expect::{Expect, too_many_columns};
use super::file::Readable;
use super::typed::{Intake, Part, RowNumbers};
use super::{Extract, Reader, csv};
use crate::config::{CsvOptions, Separator, SourceFormat};
use crate::model::thresholds;
use crate::text::{bare_name, did_you_mean, same_name, some_of, yaml_scalar};
use crate::types::{MAX_COLUMNS, TEXT};
use crate::{Error, Result};
use book::{Book, Row};
use cell::Cell;

/// The header is looked for among this many rows.
const SAMPLE_ROWS: usize = 100;

/// The rows of one sheet below its header.
struct Sheet {
    /// The file and the sheet, for messages.
    shown: String,
    /// Each column's place on the sheet, and its name.
    columns: Vec<(usize, String)>,
    rows: Vec<Row>,
    title_lines: usize,
    notes: Vec<String>,
}

fn sheet_name(book: &mut Book<'_>, wanted: Option<&str>) -> Result<String> {
    let Some(wanted) = wanted else {
        return match &book.names_with_cells()?[..] {
            [] => Err(Error::source("no sheet has a cell").with_help("an extract without rows still has its header")),
            [only] => Ok(only.clone()),
            names => Err(Error::source(format!("several sheets have cells: {}", some_of(names)))
                .with_help(format!("choose one on the system, such as `sheet: {}`", yaml_scalar(&names[0])))),
        };
    };
    let names = book.names();
    let found = names.iter().find(|name| *name == wanted).or_else(|| names.iter().find(|name| same_name(name, wanted)));
    found.cloned().ok_or_else(|| {
        Error::source(format!("it has no sheet `{wanted}`"))
            .with_help(did_you_mean(wanted, names.iter().map(String::as_str)))
    })
}

/// The start of a sheet as CSV, with a line for each of its rows.
fn as_csv(rows: &[Row], first_column: usize) -> String {
    let rows = &rows[..rows.len().min(SAMPLE_ROWS)];
    let last_column = rows.iter().filter_map(|row| row.cells.last()).map(|(column, _)| *column).max().unwrap_or(0);
    let (mut text, mut lines) = (String::new(), 0);
    for row in rows {
        let field =
            |column| row.cell(column).map(Cell::text).unwrap_or_default().replace(['\0', '\t', '\r', '\n'], " ");
        text += &"\n".repeat(row.number - lines - 1);
        text += &(first_column..=last_column).map(field).collect::<Vec<_>>().join("\t");
        text.push('\n');
        lines = row.number;
    }
    text
}

impl Sheet {
    fn new(shown: String, mut rows: Vec<Row>, options: &CsvOptions, expect: &Expect) -> Result<Self> {
        let mut notes = Vec::new();
        let trailer = rows.split_off(rows.len().saturating_sub(options.skip_last_rows));
        let skipped = rows.extract_if(.., |row| row.number <= options.skip_rows.unwrap_or(0)).last();
        if let Some((given, own)) = options.header.as_ref().zip(skipped) {
            let columns = (own.cells[0].0..=own.cells[own.cells.len() - 1].0).take(MAX_COLUMNS);
            let texts: Vec<_> = columns.map(|at| own.cell(at).map(Cell::text).unwrap_or_default()).collect();
            csv::check_replaced_header(given, &texts)?;
        }
        let span = |rows: &[Row]| {
            let columns = rows.iter().flat_map(|row| [row.cells[0].0, row.cells[row.cells.len() - 1].0]);
            columns.clone().min().unwrap_or(0)..=columns.max().unwrap_or(0)
        };
        if span(&rows).count() > MAX_COLUMNS {
            return Err(too_many_columns());
        }

        let (mut header, mut title_lines) = (None, 0);
        if options.header.is_none() {
            let as_text = CsvOptions { delimiter: Some(Separator::of_sign(b'\t')), quote: None, ..options.clone() };
            let line;
            (line, title_lines) = csv::find_header(&as_csv(&rows, *span(&rows).start()), &as_text, expect)?;
            header = rows.extract_if(.., |row| row.number <= line).last();
            notes.extend((title_lines > 0).then(|| csv::note_on_titles(&shown, title_lines)));
        }
        let names: Vec<_> = match (&header, &options.header) {
            (Some(row), _) => row.cells.iter().map(|(at, cell)| (*at, bare_name(&cell.text()).to_owned())).collect(),
            (None, given) => (*span(&rows).start()..).zip(given.iter().flatten().cloned()).collect(),
        };

        let is_header = |row: &&Row| {
            names.iter().all(|(at, name)| matches!(row.cell(*at), Some(Cell::Text(text)) if **text == **name))
        };
        if let Some(again) = rows.iter().find(is_header).filter(|_| names.len() > 1) {
            return Err(Error::source(format!("row {}: the header comes again", again.number)).with_help(
                "deliver one table on the sheet; with `header`, pass over the sheet's own with `skip_rows`",
            ));
        }
        let as_line = |row: &Row| row.cells.iter().map(|(_, cell)| cell.text()).collect::<Vec<_>>().join(", ");
        if let Some(row) = rows.last().filter(|row| is_total(row)) {
            notes.push(csv::note_on_total(&shown, &as_line(row)));
        }
        if let Some(row) = trailer.first().filter(|row| row.cells.len() == names.len() && !is_total(row)) {
            notes.push(csv::note_on_skipped_row(&shown, &as_line(row)));
        }

        // A column with neither a name nor a value is only space.
        let mut columns: std::collections::BTreeMap<_, _> =
            names.into_iter().filter(|(_, name)| !name.is_empty()).collect();
        for (at, _) in rows.iter().flat_map(|row| &row.cells) {
            columns.entry(*at).or_insert_with(|| format!("column_{}", at + 1));
        }
        Ok(Self { shown, columns: columns.into_iter().collect(), rows, title_lines, notes })
    }

    fn schema(&self, options: &CsvOptions, expect: &Expect) -> Arc<Schema> {
        let mut fields = Vec::new();
        for (place, name) in &self.columns {
            let cells = self.rows.iter().filter_map(|row| row.cell(*place));
            let data_type = expect.spec_for(name).map_or(DataType::Null, |spec| cell::type_of(cells, &spec, options));
            fields.push(Field::new(name, data_type, true));
        }
        Arc::new(Schema::new(fields))
    }

    /// Hands the cells over as text, which is then read as the columns' types.
    fn push(&self, intake: &Intake, index: usize, options: &CsvOptions) -> Result<()> {
        let places: Vec<_> = intake.places(index).iter().map(|&at| self.columns[at].0).collect();
        for (batch, rows) in self.rows.chunks(thresholds().batch_rows).enumerate() {
            let (mut columns, mut flaws) = (Vec::<ArrayRef>::new(), Vec::new());
            for (at, ((place, spec), column)) in places.iter().zip(intake.specs()).zip(intake.columns()).enumerate() {
                let mut values = StringViewBuilder::with_capacity(rows.len());
                for (offset, row) in rows.iter().enumerate() {
                    let cell = row.cell(*place).filter(|cell| !cell.is_null(options, column.data_type == TEXT));
                    flaws.extend(cell.and_then(|cell| cell.flaw(spec)).map(|error| (offset, at, error)));
                    values.append_option(cell.map(|cell| cell.text_for(&column.data_type)));
                }
                columns.push(Arc::new(values.finish()));
            }
            let numbers: Vec<_> = rows.iter().map(|row| row.number).collect();
            let cells = RowNumbers::OnSheet { rows: &numbers, columns: &places };
            intake.push_flawed((index, batch), index, cells, rows.len(), &columns, flaws)?;
        }
        Ok(())
    }
}

fn is_total(row: &Row) -> bool {
    csv::looks_like_total(&row.cells[0].1.text())
}

pub fn read(reader: &Reader, sheet: Option<&str>, options: &CsvOptions, files: &[Readable]) -> Result<Extract> {
    let (mut sheets, mut read) = (Vec::new(), Vec::new());
    for file in files {
        reader.resources.check_not_stopped()?;
        let mut book = Book::open(file)?;
        let name = sheet_name(&mut book, sheet).map_err(|error| error.at(&file.shown))?;
        let shown = format!("{}, sheet {name}", file.shown);
        sheets.push(
            Sheet::new(shown.clone(), book.rows(&name)?, options, &reader.expect).map_err(|error| error.at(shown))?,
        );
        read.push(book.cursor.finish(file)?);
        (reader.progress)(file.size);
    }
    let mut parts = Vec::new();
    for (sheet, file) in sheets.iter().zip(files) {
        parts.push(Part { name: &sheet.shown, ..Part::of(file, sheet.schema(options, &reader.expect)) });
    }
    let intake = Intake::new(reader, &parts)?;
    for (index, sheet) in sheets.iter().enumerate() {
        sheet.push(&intake, index, options)?;
    }
    let mut extract = intake.finish(read)?;
    extract.title_lines = sheets[0].title_lines;
    extract.notes.extend(sheets.into_iter().flat_map(|sheet| sheet.notes));
    Ok(extract)
}

/// For `pipetree new`: the settings of each sheet that has more than one row, or else of each that has any.
pub fn propose(file: &Readable, options: &CsvOptions) -> Result<Vec<SourceFormat>> {
    let mut book = Book::open(file)?;
    let (names, mut tables, mut others) = (book.names_with_cells()?, Vec::new(), Vec::new());
    for name in &names {
        let rows = book.rows(name)?;
        let skip_last_rows = usize::from(rows.len() > 1 && rows.last().is_some_and(is_total));
        let (sheet, options) =
            (Some(name.clone()).filter(|_| names.len() > 1), CsvOptions { skip_last_rows, ..options.clone() });
        if rows.len() > 1 { &mut tables } else { &mut others }
            .push(SourceFormat::Excel { sheet, rows: Box::new(options) });
    }
    Ok(if tables.is_empty() { others } else { tables })
}
