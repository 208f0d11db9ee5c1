//! `pipetree query`

use super::rows::Destination;
use crate::clock::Time;
use crate::{Pipeline, QueryOptions, Result, RunName, Selection};

#[derive(clap::Args)]
pub struct QueryArguments {
    /// One SELECT, or SHOW TABLES or DESCRIBE. Tables are named schema.table; there are also _meta.pipeline_run_log and _meta.quarantine
    sql: String,
    /// Show all tables as they were at this time
    #[arg(long, value_name = "TIME", value_parser = super::arguments::time)]
    as_of: Option<Time>,
    /// Show all tables as they were after this run. A date works too
    #[arg(long, value_name = "RUN", value_parser = super::arguments::run)]
    after_run: Option<RunName>,
    /// Spill to disk past this size, such as 2GiB [default: 60% of the machine's or container's memory]
    #[arg(long, value_name = "SIZE", value_parser = super::arguments::size)]
    memory_limit: Option<u64>,
    /// Read the tables that the warehouse lacks from this other one
    #[arg(long, value_name = "WAREHOUSE")]
    defer: Option<String>,
    #[command(flatten)]
    destination: Destination,
}

pub async fn run(arguments: QueryArguments, pipeline: &Pipeline) -> Result<bool> {
    let after_run = match arguments.after_run {
        Some(run) => Some(pipeline.run_id(run, &Selection::default()).await?),
        None => None,
    };
    let options = QueryOptions {
        as_of: arguments.as_of,
        after_run,
        memory_limit: arguments.memory_limit,
        defer: arguments.defer,
    };
    arguments.destination.write(pipeline.query(&arguments.sql, Some(&options)).await?).await
}
