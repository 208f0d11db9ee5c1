//! `pipetree describe`

use super::rows::Destination;
use crate::{Pipeline, Result};

#[derive(clap::Args)]
pub struct DescribeArguments {
    /// List this table's columns [default: list the tables]
    table: Option<String>,
    #[command(flatten)]
    destination: Destination,
}

pub async fn run(arguments: DescribeArguments, pipeline: &Pipeline) -> Result<bool> {
    arguments.destination.write(pipeline.describe(arguments.table.as_deref()).await?).await
}
