//! `pipetree query`

use super::rows::Destination;
use crate::clock::Time;
use crate::{Pipeline, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// One SELECT. Tables are named schema.table; the run log is _meta.pipeline_run_log
    sql: String,
    /// Show scd2 tables and timelines as they were valid at this time
    #[arg(long, value_name = "TIME", value_parser = super::time_argument)]
    as_of: Option<Time>,
    #[command(flatten)]
    destination: Destination,
}

pub async fn run(arguments: Arguments, pipeline: &Pipeline) -> Result<bool> {
    arguments.destination.write(pipeline.query(&arguments.sql, arguments.as_of).await?).await
}
