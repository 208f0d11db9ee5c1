//! `pipetree replay`

use std::path::PathBuf;

use super::output;
use crate::text::printable;
use crate::{Pipeline, ReplayOptions, Result, RunName, TableOutcome};

#[derive(clap::Args)]
pub struct ReplayArguments {
    /// The run's id, or its date; `pipetree log` lists them
    #[arg(value_parser = super::arguments::run)]
    run: RunName,
    /// Save each table's inputs, its stored rows and a replay.sql in DIR/<schema>.<table>/
    #[arg(long, value_name = "DIR", value_parser = super::arguments::local_path)]
    out: PathBuf,
    /// Only these tables, each as schema.table or as a bare name
    #[arg(long, value_delimiter = ',', value_name = "TABLES")]
    select: Vec<String>,
    /// A file, folder or glob with a copy of the extract, if that is no longer at its recorded path
    #[arg(long, value_name = "PATH")]
    source: Option<String>,
}

pub async fn run(arguments: ReplayArguments, pipeline: &Pipeline) -> Result<bool> {
    let mut outcomes = Vec::new();
    for (id, tables) in pipeline.run_ids(arguments.run, &arguments.select).await? {
        let options = ReplayOptions { tables, source: arguments.source.clone() };
        outcomes.extend(pipeline.replay(id, &arguments.out, &options).await?);
    }
    let mut all_are_saved = true;
    for TableOutcome { table, outcome, .. } in outcomes {
        match outcome {
            Ok(replayed) => {
                output::say(&printable(&format!("{table}: saved {}", replayed.folder.join("replay.sql").display())));
                replayed.notes.iter().for_each(|note| output::say(&format!("  {}", printable(note))));
            }
            Err(error) => {
                output::fail(&format!("{table}: {}: {error}", error.kind().name()));
                all_are_saved = false;
            }
        }
    }
    Ok(all_are_saved)
}
