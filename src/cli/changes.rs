//! `pipetree history` and `pipetree diff`, which print changes alike.

use std::io::{BufWriter, Write};

use datafusion::prelude::SessionContext;
use futures::TryStreamExt;
use serde_json::Value;

use super::output::{self, Results, unwritable};
use super::rows::{Destination, RowFormat};
use crate::clock::Time;
use crate::export::{self, CsvLines, Formulas};
use crate::text::{printable, show_json, some_of};
use crate::{ChangeKind, Pipeline, Result, RowChange, RunName, Span};

#[derive(clap::Args)]
pub struct History {
    /// schema.table, or a bare name that only one table has
    table: String,
    /// A key column and its value; once for each column of the key, or once for the surrogate key. An empty value is NULL
    #[arg(long, required = true, value_name = "COLUMN=VALUE", value_parser = super::arguments::key)]
    key: Vec<(String, String)>,
    /// Print the SQL that gives the answer
    #[arg(long)]
    sql: bool,
    #[command(flatten)]
    destination: Destination,
}

#[derive(clap::Args)]
pub struct Diff {
    /// schema.table, or a bare name that only one table has
    table: String,
    /// The run, by its id or its date [default: the table's last]
    #[arg(long, value_name = "RUN", value_parser = super::arguments::run)]
    run: Option<RunName>,
    /// Show the net change since this time, in place of a run's
    #[arg(long, value_name = "TIME", conflicts_with = "run", value_parser = super::arguments::time)]
    from: Option<Time>,
    /// The time up to which it goes [default: now]
    #[arg(long, value_name = "TIME", requires = "from", value_parser = super::arguments::time)]
    to: Option<Time>,
    /// Show what the next `apply` would change, also where a guard would refuse it. Nothing is written
    #[arg(long, conflicts_with_all = ["run", "from"])]
    pending: bool,
    /// With --pending: what a redo from this date would make of the past
    #[arg(long, value_name = "DATE", requires = "pending", value_parser = super::arguments::time)]
    redo_from: Option<Time>,
    /// Give counts by kind and by column, with each column's commonest changes
    #[arg(long)]
    summary: bool,
    /// Print the SQL that gives the answer
    #[arg(long)]
    sql: bool,
    #[command(flatten)]
    destination: Destination,
}

pub async fn history(arguments: History, pipeline: &Pipeline) -> Result<bool> {
    let History { table, key, destination, .. } = &arguments;
    if arguments.sql {
        return output::print(&pipeline.history_sql(table, key).await?).map(|()| true);
    }
    let mut printer = Printer::new(destination, true)?;
    let changes = pipeline.history(table, key).await?;
    if destination.is_file() {
        return destination.write(SessionContext::new().read_batch(export::change_rows(&changes)?)?).await;
    }
    for change in &changes {
        printer.add(change)?;
    }
    let nearest = if changes.is_empty() { pipeline.nearest_keys(table, key).await? } else { String::new() };
    printer.finish(&format!("The table has no record of this key{}.", printable(&nearest)))
}

pub async fn diff(arguments: Diff, pipeline: &Pipeline) -> Result<bool> {
    let (span, if_none) = match arguments.from {
        Some(from) => (Span::Between { from, to: arguments.to }, "The table has the same rows at both times."),
        None if arguments.pending => (
            Span::Pending { redo_from: arguments.redo_from },
            "The next run would leave the current rows of this table as they are.",
        ),
        None => {
            let run = super::arguments::run_of(pipeline, &arguments.table, arguments.run).await?;
            (Span::Run(run), "The run changed no row of this table.")
        }
    };
    if arguments.sql {
        return output::print(&pipeline.diff_sql(&arguments.table, span, arguments.summary).await?).map(|()| true);
    }
    let destination = &arguments.destination;
    let diff = pipeline.compare(&arguments.table, span).await?;
    for refusal in &diff.refusals {
        output::warn("a guard would refuse this run, and these are its changes with the guard lifted");
        refusal.lines().for_each(|line| output::remark(&format!("  {line}")));
    }
    if arguments.summary {
        return destination.write(diff.summary().await?).await;
    }
    if destination.is_file() {
        let chunks = diff.changes().await?.try_chunks(8192).map_err(|failed| failed.1);
        let mut batches: Vec<_> = chunks.and_then(async |changes| export::change_rows(&changes)).try_collect().await?;
        if batches.is_empty() {
            batches.push(export::change_rows(&[])?);
        }
        return destination.write(SessionContext::new().read_batches(batches)?).await;
    }
    let mut printer = Printer::new(destination, false)?;
    let mut changes = diff.changes().await?;
    while let Some(change) = changes.try_next().await? {
        printer.add(&change)?;
    }
    printer.finish(if_none)
}

