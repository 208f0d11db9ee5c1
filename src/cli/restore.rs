//! `pipetree restore`

use super::apply::{Format, report_run, report_table};
use crate::{Pipeline, Result, Selection, audit};

#[derive(clap::Args)]
pub struct Arguments {
    /// The run to go back to; `pipetree log` lists the ids
    #[arg(long, value_name = "ID")]
    to_run: i64,
    /// Show what it would do
    #[arg(long)]
    dry_run: bool,
    /// How to report it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

pub async fn run(arguments: Arguments, pipeline: &Pipeline) -> Result<bool> {
    let run = audit::restore(pipeline, &arguments.selection, arguments.to_run, arguments.dry_run).await?;
    run.tables.iter().for_each(|record| report_table(record, arguments.format));
    Ok(report_run(&run, arguments.format, arguments.dry_run))
}
