//! Writes CSV that is safe to open in a spreadsheet, and in which NULL and the empty string differ.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::Write;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::DataType;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;

use super::unwritable;
use crate::Result;

/// What a CSV file does with text that a spreadsheet would take for a formula.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Formulas {
    /// An apostrophe goes before text that a spreadsheet would run. Numbers and phone numbers stay as they are.
    #[default]
    Defuse,
    /// The text stays exact.
    Keep,
    /// An apostrophe goes before all text that begins like a formula, unless it is a negative number.
    Escape,
}

impl Formulas {
    /// The text as it goes into the file.
    pub fn apply(self, text: &str) -> Cow<'_, str> {
        let needs_apostrophe = match self {
            Self::Keep => false,
            Self::Defuse => would_run(text),
            Self::Escape => begins_like_formula(text),
        };
        if needs_apostrophe { format!("'{text}").into() } else { text.into() }
    }
}

fn would_run(text: &str) -> bool {
    let Some(rest) = text.strip_prefix(['+', '-', '@', '\t', '\r']) else { return text.starts_with('=') };
    let is_phone_number = rest.chars().all(|c| c.is_ascii_digit() || " ()-./,".contains(c));
    !is_phone_number && !rest.parse::<f64>().is_ok_and(f64::is_finite)
}

fn begins_like_formula(text: &str) -> bool {
    let has_sign = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_negative_number = text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite);
    (has_sign || text.starts_with(['\t', '\r', '\n'])) && !is_negative_number
}

/// Makes the lines of one file.
pub struct CsvLines {
    formulas: Formulas,
    /// How many values have got an apostrophe so far.
    pub escaped: usize,
}

impl CsvLines {
    pub fn new(formulas: Formulas) -> Self {
        Self { formulas, escaped: 0 }
    }

    /// A line of these texts, in which `None` is NULL.
    pub fn line(&mut self, fields: impl IntoIterator<Item = Option<String>>) -> String {
        let mut line = String::new();
        for (at, field) in fields.into_iter().enumerate() {
            if at > 0 {
                line.push(',');
            }
            if let Some(text) = field {
                self.push_text(&mut line, &text);
            }
        }
        line + "\n"
    }

    fn push_text(&mut self, line: &mut String, text: &str) {
        let text = self.formulas.apply(text);
        self.escaped += usize::from(matches!(text, Cow::Owned(_)));
        if text.is_empty() || text.contains([',', '"', '\n', '\r']) {
            _ = write!(line, "\"{}\"", text.replace('"', "\"\""));
        } else {
            line.push_str(&text);
        }
    }

    fn of_batch(&mut self, batch: &RecordBatch) -> Result<String> {
        let options = FormatOptions::new().with_null("NULL");
        let mut columns = Vec::new();
        for values in batch.columns() {
            let is_text = !values.data_type().is_primitive() && *values.data_type() != DataType::Boolean;
            columns.push((values.logical_nulls(), ArrayFormatter::try_new(values, &options)?, is_text));
        }
        let mut lines = String::new();
        let mut value = String::new();
        for row in 0..batch.num_rows() {
            let start = lines.len();
            for (at, (nulls, formatter, is_text)) in columns.iter().enumerate() {
                if at > 0 {
                    lines.push(',');
                }
                if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                    continue;
                }
                value.clear();
                formatter.value(row).write(&mut value)?;
                if *is_text { self.push_text(&mut lines, &value) } else { lines.push_str(&value) }
            }
            // Most readers skip an empty line, so the row of a lone NULL would be lost.
            if lines.len() == start {
                lines.push_str("\"\"");
            }
            lines.push('\n');
        }
        Ok(lines)
    }
}

/// Writes CSV, and tells how many values have got an apostrophe. NULL is an empty field, and the empty string is `""`.
///
/// Lists, structs and maps are written as text.
pub async fn csv(mut batches: SendableRecordBatchStream, mut out: impl Write, formulas: Formulas) -> Result<usize> {
    let mut lines = CsvLines::new(formulas);
    let header = lines.line(batches.schema().fields().iter().map(|field| Some(field.name().clone())));
    out.write_all(header.as_bytes()).map_err(unwritable)?;
    while let Some(batch) = batches.try_next().await? {
        out.write_all(lines.of_batch(&batch)?.as_bytes()).map_err(unwritable)?;
    }
    Ok(lines.escaped)
}
