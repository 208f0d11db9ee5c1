//! Opens a workbook and reads a sheet's cells, within a limit.
//!
//! A small file can stand for gigabytes: by how well it is packed, by one text that many cells share, or by cells that lie far apart.

use std::io::{self, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use calamine::{Data, DataRef, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, XlsOptions, Xlsx};
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::cell::Cell;
use super::looks;
use super::looks::Looks;
use crate::source::find::cursor::Cursor;
use crate::source::find::file::Readable;
use crate::source::intake::tail::Line;
use crate::text::cause_of;
use crate::{Error, Result};

/// The most that a workbook may unpack to, and the most memory that a sheet's cells may take.
pub const MAX_BYTES: usize = 512 << 20;
pub const CELL_BYTES: usize = size_of::<Data>();

pub struct Row {
    /// Counted from 1, as a spreadsheet shows it.
    pub number: usize,
    /// The cells that are not empty, each with its column, in order.
    pub cells: Vec<(usize, Cell)>,
}

impl Row {
    pub fn cell(&self, column: usize) -> Option<&Cell> {
        self.cells.binary_search_by_key(&column, |(at, _)| *at).ok().map(|at| &self.cells[at].1)
    }

    pub fn cell_mut(&mut self, column: usize) -> Option<&mut Cell> {
        self.cells.binary_search_by_key(&column, |(at, _)| *at).ok().map(|at| &mut self.cells[at].1)
    }

    /// Its cells in these columns, as text.
    pub fn line(&self, columns: impl Iterator<Item = usize>) -> Line {
        let fields: Vec<_> = columns.map(|column| self.cell(column).map(Cell::text).unwrap_or_default()).collect();
        Line { text: fields.join(",").trim_end_matches(',').to_owned(), fields }
    }
}

pub struct Book<'a> {
    file: &'a Readable,
    pub cursor: Cursor,
    sheets: Sheets<BufReader<Cursor>>,
    /// Its writer has left it to the spreadsheet to calculate the formulas, and has stored 0 for those it does not know.
    is_uncalculated: bool,
}

