//! `pipetree log`

use std::io::Write;

use super::rows::{RowFormat, Style};
use super::{output, summary};
use crate::text::{printable, printable_lines, some_of};
use crate::{LogOptions, Pipeline, Result, Status, TableRun, clock, export};

#[derive(clap::Args)]
pub struct LogArguments {
    /// Only these tables
    #[arg(value_name = "TABLE")]
    tables: Vec<String>,
    /// Only these tables, as in `apply`
    #[arg(long, value_delimiter = ',', value_name = "TABLES")]
    select: Vec<String>,
    /// Print the SQL that this run executed
    #[arg(long, value_name = "RUN")]
    sql: Option<i64>,
    /// How many runs to show, newest first
    #[arg(long, short = 'n', value_name = "N", default_value = "20")]
    limit: usize,
    #[command(flatten)]
    style: Style,
}

pub async fn run(arguments: LogArguments, pipeline: &Pipeline) -> Result<bool> {
    let formulas = arguments.style.formulas()?;
    let tables = [arguments.tables, arguments.select].concat();
    if let Some(id) = arguments.sql {
        return output::print(&pipeline.executed_sql(id, &tables).await?.join("\n")).map(|()| true);
    }
    let records = pipeline.log(&LogOptions { tables, limit: Some(arguments.limit) }).await?;
    match arguments.style.format {
        RowFormat::Json => output::print(&format!("{:#}\n", serde_json::json!(records)))?,
        RowFormat::Csv => {
            let mut out = output::results();
            let escaped =
                export::csv(export::run_log_rows(&records)?.execute_stream().await?, &mut out, formulas).await?;
            super::rows::tell_of_apostrophes(escaped, formulas);
            out.flush().map_err(output::unwritable)?;
        }
        RowFormat::Table if records.is_empty() => output::print("There has been no run yet.\n")?,
        RowFormat::Table => records.chunk_by(|one, next| one.execution_id == next.execution_id).for_each(describe),
    }
    Ok(true)
}

fn describe(group: &[TableRun]) {
    let start = clock::start_of(group[0].execution_id).unwrap_or(group[0].started_at);
    output::say(&format!("Run {}, {}", group[0].execution_id, start.format("%Y-%m-%d %H:%M:%S UTC")));
    for run in group.iter().filter(|run| run.status != Status::Skipped) {
        output::say(&format!("  {}", summary::outcome(run)));
        let files: Vec<_> = run.source_files.iter().map(|file| file.path.as_str()).collect();
        let from = (!files.is_empty()).then(|| format!("from {}", some_of(&files)));
        for line in from.iter().chain(&checks_line(run)).chain(&run.notes) {
            output::say(&format!("    {}", printable(line)));
        }
        if let Some((kind, message)) = run.error_type.as_ref().zip(run.error_message.as_ref()) {
            printable_lines(&format!("{kind}: {message}")).lines().for_each(|line| output::say(&format!("    {line}")));
        }
    }
}

fn checks_line(run: &TableRun) -> Option<String> {
    let mut parts = Vec::new();
    for check in &run.checks {
        parts.push(match check.failed_rows {
            0 => format!("{} passed", check.name),
            rows => format!("{} failed for {rows} row(s)", check.name),
        });
    }
    (!parts.is_empty()).then(|| format!("checks: {}", parts.join(", ")))
}
