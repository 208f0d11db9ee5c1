//! `pipetree vacuum`

use std::time::Duration;

use bytesize::ByteSize;

use super::output;
use crate::text::printable;
use crate::{Pipeline, Result, Selection, TableOutcome, VacuumOptions};

#[derive(clap::Args)]
pub struct VacuumArguments {
    /// Keep unreferenced files this long, such as 12h or 30d; a bare number is days. `restore` reaches back as far
    #[arg(long, value_name = "TIME", default_value = "7d", value_parser = super::arguments::duration)]
    retain: Duration,
    /// Show what it would do
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
}

pub async fn run(arguments: VacuumArguments, pipeline: &Pipeline) -> Result<bool> {
    let VacuumArguments { retain, dry_run, selection } = arguments;
    let (compact, remove) = if dry_run { ("would compact", "would remove") } else { ("compacted", "removed") };
    let mut succeeded = true;
    for TableOutcome { table, outcome, .. } in pipeline.vacuum(&VacuumOptions { selection, retain, dry_run }).await? {
        match outcome {
            Ok(done) => {
                let small = done.compacted;
                let count = done.removed.len();
                let size = ByteSize(done.removed_bytes);
                output::say(&format!("{table}: {compact} {small} small file(s), {remove} {count} file(s) of {size}"));
                if done.moved_vectors > 0 {
                    let moved = if dry_run { "would move" } else { "moved" };
                    output::say(&format!(
                        "  {moved} {} deletion vector(s) to a folder that Trino takes",
                        done.moved_vectors
                    ));
                }
                if dry_run {
                    for file in &done.removed {
                        output::say(&format!("  {}", printable(file)));
                    }
                }
            }
            Err(error) => {
                output::fail(&format!("{table}: {error}"));
                succeeded = false;
            }
        }
    }
    super::verify::name_strays(pipeline).await;
    Ok(succeeded)
}
