//! Prints rows: as a table for people, or as CSV or JSON, or into a file.

use std::io::Write;
use std::path::PathBuf;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use clap::{Args, ValueEnum};
use console::{Alignment, measure_text_width, pad_str};
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;

use super::output::{self, unwritable};
use crate::export::{self, FileFormat, Formulas, show_value};
use crate::text::printable;
use crate::{Error, Result};

/// The columns' widths come from this many rows. The rest is printed as it comes.
const MEASURED_ROWS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum RowFormat {
    Table,
    Csv,
    Json,
}

#[derive(Args, Clone, Copy)]
pub struct Style {
    /// How to print the result
    #[arg(long, value_enum, default_value = "table")]
    pub format: RowFormat,
    /// In CSV, put an apostrophe before all text that begins like a formula, also before a phone number
    #[arg(long)]
    escape_formulas: bool,
    /// In CSV, put no apostrophe before text that a spreadsheet would run
    #[arg(long, conflicts_with = "escape_formulas")]
    exact: bool,
}

impl Style {
    /// For a result that is printed.
    pub fn formulas(self) -> Result<Formulas> {
        self.formulas_in(self.format == RowFormat::Csv)
    }

    fn formulas_in(self, is_csv: bool) -> Result<Formulas> {
        match (self.escape_formulas, is_csv) {
            (false, _) if self.exact => Ok(Formulas::Keep),
            (false, _) => Ok(Formulas::Defuse),
            (true, true) => Ok(Formulas::Escape),
            (true, false) => Err(Error::config("--escape-formulas is for CSV, and this result is not CSV")
                .with_help("add --format csv, or leave it out")),
        }
    }
}

/// Says on standard error how many values are not as the table has them, unless that was asked for.
pub fn tell_of_apostrophes(count: usize, formulas: Formulas) {
    if count > 0 && formulas == Formulas::Defuse {
        output::remark(&format!(
            "{count} value(s) got an apostrophe, as a spreadsheet would run them; --exact leaves them as they are"
        ));
    }
}

#[derive(Args)]
pub struct Destination {
    #[command(flatten)]
    pub style: Style,
    /// Write the rows to this .csv, .parquet, .json or .xlsx file instead
    #[arg(long, value_name = "FILE", value_parser = super::arguments::local_path)]
    output: Option<PathBuf>,
}

impl Destination {
    pub fn is_file(&self) -> bool {
        self.output.is_some()
    }

    pub fn formulas(&self) -> Result<Formulas> {
        match &self.output {
            Some(path) => self.style.formulas_in(matches!(FileFormat::of(path, Formulas::Keep)?, FileFormat::Csv(_))),
            None => self.style.formulas(),
        }
    }

    pub async fn write(&self, rows: DataFrame) -> Result<bool> {
        let formulas = self.formulas()?;
        if let Some(path) = &self.output {
            tell_of_apostrophes(export::to_file(rows, path, FileFormat::of(path, formulas)?).await?, formulas);
            return Ok(true);
        }
        let mut batches = rows.execute_stream().await?;
        let mut out = output::results();
        match self.style.format {
            RowFormat::Csv => tell_of_apostrophes(export::csv(batches, &mut out, formulas).await?, formulas),
            RowFormat::Json => export::json(batches, &mut out).await?,
            RowFormat::Table => {
                let mut first = Vec::new();
                while first.len() < MEASURED_ROWS
                    && let Some(batch) = batches.try_next().await?
                {
                    first.extend(cells(&batch));
                }
                let mut grid = Grid::new(&batches.schema(), &first);
                let terminal = console::Term::stdout();
                if let Some((_, width)) = terminal.size_checked().filter(|_| terminal.is_term()) {
                    grid.fit(width.into());
                }
                out.write_all(grid.with_header(&first).as_bytes()).map_err(unwritable)?;
                while first.len() >= MEASURED_ROWS
                    && let Some(batch) = batches.try_next().await?
                {
                    for row in cells(&batch) {
                        out.write_all(grid.line(&row).as_bytes()).map_err(unwritable)?;
                    }
                }
            }
        }
        out.flush().map(|()| true).map_err(unwritable)
    }
}

/// Each row's values as they are printed.
pub fn cells(batch: &RecordBatch) -> Vec<Vec<String>> {
    let cell =
        |column, row| show_value(column, row).map_or_else(|| "NULL".to_owned(), |text| printable(&text).into_owned());
    (0..batch.num_rows()).map(|row| batch.columns().iter().map(|column| cell(column, row)).collect()).collect()
}

/// A few rows as a table.
pub fn table(batch: &RecordBatch) -> String {
    let rows = cells(batch);
    Grid::new(batch.schema_ref(), &rows).with_header(&rows)
}

struct Grid {
    names: Vec<String>,
    columns: Vec<(usize, Alignment)>,
    /// Each value gets a line of its own, as the columns do not fit side by side.
    is_vertical: bool,
}

impl Grid {
    fn new(schema: &Schema, rows: &[Vec<String>]) -> Self {
        let names: Vec<_> = schema.fields().iter().map(|field| printable(field.name()).into_owned()).collect();
        let column = |at: usize| {
            let width = rows.iter().chain([&names]).map(|row| measure_text_width(&row[at])).max().unwrap_or(0);
            (width.min(120), if schema.field(at).data_type().is_numeric() { Alignment::Right } else { Alignment::Left })
        };
        Self { columns: (0..names.len()).map(column).collect(), names, is_vertical: false }
    }

    /// No value is ever cut off.
    fn fit(&mut self, width: usize) {
        let needed: usize = self.columns.iter().map(|(own, _)| own + " | ".len()).sum();
        self.is_vertical = self.columns.len() > 1 && needed > width + " | ".len();
    }

    fn line(&self, row: &[String]) -> String {
        if self.is_vertical {
            let width = self.names.iter().map(|name| measure_text_width(name)).max().unwrap_or(0);
            let line = |(name, cell): (&String, &String)| {
                format!("{} | {cell}\n", pad_str(name, width, Alignment::Left, None))
            };
            return format!("{}-+\n{}", "-".repeat(width), self.names.iter().zip(row).map(line).collect::<String>());
        }
        let padded: Vec<_> =
            row.iter().zip(&self.columns).map(|(cell, (width, side))| pad_str(cell, *width, *side, None)).collect();
        format!("{}\n", padded.join(" | ").trim_end())
    }

    fn with_header(&self, rows: &[Vec<String>]) -> String {
        let rule: Vec<_> = self.columns.iter().map(|(width, _)| "-".repeat(*width)).collect();
        let body: String = rows.iter().map(|row| self.line(row)).collect();
        if self.is_vertical && !rows.is_empty() {
            return body;
        } else if self.is_vertical {
            return format!("{}\n", self.names.join(", "));
        }
        format!("{}{}\n{body}", self.line(&self.names), rule.join("-+-"))
    }
}
