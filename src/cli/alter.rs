//! `pipetree alter`

use super::apply::{RunFormat, report_run};
use super::summary::report_table;
use crate::{AlterOptions, Alteration, Pipeline, Result};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("alteration").required(true))]
pub struct AlterArguments {
    /// The table, as schema.table or as a bare name that only one table has
    table: String,
    /// Give the table this name, with its runs, its erased keys and its followers
    #[arg(long, value_name = "NAME", group = "alteration")]
    rename_to: Option<String>,
    /// Rename a column in all versions
    #[arg(long, value_name = "OLD=NEW", value_parser = names, group = "alteration")]
    rename_column: Option<(String, String)>,
    /// Remove a column from all versions
    #[arg(long, value_name = "NAME", group = "alteration")]
    drop_column: Option<String>,
    /// With --drop-column: leave its values in no file, for good
    #[arg(long, conflicts_with_all = ["rename_to", "rename_column", "squash"])]
    purge: bool,
    /// Join neighbouring versions that are equal in the columns that the config tracks
    #[arg(long, group = "alteration")]
    squash: bool,
    /// Show what it would do
    #[arg(long)]
    dry_run: bool,
    /// How to report it
    #[arg(long, value_enum, default_value = "text")]
    format: RunFormat,
    #[command(flatten)]
    reason: super::Reason,
}

fn names(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(from, to)| (from.to_owned(), to.to_owned())).ok_or("write it as OLD=NEW")
}

pub async fn run(arguments: AlterArguments, pipeline: &Pipeline) -> Result<bool> {
    let alteration = match (arguments.rename_to, arguments.rename_column, arguments.drop_column) {
        (Some(name), ..) => Alteration::RenameTo(name),
        (_, Some((from, to)), _) => Alteration::RenameColumn { from, to },
        (.., Some(name)) => Alteration::DropColumn { name, purge: arguments.purge },
        _ => Alteration::Squash,
    };
    let options = AlterOptions { dry_run: arguments.dry_run };
    let run = arguments.reason.given_to(pipeline).alter(&arguments.table, alteration, &options).await?;
    run.tables.iter().for_each(|record| report_table(record, arguments.format));
    Ok(report_run(&run, arguments.format, arguments.dry_run))
}
