//! Dates that a sheet has as text, as exports often write them. They are read as those of a CSV file are.

use chrono::DateTime;

use super::book::Row;
use super::cell::Cell;
use crate::config::CsvOptions;
use crate::message::{Message, message};
use crate::source::intake::expect::ColumnSpec;
use crate::types::parse::date::{DateFormat, DateStyle, DayOrder};
use crate::{Error, Result};

fn as_time(text: &str, style: &DateStyle) -> Option<Cell> {
    let moment = style.parse(text.trim().as_bytes()).filter(|moment| !moment.zoned && !moment.has_nanos)?;
    Some(Cell::Time(DateTime::from_timestamp_micros(moment.micros)?.naive_utc()))
}

/// Turns a column's texts into times, if they are all dates and the column is not meant to be text.
pub fn read(rows: &mut [Row], column: usize, spec: &ColumnSpec, options: &CsvOptions) -> Result<()> {
    let is_settled = spec.settled_type().is_some();
    if spec.settled_type().is_some_and(|data_type| !data_type.is_temporal()) {
        return Ok(());
    }
    let mut texts = Vec::new();
    for cell in rows.iter().filter_map(|row| row.cell(column)).filter(|cell| !cell.is_null(options, false)) {
        match cell {
            Cell::Text(text) => texts.push(&**text),
            Cell::Number(_) | Cell::Code(..) | Cell::Boolean(_) if !is_settled => return Ok(()),
            _ => {}
        }
    }

    let orders = match options.date_formats.iter().find_map(DateFormat::order) {
        Some(order) => vec![Some(order)],
        None => vec![None, Some(DayOrder::DayFirst), Some(DayOrder::MonthFirst)],
    };
    let styles: Vec<_> =
        orders.into_iter().map(|order| DateStyle { formats: options.date_formats.clone(), order }).collect();
    if is_settled {
        // In a column of dates, a text that is none in any spelling is a bad value of its own row.
        texts.retain(|text| styles.iter().any(|style| as_time(text, style).is_some()));
    }
    let fitting: Vec<_> =
        styles.iter().filter(|style| texts.iter().all(|text| as_time(text, style).is_some())).collect();
    let style = match fitting[..] {
        [] => return Ok(()),
        [style, ..] if style.order.is_none() || fitting.len() == 1 => style,
        _ => {
            let unclear = texts.iter().find(|text| as_time(text, &styles[0]).is_none()).unwrap_or(&"");
            let problem = " is a date whose day, month and year the column does not settle";
            return Err(Error::source(message![format!("column {}: ", spec.name), Message::quote(unclear), problem])
                .with_help(format!(
                    "set `date_format` on the system, such as \"%d/%m/%Y\" or \"%m/%d/%Y\"; or keep it as text with {}",
                    spec.pin("string")
                ))
                .needing("date_format"));
        }
    };
    for cell in rows.iter_mut().filter_map(|row| row.cell_mut(column)) {
        if let Cell::Text(text) = cell
            && !options.lists_as_null(text.as_bytes())
            && let Some(time) = as_time(text, style)
        {
            *cell = time;
        }
    }
    Ok(())
}