fn unreadable(file: &Readable, cause: &(dyn std::error::Error + 'static)) -> Error {
    Error::source(format!("{} cannot be read as a workbook: {}", file.shown, cause_of(cause))).with_help(
        "have it delivered again, as .xlsx and without a password; some programs give the name .xls to HTML or CSV",
    )
}

pub fn too_large(file: &Readable) -> Error {
    Error::source(format!("{} unpacks to more than the limit of 512 MiB for a workbook", file.shown))
        .with_help("deliver it as CSV or Parquet, which have no such limit")
}

/// The library panics on some damaged files.
fn guarded<T>(file: &Readable, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let undecodable = |_| Err(unreadable(file, &io::Error::other("its data cannot be decoded")));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(undecodable)
}

/// The sizes that an archive states may be wrong, so its parts are unpacked to count them.
fn unpacks_within_limit(archive: &mut ZipArchive<Cursor>) -> io::Result<bool> {
    let mut left = MAX_BYTES as u64;
    for index in 0..archive.len() {
        let part = archive.by_index(index)?;
        if part.size() < left {
            left -= io::copy(&mut part.take(left), &mut io::sink())?;
        } else {
            left = 0;
        }
        if left == 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn attribute(element: &BytesStart<'_>, name: &str) -> Option<usize> {
    element.try_get_attribute(name).ok()??.value.parse().ok()
}

/// OpenDocument writes a run of equal cells or rows once, and the library spells all sheets out when it opens the file.
fn spells_out_within_limit(content: impl Read) -> quick_xml::Result<bool> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    let mut buffer = Vec::new();
    // The bytes of the texts and of earlier sheets, and those of this sheet's cells.
    let mut bytes = 0_usize;
    let mut spanned = 0_usize;
    // How far this sheet reaches, how far this row does, and how often the present row and cell stand.
    let [mut rows, mut width, mut columns] = [0_usize; 3];
    let [mut row_repeats, mut repeats] = [1; 2];
    while bytes.saturating_add(spanned) <= MAX_BYTES {
        let mut text = 0;
        match xml.read_event_into(&mut buffer)? {
            Event::Eof => return Ok(true),
            Event::Text(part) => text = part.len(),
            Event::Start(element) | Event::Empty(element) => match element.name().as_ref() {
                "table:table" => (bytes, spanned, rows, width) = (bytes + spanned, 0, 0, 0),
                "table:table-row" => {
                    row_repeats = attribute(&element, "table:number-rows-repeated").unwrap_or(1);
                    (rows, columns) = (rows.saturating_add(row_repeats), 0);
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    repeats = attribute(&element, "table:number-columns-repeated").unwrap_or(1);
                    columns = columns.saturating_add(repeats);
                    if matches!(element.try_get_attribute("office:value-type"), Ok(Some(_))) {
                        width = columns.max(width);
                        spanned = rows.saturating_mul(width).saturating_mul(CELL_BYTES);
                        let own_text = element.try_get_attribute("office:string-value").ok().flatten();
                        text = own_text.map_or(0, |own| own.value.len());
                    }
                }
                "text:s" => text = attribute(&element, "text:c").unwrap_or(1),
                _ => {}
            },
            _ => {}
        }
        bytes = bytes.saturating_add(text.saturating_mul(repeats).saturating_mul(row_repeats));
        buffer.clear();
    }
    Ok(false)
}

fn asks_for_calculation(workbook: impl Read) -> quick_xml::Result<bool> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(workbook));
    let mut buffer = Vec::new();
    loop {
        match xml.read_event_into(&mut buffer)? {
            Event::Eof => return Ok(false),
            Event::Start(element) | Event::Empty(element) if element.local_name().as_ref() == "calcPr" => {
                let flag = element.try_get_attribute("fullCalcOnLoad").ok().flatten();
                return Ok(flag.is_some_and(|flag| matches!(&*flag.value, "1" | "true")));
            }
            _ => buffer.clear(),
        }
    }
}

impl<'a> Book<'a> {
    pub fn open(file: &'a Readable) -> Result<Self> {
        let cursor = file.cursor()?;
        let mut is_uncalculated = false;
        let sheets = guarded(file, || {
            let bytes = BufReader::new(cursor.clone());
            let mut start = [0; 2];
            cursor.clone().read_exact(&mut start).map_err(|cause| unreadable(file, &cause))?;
            if start != *b"PK" {
                let mut options = XlsOptions::default();
                options.max_cells = MAX_BYTES / CELL_BYTES;
                return Xls::new_with_options(bytes, options)
                    .map(Sheets::Xls)
                    .map_err(|cause| unreadable(file, &cause));
            }
            let mut archive = ZipArchive::new(cursor.clone()).map_err(|cause| unreadable(file, &cause))?;
            if !unpacks_within_limit(&mut archive).map_err(|cause| unreadable(file, &cause))? {
                return Err(too_large(file));
            }
            if let Ok(workbook) = archive.by_name("xl/workbook.xml") {
                is_uncalculated = asks_for_calculation(workbook).map_err(|cause| unreadable(file, &cause))?;
            }
            let Ok(content) = archive.by_name("content.xml") else {
                return Xlsx::new(bytes).map(Sheets::Xlsx).map_err(|cause| unreadable(file, &cause));
            };
            if !spells_out_within_limit(content).map_err(|cause| unreadable(file, &cause))? {
                return Err(too_large(file));
            }
            Ods::new(bytes).map(Sheets::Ods).map_err(|cause| unreadable(file, &cause))
        })?;
        Ok(Self { file, cursor, sheets, is_uncalculated })
    }