struct Printer {
    format: RowFormat,
    formulas: Formulas,
    lines: CsvLines,
    /// Each change has a run of its own.
    is_history: bool,
    count: usize,
    first_time: Option<String>,
    out: BufWriter<Results>,
}

/// A value without JSON's quotes. NULL is `None`.
fn field(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

fn shown(value: &Value) -> String {
    printable(&show_json(value)).into_owned()
}

fn csv_header(key: &[&String], lines: &mut CsvLines) -> String {
    let key = key.iter().map(|column| export::key_name(column, key));
    let names = ["_execution_id", "time", "change"].map(String::from).into_iter().chain(key);
    lines.line(names.chain(["column", "old", "new", "source_files"].map(String::from)).map(Some))
}

impl Printer {
    fn new(destination: &Destination, is_history: bool) -> Result<Self> {
        let formulas = destination.formulas()?;
        Ok(Self {
            format: destination.style.format,
            formulas,
            lines: CsvLines::new(formulas),
            is_history,
            count: 0,
            first_time: None,
            out: output::results(),
        })
    }

    fn add(&mut self, change: &RowChange) -> Result<()> {
        let is_first = self.count == 0;
        self.count += 1;
        if is_first {
            self.first_time.clone_from(&change.time);
        }
        let text = match self.format {
            RowFormat::Json => format!("{}\n{}", if is_first { "[" } else { "," }, serde_json::json!(change)),
            RowFormat::Csv if is_first => {
                csv_header(&Vec::from_iter(change.key.keys()), &mut self.lines) + &self.csv(change)
            }
            RowFormat::Csv => self.csv(change),
            RowFormat::Table => self.text(change, is_first),
        };
        self.out.write_all(text.as_bytes()).map_err(unwritable)
    }

    /// One line for each column that changed.
    fn csv(&mut self, change: &RowChange) -> String {
        let mut line = |difference: [Option<String>; 3]| {
            let cause = [
                change.execution_id.map(|id| id.to_string()),
                change.time.clone(),
                Some(change.change.name().to_owned()),
            ];
            let files = Some(change.source_files.join(" ")).filter(|files| !files.is_empty());
            self.lines.line(cause.into_iter().chain(change.key.values().map(field)).chain(difference).chain([files]))
        };
        match &change.columns[..] {
            [] => line([None, None, None]),
            columns => columns.iter().map(|d| line([Some(d.column.clone()), field(&d.old), field(&d.new)])).collect(),
        }
    }

    fn text(&self, change: &RowChange, is_first: bool) -> String {
        let run = change.execution_id.map(|id| format!(" in run {id}")).unwrap_or_default();
        let files = if change.source_files.is_empty() {
            String::new()
        } else {
            format!(", from {}", printable(&some_of(&change.source_files)))
        };
        let time = change.time.as_deref().unwrap_or_default();
        let key: Vec<_> =
            change.key.iter().map(|(column, value)| format!(" {}={}", printable(column), shown(value))).collect();
        // The events of a change feed each have a time of their own.
        let own_time = if change.time == self.first_time { String::new() } else { format!(", as of {time}") };
        let mut text = match (self.is_history, is_first) {
            (true, _) => format!("{time}  {}{run}{files}\n", change.change.name()),
            (false, _) if change.time.is_none() => format!("{}{}\n", change.change.name(), key.concat()),
            (false, true) => format!("Changes{run}, as of {time}{files}\n{}{}\n", change.change.name(), key.concat()),
            (false, false) => format!("{}{}{own_time}\n", change.change.name(), key.concat()),
        };
        for difference in &change.columns {
            let values = match change.change {
                ChangeKind::Updated => format!("{} → {}", shown(&difference.old), shown(&difference.new)),
                ChangeKind::Deleted => format!("was {}", shown(&difference.old)),
                _ => shown(&difference.new),
            };
            text.push_str(&format!("    {}: {values}\n", printable(&difference.column)));
        }
        text
    }

    fn finish(mut self, if_none: &str) -> Result<bool> {
        let end = match (self.format, self.count) {
            (RowFormat::Json, 0) => "[]\n".to_owned(),
            (RowFormat::Json, _) => "\n]\n".to_owned(),
            (RowFormat::Csv, 0) => csv_header(&[], &mut self.lines),
            (RowFormat::Table, 0) => format!("{if_none}\n"),
            _ => String::new(),
        };
        super::rows::tell_of_apostrophes(self.lines.escaped, self.formulas);
        self.out.write_all(end.as_bytes()).and_then(|()| self.out.flush()).map(|()| true).map_err(unwritable)
    }
}
