//! `pipetree recover`

use super::output;
use crate::text::printable;
use crate::{Pipeline, Recovered, Result};

#[derive(clap::Args)]
pub struct RecoverArguments {
    /// schema.table, or a bare name that only one table has
    table: String,
    /// Take the table as it is, on record: with another tool's changes to its rows, or in a folder that was moved
    #[arg(long)]
    accept: bool,
    /// Show what it would do
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    reason: super::Reason,
}

pub async fn run(arguments: RecoverArguments, pipeline: &Pipeline) -> Result<bool> {
    let pipeline = &arguments.reason.given_to(pipeline);
    let done = match arguments.accept {
        true => Some(pipeline.accept(&arguments.table, arguments.dry_run).await?),
        false => pipeline.recover(&arguments.table, arguments.dry_run).await?,
    };
    report(&arguments.table, done.as_ref(), arguments.dry_run);
    Ok(true)
}

pub fn report(table: &str, done: Option<&Recovered>, dry_run: bool) {
    let table = printable(table);
    let Some(done) = done else {
        return output::say(&format!("{table}: its log is whole, so there is nothing to recover"));
    };
    output::say(&format!("{table}: {}", if dry_run { "dry run; nothing was changed" } else { "recovered" }));
    for note in &done.notes {
        output::say(&format!("  {}", printable(note)));
    }
    for warning in &done.warnings {
        output::warn(warning);
    }
}
