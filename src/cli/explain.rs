//! `pipetree explain`

use super::apply::RunFormat;
use super::{arguments, output};
use crate::clock::Time;
use crate::{Occasion, Pipeline, Result, RunName};

#[derive(clap::Args)]
pub struct ExplainArguments {
    /// schema.table, or a bare name that only one table has
    table: String,
    /// A key column and its value; once for each column of the key, or once for the surrogate key. An empty value is NULL
    #[arg(long, required = true, value_name = "COLUMN=VALUE", value_parser = arguments::key)]
    key: Vec<(String, String)>,
    /// Tell of the runs of this date [default: the table's last run]
    #[arg(long, value_name = "DATE", value_parser = arguments::time)]
    on: Option<Time>,
    /// Tell of this run, also if it has been undone
    #[arg(long, value_name = "ID", conflicts_with = "on", value_parser = arguments::run)]
    run: Option<RunName>,
    /// Tell what the next `apply` would do. Nothing is written
    #[arg(long, conflicts_with_all = ["on", "run"])]
    pending: bool,
    /// Print the steps that were run for the answer
    #[arg(long, conflicts_with = "format")]
    sql: bool,
    /// How to print the answer
    #[arg(long, value_enum, default_value = "text")]
    format: RunFormat,
}

pub async fn run(arguments: ExplainArguments, pipeline: &Pipeline) -> Result<bool> {
    let occasion = match arguments.run.or(arguments.on.map(RunName::Date)) {
        Some(RunName::Id(id)) => Occasion::Run(id),
        Some(RunName::Date(date)) => Occasion::On(date),
        None if arguments.pending => Occasion::Pending,
        None => Occasion::Last,
    };
    let explanations = pipeline.explain(&arguments.table, &arguments.key, occasion).await?;
    let parts: Vec<_> = if arguments.sql {
        let lacking = || {
            vec!["-- That run cannot be had again. `pipetree history --sql` prints what was read instead.\n".to_owned()]
        };
        explanations.iter().flat_map(|one| if one.sql.is_some() { one.scripts() } else { lacking() }).collect()
    } else if arguments.format == RunFormat::Json {
        vec![format!("{:#}\n", serde_json::json!(explanations))]
    } else {
        explanations.iter().map(ToString::to_string).collect()
    };
    output::print(&parts.join("\n")).map(|()| true)
}
