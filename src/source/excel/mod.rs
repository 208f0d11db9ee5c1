//! Workbooks: one sheet of each file, or those that a glob names.
//! A header is found as that of a CSV file is, and the cells keep their types.

mod book;
mod cell;
mod looks;
mod text_dates;

use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewBuilder};
use arrow::datatypes::{DataType, Field, Schema};
use globset::GlobBuilder;

use self::book::{Book, Row};
use self::cell::Cell;
use super::find::file::Readable;
use super::intake::expect::{Expect, too_many_columns};
use super::intake::tail::{self, Line, Tail};
use super::intake::typed::{BatchPlace, Intake, Part, RowNumbers};
use super::{Extract, Reader, csv, has_row_of_sums};
use crate::config::{CsvOptions, Separator, SourceFormat};
use crate::model::{Note, thresholds};
use crate::text::{bare_name, did_you_mean, same_name, some_of, yaml_scalar};
use crate::types::{MAX_COLUMNS, TEXT};
use crate::{Error, Result};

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
    /// The rows that `skip_last_rows` leaves out.
    skipped: Vec<Row>,
    notes: Vec<Note>,
}

/// The sheets to read. A glob may name several, as `path` may name several files.
fn sheet_names(book: &mut Book<'_>, wanted: Option<&str>) -> Result<Vec<String>> {
    let Some(wanted) = wanted else {
        return match book.names_with_cells()? {
            names if names.len() == 1 => Ok(names),
            names if names.is_empty() => {
                Err(Error::source("no sheet has a cell").with_help("an extract without rows still has its header"))
            }
            names => Err(Error::source(format!("several sheets have cells: {}", some_of(&names)))
                .with_help(format!("choose one on the system, such as `sheet: {}`", yaml_scalar(&names[0])))),
        };
    };
    let names = book.names();
    let found = names.iter().find(|name| *name == wanted).or_else(|| names.iter().find(|name| same_name(name, wanted)));
    if let Some(name) = found {
        return Ok(vec![name.clone()]);
    }
    let mut matching = Vec::new();
    if let Ok(glob) = GlobBuilder::new(wanted).case_insensitive(true).backslash_escape(false).build() {
        let glob = glob.compile_matcher();
        matching = book.names_with_cells()?;
        matching.retain(|name| glob.is_match(name));
    }
    if matching.is_empty() {
        return Err(Error::source(format!("it has no sheet `{wanted}`"))
            .with_help(did_you_mean(wanted, names.iter().map(String::as_str))));
    }
    Ok(matching)
}

