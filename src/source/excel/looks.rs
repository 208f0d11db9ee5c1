//! What a person sees on a sheet and its cells do not hold: the value of a merged range, and the zeros before a code.

use std::io::{BufReader, Read, Seek};

use calamine::{Dimensions, Xls, XlsError, Xlsx, XlsxError};
use quick_xml::events::{BytesStart, Event};

use super::book::{CELL_BYTES, MAX_BYTES, Row, attribute};
use super::cell::Cell;

/// Some cells below each other. Rows are counted from 1, as [`Row::number`] is.
struct Stretch {
    column: usize,
    first_row: usize,
    last_row: usize,
}

#[derive(Default)]
pub struct Looks {
    /// The first column of each merged range.
    merged: Vec<Stretch>,
    /// The cells whose format is only zeros, with how many.
    padded: Vec<(Stretch, usize)>,
}

impl Stretch {
    fn of_range(range: &Dimensions) -> Self {
        let row = |row: u32| row as usize + 1;
        Self { column: range.start.1 as usize, first_row: row(range.start.0), last_row: row(range.end.0) }
    }

    fn among<'a>(&self, rows: &'a mut [Row]) -> &'a mut [Row] {
        let start = rows.partition_point(|row| row.number < self.first_row);
        let end = rows.partition_point(|row| row.number <= self.last_row);
        &mut rows[start..end.max(start)]
    }
}

impl Looks {
    /// `rows` are those below the header, so a merged title or name stays where it is. It is false if they grow past the limit.
    pub fn apply_to(&self, rows: &mut [Row]) -> bool {
        for (stretch, digits) in &self.padded {
            for cell in stretch.among(rows).iter_mut().filter_map(|row| row.cell_mut(stretch.column)) {
                *cell = cell.clone().padded(*digits);
            }
        }
        let mut added_bytes = 0;
        for stretch in &self.merged {
            let [first, others @ ..] = stretch.among(rows) else { continue };
            if first.number != stretch.first_row {
                continue;
            }
            let Some(value) = first.cell(stretch.column) else { continue };
            added_bytes += others.len() * (CELL_BYTES + value.text_bytes());
            if added_bytes > MAX_BYTES {
                return false;
            }
            for row in others {
                set(row, stretch.column, value.clone());
            }
        }
        true
    }
}

fn set(row: &mut Row, column: usize, value: Cell) {
    match row.cells.binary_search_by_key(&column, |(at, _)| *at) {
        // A cell that a merge has covered keeps its old value, which nobody sees.
        Ok(at) => row.cells[at].1 = value,
        Err(at) => row.cells.insert(at, (column, value)),
    }
}

/// How many zeros a format has, if it is nothing else. One zero adds no digit.
fn zeros_of(format: &str) -> Option<usize> {
    (format.len() > 1 && format.len() <= 40 && format.bytes().all(|byte| byte == b'0')).then_some(format.len())
}

pub fn of_xlsx(book: &mut Xlsx<impl Read + Seek>, sheet: &str) -> Result<Looks, XlsxError> {
    let mut looks = Looks::default();
    looks.merged.extend(book.merge_cells_by_sheet_name(sheet)?.iter().map(Stretch::of_range));
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let zeros: Vec<_> =
        cells.styles().iter().map(|style| zeros_of(&style.number_format.as_ref()?.format_code)).collect();
    while zeros.iter().any(Option::is_some)
        && let Some((row, column, style)) = cells.next_style_id()?
    {
        let cell = Stretch::of_range(&Dimensions { start: (row, column), end: (row, column) });
        looks.padded.extend(zeros[style].map(|digits| (cell, digits)));
    }
    Ok(looks)
}

/// The library does not give the number formats of this old format.
pub fn of_xls(book: &Xls<impl Read + Seek>, sheet: &str) -> Result<Looks, XlsError> {
    let merged = book.merge_cells_by_sheet_name(sheet)?.iter().map(Stretch::of_range).collect();
    Ok(Looks { merged, padded: Vec::new() })
}

fn text_of(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let value = element.try_get_attribute(name).ok()??.value.into_owned();
    Some(quick_xml::escape::unescape(&value).ok()?.into_owned())
}

/// OpenDocument stores the text that each cell shows. `content` has been found to be within the limit.
pub fn of_ods(content: impl Read, sheet: &str) -> quick_xml::Result<Looks> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    let mut buffer = Vec::new();
    let mut looks = Looks::default();
    let mut is_on_sheet = false;
    // The rows that the row element at hand stands for, and the columns that the cell element at hand does.
    let mut rows = 1..1_usize;
    let mut columns = 0..0_usize;
    let mut is_number = false;
    loop {
        match xml.read_event_into(&mut buffer)? {
            Event::Eof => return Ok(looks),
            Event::Start(element) | Event::Empty(element) => match element.name().as_ref() {
                "table:table" => is_on_sheet = text_of(&element, "table:name").as_deref() == Some(sheet),
                "table:table-row" if is_on_sheet => {
                    let count = attribute(&element, "table:number-rows-repeated").unwrap_or(1);
                    rows = rows.end..rows.end.saturating_add(count);
                    columns = 0..0;
                }
                "table:table-cell" | "table:covered-table-cell" if is_on_sheet => {
                    let count = attribute(&element, "table:number-columns-repeated").unwrap_or(1);
                    columns = columns.end..columns.end.saturating_add(count);
                    is_number = text_of(&element, "office:value-type").as_deref() == Some("float");
                    if let Some(height @ 2..) = attribute(&element, "table:number-rows-spanned") {
                        let last_row = rows.start.saturating_add(height - 1);
                        looks.merged.push(Stretch { column: columns.start, first_row: rows.start, last_row });
                    }
                }
                _ => {}
            },
            Event::Text(shown) if is_on_sheet && is_number => {
                let is_padded =
                    shown.len() > 1 && shown.starts_with('0') && shown.bytes().all(|byte| byte.is_ascii_digit());
                if is_padded && shown.len() <= 40 {
                    let stretch = |column| Stretch { column, first_row: rows.start, last_row: rows.end - 1 };
                    looks.padded.extend(columns.clone().map(|column| (stretch(column), shown.len())));
                }
            }
            _ => {}
        }
        buffer.clear();
    }
}
