//! `pipetree restore`

use super::apply::{RunFormat, report_run};
use super::summary::report_table;
use crate::{Pipeline, RestoreOptions, Result, RunName, Selection};

#[derive(clap::Args)]
pub struct RestoreArguments {
    /// The run to go back to; `pipetree log` lists the ids. A date works too
    #[arg(long, value_name = "RUN", value_parser = super::arguments::run)]
    to_run: RunName,
    /// Show what it would do
    #[arg(long)]
    dry_run: bool,
    /// How to report it
    #[arg(long, value_enum, default_value = "text")]
    format: RunFormat,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    reason: super::Reason,
}

pub async fn run(arguments: RestoreArguments, pipeline: &Pipeline) -> Result<bool> {
    let pipeline = &arguments.reason.given_to(pipeline);
    let options = RestoreOptions { selection: arguments.selection, dry_run: arguments.dry_run };
    let run = pipeline.restore(pipeline.run_id(arguments.to_run, &options.selection).await?, &options).await?;
    run.tables.iter().for_each(|record| report_table(record, arguments.format));
    Ok(report_run(&run, arguments.format, arguments.dry_run))
}
