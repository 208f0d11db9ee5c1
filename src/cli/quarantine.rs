//! `pipetree quarantine`

use super::output;
use super::rows::Destination;
use crate::{LogOptions, Pipeline, Result, RunName};

#[derive(clap::Args)]
pub struct QuarantineArguments {
    /// The table, as schema.table
    table: String,
    /// The run, by its id or its date [default: the last that loaded the table]
    #[arg(long, value_name = "RUN", value_parser = super::arguments::run)]
    run: Option<RunName>,
    #[command(flatten)]
    destination: Destination,
}

pub async fn run(arguments: QuarantineArguments, pipeline: &Pipeline) -> Result<bool> {
    let run = super::arguments::run_of(pipeline, &arguments.table, arguments.run).await?;
    arguments.destination.write(pipeline.quarantine(&arguments.table, run).await?).await?;
    if arguments.run.is_some() {
        return Ok(true);
    }
    // Each date of a backfill is a run, so the rows that a user has just been told of may be those of earlier ones.
    let runs = pipeline.log(&LogOptions { tables: vec![arguments.table], ..LogOptions::default() }).await?;
    let earlier = runs.iter().filter(|run| run.has_loaded()).skip(1).filter(|run| run.counts.quarantined > 0);
    let earlier: Vec<_> = earlier.map(|run| run.execution_id).collect();
    if let Some(newest) = earlier.first() {
        output::remark(&format!(
            "{} earlier run(s) quarantined rows too. For the newest, add --run {newest}; all are in _meta.quarantine.",
            earlier.len()
        ));
    }
    Ok(true)
}
