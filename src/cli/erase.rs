//! `pipetree erase`

use super::apply::{RunFormat, report_run};
use super::output;
use super::summary::report_table;
use crate::{EraseOptions, Pipeline, Result};

#[derive(clap::Args)]
#[command(after_help = "Without a key, it finishes an erasure that was cut short.")]
pub struct EraseArguments {
    /// schema.table, or a bare name that only one table has
    table: String,
    /// A column or a struct's member, and its value; once for each column that tells the person's rows
    #[arg(long, value_name = "COLUMN=VALUE", value_parser = super::arguments::key)]
    key: Vec<(String, String)>,
    /// A CSV file of keys, whose header names their columns
    #[arg(long, value_name = "FILE", conflicts_with = "key")]
    keys: Option<String>,
    /// Set only these columns to NULL, and keep the key's versions
    #[arg(long, value_delimiter = ',', value_name = "COLUMNS")]
    columns: Vec<String>,
    /// Also erase the values in each dependent that holds them
    #[arg(long)]
    with_dependents: bool,
    /// The column in which a dependent has the key, where its query does not show that; add =KEY_COLUMN for each of several
    #[arg(long, value_name = "TABLE.COLUMN")]
    via: Vec<String>,
    /// Leave this dependent as it is, although it holds the values
    #[arg(long, value_delimiter = ',', value_name = "TABLE")]
    except: Vec<String>,
    /// Take the keys off the list of erased keys, so that later extracts bring them in again
    #[arg(long, conflicts_with_all = ["columns", "force", "sql", "via", "except"])]
    forget: bool,
    /// Go on although the keys match most of a table or no row, or miss earlier states of their rows
    #[arg(long)]
    force: bool,
    /// Show what it would do
    #[arg(long)]
    dry_run: bool,
    /// Print the SQL, and run nothing
    #[arg(long)]
    sql: bool,
    /// How to report it
    #[arg(long, value_enum, default_value = "text")]
    format: RunFormat,
    #[command(flatten)]
    reason: super::Reason,
}

pub async fn run(arguments: EraseArguments, pipeline: &Pipeline) -> Result<bool> {
    let pipeline = &arguments.reason.given_to(pipeline);
    let EraseArguments {
        table,
        key,
        keys,
        columns,
        with_dependents,
        via,
        except,
        forget,
        force,
        dry_run,
        sql,
        format,
        ..
    } = arguments;
    let options = EraseOptions { key, keys_file: keys, columns, with_dependents, via, except, forget, force, dry_run };
    if sql {
        return output::print(&pipeline.erase_sql(&table, &options).await?.join("\n")).map(|()| true);
    }
    let run = pipeline.erase(&table, &options).await?;
    run.tables.iter().for_each(|record| report_table(record, format));
    Ok(report_run(&run, format, dry_run))
}