/// The start of a sheet as CSV, with a line for each of its rows.
fn as_csv(rows: &[Row], first_column: usize) -> String {
    let rows = &rows[..rows.len().min(SAMPLE_ROWS)];
    let last_column = rows.iter().filter_map(|row| row.cells.last()).map(|(column, _)| *column).max().unwrap_or(0);
    let mut text = String::new();
    let mut lines = 0;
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
        let trailer = rows.split_off(rows.len().saturating_sub(options.skip_last_rows.unwrap_or(0)));
        let skipped = rows.extract_if(.., |row| row.number <= options.skip_rows.unwrap_or(0)).last();
        if let Some((given, own)) = options.header.as_ref().zip(skipped) {
            let columns = (own.cells[0].0..=own.cells[own.cells.len() - 1].0).take(MAX_COLUMNS);
            let below: Vec<_> = rows.iter().take(tail::ROWS).map(|row| row.line(columns.clone())).collect();
            let own = own.line(columns);
            csv::check_replaced_header(given, &own.fields)?;
            csv::check_is_no_row(given, &own, &below)?;
        }
        let span = |rows: &[Row]| {
            let columns = rows.iter().flat_map(|row| [row.cells[0].0, row.cells[row.cells.len() - 1].0]);
            columns.clone().min().unwrap_or(0)..=columns.max().unwrap_or(0)
        };
        if span(&rows).count() > MAX_COLUMNS {
            return Err(too_many_columns());
        }

        let mut header = None;
        let mut title_lines = 0;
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
        if names.len() > 1
            && let Some(again) = rows.iter().find(is_header)
        {
            let help = "deliver one table on the sheet; with `header`, pass over the sheet's own with `skip_rows`";
            return Err(Error::source(format!("row {}: the header comes again", again.number)).with_help(help));
        }

        // A column with neither a name nor a value is only space.
        let mut columns: std::collections::BTreeMap<_, _> =
            names.into_iter().filter(|(_, name)| !name.is_empty()).collect();
        for (at, _) in rows.iter().flat_map(|row| &row.cells) {
            columns.entry(*at).or_insert_with(|| format!("column_{}", at + 1));
        }
        Ok(Self { shown, columns: columns.into_iter().collect(), rows, skipped: trailer, title_lines, notes })
    }

    fn read(file: &Readable, book: &mut Book<'_>, name: &str, options: &CsvOptions, expect: &Expect) -> Result<Self> {
        let shown = format!("{}, sheet {name}", file.shown);
        let mut sheet =
            Self::new(shown.clone(), book.rows(name)?, options, expect).map_err(|error| error.at(&shown))?;
        if !book.looks(name)?.apply_to(&mut sheet.rows) {
            return Err(book::too_large(file));
        }
        for (place, name) in &sheet.columns {
            if let Some(spec) = expect.spec_for(name) {
                text_dates::read(&mut sheet.rows, *place, &spec, options).map_err(|error| error.at(&shown))?;
            }
        }
        Ok(sheet)
    }

    /// Why its last rows, or those that are skipped, may not be what they are taken for.
    fn refusal(&self, options: &CsvOptions, extract: Option<&Extract>) -> Option<Error> {
        let lines = |rows: &[Row]| -> Vec<Line> {
            rows.iter().map(|row| row.line(self.columns.iter().map(|(place, _)| *place))).collect()
        };
        let rows = lines(&self.rows[self.rows.len().saturating_sub(tail::ROWS)..]);
        let skipped = lines(&self.skipped);
        let tail =
            Tail { file: &self.shown, width: self.columns.len(), rows: &rows, skipped: &skipped, ends_abruptly: false };
        tail.refusal(options, || extract.is_some_and(has_row_of_sums))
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
    fn push(&self, intake: &Intake, part: usize, options: &CsvOptions) -> Result<()> {
        let places: Vec<_> = intake.places(part).iter().map(|&at| self.columns[at].0).collect();
        for rows in self.rows.chunks(thresholds().batch_rows) {
            let mut columns = Vec::<ArrayRef>::new();
            let mut flaws = Vec::new();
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
            intake.push_flawed(BatchPlace { part, rows: cells }, rows.len(), &columns, flaws)?;
        }
        Ok(())
    }
}

pub fn read(reader: &Reader, sheet: Option<&str>, options: &CsvOptions, files: &[Readable]) -> Result<Extract> {
    let mut sheets = Vec::new();
    let mut read = Vec::new();
    for file in files {
        reader.resources.check_not_stopped()?;
        let mut book = Book::open(file)?;
        for name in sheet_names(&mut book, sheet).map_err(|error| error.at(&file.shown))? {
            sheets.push((file, Sheet::read(file, &mut book, &name, options, &reader.expect)?));
        }
        read.push(book.cursor.finish(file)?);
        (reader.progress)(file.size);
    }
    let mut parts = Vec::new();
    for (file, sheet) in &sheets {
        parts.push(Part { name: &sheet.shown, ..Part::of(file, sheet.schema(options, &reader.expect)) });
    }
    let intake = Intake::new(reader, &parts)?;
    for (index, (_, sheet)) in sheets.iter().enumerate() {
        sheet.push(&intake, index, options)?;
    }

    let refusals = |extract: Option<&Extract>| -> Vec<Error> {
        sheets.iter().filter_map(|(_, sheet)| sheet.refusal(options, extract)).collect()
    };
    // A total is a bad row too as a rule, and the advice for a bad row would not help.
    let mut extract = intake.finish(read).map_err(|error| refusals(None).into_iter().next().unwrap_or(error))?;
    extract.refusals = refusals(Some(&extract));
    extract.title_lines = sheets[0].1.title_lines;
    extract.parts = sheets.iter().map(|(_, sheet)| sheet.shown.clone()).collect();
    extract.notes.extend(sheets.into_iter().flat_map(|(_, sheet)| sheet.notes));
    Ok(extract)
}

/// For `pipetree new`: the format for each sheet that has more than one row, or else for each that has any.
pub fn propose(file: &Readable, options: &CsvOptions) -> Result<Vec<SourceFormat>> {
    let mut book = Book::open(file)?;
    let names = book.names_with_cells()?;
    let mut tables = Vec::new();
    let mut others = Vec::new();
    for name in &names {
        let sheet = (names.len() > 1).then(|| name.clone());
        let format = SourceFormat::Excel { sheet, rows: Box::new(options.clone()) };
        if book.rows(name)?.len() > 1 { tables.push(format) } else { others.push(format) }
    }
    Ok(if tables.is_empty() { others } else { tables })
}
