//! Holds a table's rows against those that a story expects.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringViewArray};

use crate::clock::show_time;
use crate::model::audit_columns::is_audit_column;
use crate::text::did_you_mean;
use crate::types::{self, Column, Strictness, show_value};
use crate::{Error, Result, parse_time};

/// The audit columns that are the same whenever a story runs.
const STEADY_AUDIT_COLUMNS: [&str; 4] = ["_valid_from", "_valid_to", "_is_current", "_is_deleted"];

pub struct Difference {
    /// What follows the table's name in a message.
    pub text: String,
    /// The rows that the table has, as `expect` would have them.
    pub csv: String,
}

/// NULL is empty, and a time at midnight is its date.
fn shown(values: &ArrayRef, row: usize) -> String {
    let text = show_value(values, row).unwrap_or_default();
    let is_instant = *values.data_type() == types::timestamptz();
    is_instant.then(|| parse_time(&text).ok()).flatten().map_or(text, show_time)
}

/// A cell as the table would show that value, so that `1.5` is `1.50`. One that the column cannot hold stays as it is.
fn in_spelling_of(column: &Column, cell: &str) -> String {
    if column.data_type == types::timestamptz() {
        return parse_time(cell).map_or_else(|_| cell.to_owned(), show_time);
    }
    let text: ArrayRef = Arc::new(StringViewArray::from(vec![cell]));
    let value = types::convert(&text, &column.data_type, Strictness::Exact).ok().filter(|value| value.is_valid(0));
    value.map_or_else(|| cell.to_owned(), |value| shown(&value, 0))
}

fn line(cells: &[String]) -> String {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::Any(b'\n')).from_writer(Vec::new());
    writer.write_record(cells).ok();
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

fn parse(expected: &str) -> Result<Vec<Vec<String>>> {
    let mut lines = Vec::new();
    for record in csv::ReaderBuilder::new().has_headers(false).from_reader(expected.as_bytes()).records() {
        let record = record.map_err(|cause| {
            Error::config(format!("`expect` is no table: {cause}")).with_help("give each row a field for each column")
        })?;
        lines.push(record.iter().map(str::to_owned).collect());
    }
    Ok(lines)
}

/// `None` if the table has just the expected rows, in the columns that those name.
pub fn compare(expected: &str, found: &RecordBatch) -> Result<Option<Difference>> {
    let all = types::columns_of(found.schema_ref());
    let mut lines = parse(expected)?.into_iter();
    let header = lines.next();
    let is_steady = |name: &String| !is_audit_column(name) || STEADY_AUDIT_COLUMNS.contains(&name.as_str());
    let names = header.clone().unwrap_or_else(|| types::names(&all).into_iter().filter(is_steady).collect());
    let mut columns = Vec::new();
    for name in &names {
        let column = types::find(&all, name.trim()).ok_or_else(|| {
            Error::config(format!("it has no column `{name}`, which `expect` names"))
                .with_help(did_you_mean(name, all.iter().map(|column| column.name.as_str())))
        })?;
        columns.push((column, found.column(found.schema_ref().index_of(&column.name)?)));
    }

    let row_of = |row| line(&Vec::from_iter(columns.iter().map(|(_, values)| shown(values, row))));
    let mut rows: Vec<_> = (0..found.num_rows()).map(row_of).collect();
    rows.sort();
    let csv = line(&names) + &rows.concat();
    if header.is_none() {
        return Ok(Some(Difference {
            text: "has an empty `expect`; `pipetree test --update` fills it in".into(),
            csv,
        }));
    }

    let mut marked = Vec::new();
    for cells in lines {
        let wanted =
            line(&Vec::from_iter(columns.iter().zip(&cells).map(|((column, _), cell)| in_spelling_of(column, cell))));
        match rows.iter().position(|row| *row == wanted) {
            Some(at) => _ = rows.remove(at),
            None => marked.push((wanted, '-')),
        }
    }
    marked.extend(rows.into_iter().map(|row| (row, '+')));
    marked.sort_by(|(one, _), (other, _)| one.cmp(other));
    let differing: String = marked.iter().map(|(row, mark)| format!("{mark} {row}")).collect();
    let text = format!("lacks the rows with -, and has those with +\n  {}{}", line(&names), differing.trim_end());
    Ok((!marked.is_empty()).then_some(Difference { text, csv }))
}
