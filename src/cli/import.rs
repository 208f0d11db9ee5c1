//! `pipetree import`

use super::apply::{RunFormat, report_run};
use super::output;
use super::summary::report_table;
use crate::{HistoryFormat, HistoryTool, ImportOptions, Pipeline, Result};

#[derive(clap::Args)]
pub struct ImportArguments {
    /// An scd2 table of the config: schema.table, or a bare name that only one table has
    table: String,
    /// The history, as Parquet, CSV or a Delta table
    file: String,
    /// The tool that kept it
    #[arg(long, value_name = "TOOL", value_enum)]
    from: Option<HistoryTool>,
    /// The column of a version's start [default: the tool's, or _valid_from]
    #[arg(long, value_name = "COLUMN")]
    valid_from: Option<String>,
    /// The column of a version's end [default: the tool's, or _valid_to]
    #[arg(long, value_name = "COLUMN")]
    valid_to: Option<String>,
    /// The zone of starts and ends that have none, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// The column that is true in a row which only marks a delete [default: dbt's dbt_is_deleted]
    #[arg(long, value_name = "COLUMN")]
    deleted: Option<String>,
    /// Replace the table if it exists
    #[arg(long)]
    init: bool,
    /// Run the checks and give the counts, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the SQL, and write nothing
    #[arg(long, conflicts_with_all = ["dry_run", "format"])]
    sql: bool,
    /// Spill to disk past this size, such as 2GiB [default: 60% of the machine's or container's memory]
    #[arg(long, value_name = "SIZE", value_parser = super::arguments::size)]
    memory_limit: Option<u64>,
    /// How to report it
    #[arg(long, value_enum, default_value = "text")]
    format: RunFormat,
    #[command(flatten)]
    reason: super::Reason,
}

pub async fn run(arguments: ImportArguments, pipeline: &Pipeline) -> Result<bool> {
    let pipeline = &arguments.reason.given_to(pipeline);
    let ImportArguments {
        table,
        file,
        from,
        valid_from,
        valid_to,
        time_zone,
        deleted,
        init,
        dry_run,
        memory_limit,
        ..
    } = arguments;
    let format = HistoryFormat { from, valid_from, valid_to, time_zone, deleted };
    let options = ImportOptions { format, init, dry_run, memory_limit };
    if arguments.sql {
        return output::print(&pipeline.import_sql(&table, &file, &options).await?).map(|()| true);
    }
    let run = pipeline.import(&table, &file, &options).await?;
    for record in &run.tables {
        report_table(record, arguments.format);
    }
    Ok(report_run(&run, arguments.format, dry_run))
}