    /// The names of its sheets, without those that are charts.
    pub fn names(&self) -> Vec<String> {
        let sheets = self.sheets.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| sheet.name.clone()).collect()
    }

    /// Its merged ranges and its padded numbers.
    pub fn looks(&mut self, sheet: &str) -> Result<Looks> {
        let file = self.file;
        let cursor = self.cursor.clone();
        guarded(file, || match &mut self.sheets {
            Sheets::Xlsx(book) => looks::of_xlsx(book, sheet).map_err(|cause| unreadable(file, &cause)),
            Sheets::Xls(book) => looks::of_xls(book, sheet).map_err(|cause| unreadable(file, &cause)),
            _ => {
                let mut archive = ZipArchive::new(cursor).map_err(|cause| unreadable(file, &cause))?;
                let content = archive.by_name("content.xml").map_err(|cause| unreadable(file, &cause))?;
                looks::of_ods(content, sheet).map_err(|cause| unreadable(file, &cause))
            }
        })
    }

    pub fn names_with_cells(&mut self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for name in self.names() {
            // Add-ins keep their settings in sheets that only a program can show.
            let is_very_hidden =
                |sheet: &calamine::Sheet| sheet.name == name && sheet.visible == SheetVisible::VeryHidden;
            if !self.sheets.sheets_metadata().iter().any(is_very_hidden) && !self.cells(&name, 1)?.is_empty() {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// The rows of a sheet that are not blank.
    pub fn rows(&mut self, sheet: &str) -> Result<Vec<Row>> {
        let mut rows = self.cells(sheet, usize::MAX)?;
        rows.retain(|row| {
            row.cells.iter().any(|(_, cell)| !matches!(cell, Cell::Text(text) if text.trim().is_empty()))
        });
        let is_in_order = |row: &Row| row.cells.is_sorted_by(|one, next| one.0 < next.0);
        if !rows.is_sorted_by(|one, next| one.number < next.number) || !rows.iter().all(is_in_order) {
            return Err(unreadable(self.file, &io::Error::other("its cells are out of order")));
        }
        Ok(rows)
    }

    /// Reads until it has `limit` rows.
    fn cells(&mut self, sheet: &str, limit: usize) -> Result<Vec<Row>> {
        let file = self.file;
        let mut rows = Vec::<Row>::new();
        let mut bytes = 0;
        // It tells whether more are wanted.
        let mut add = |(row, column): (usize, usize), cell: Option<Cell>| {
            let Some(cell) = cell else { return Ok(true) };
            bytes += CELL_BYTES + cell.text_bytes();
            match rows.last_mut().filter(|last| last.number == row + 1) {
                Some(last) => last.cells.push((column, cell)),
                None => rows.push(Row { number: row + 1, cells: vec![(column, cell)] }),
            }
            if bytes > MAX_BYTES { Err(too_large(file)) } else { Ok(rows.len() < limit) }
        };
        guarded(file, || {
            if let Sheets::Xlsx(book) = &mut self.sheets {
                let mut cells = book.worksheet_cells_reader(sheet).map_err(|cause| unreadable(file, &cause))?;
                while let Some(next) =
                    cells.next_cell_with_formula_metadata().map_err(|cause| unreadable(file, &cause))?
                {
                    // In a cell with the format of a date, the 0 has become one.
                    let is_placeholder = match &next.value {
                        DataRef::Empty => true,
                        DataRef::Float(0.0) | DataRef::Int(0) => self.is_uncalculated,
                        DataRef::DateTime(time) => self.is_uncalculated && time.as_f64() == 0.0,
                        _ => false,
                    };
                    let lacks_value = next.formula.is_some() && is_placeholder;
                    let cell = if lacks_value { Some(Cell::Uncalculated) } else { Cell::of(&next.value.into()) };
                    if !add((next.pos.0 as usize, next.pos.1 as usize), cell)? {
                        break;
                    }
                }
                return Ok(());
            }
            let range = self.sheets.worksheet_range(sheet).map_err(|cause| unreadable(file, &cause))?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, data) in range.used_cells() {
                if !add((top as usize + row, left as usize + column), Cell::of(data))? {
                    break;
                }
            }
            Ok(())
        })?;
        Ok(rows)
    }
}
