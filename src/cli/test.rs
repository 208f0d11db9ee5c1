//! `pipetree test`

use console::style;

use super::apply::RunFormat;
use super::output;
use crate::text::printable;
use crate::{Pipeline, Result, TestOptions};

#[derive(clap::Args)]
pub struct TestArguments {
    /// Only the stories that have this in their name or in that of their file
    #[arg(value_name = "TEXT")]
    only: Vec<String>,
    /// Write what the tables have into each `expect` that differs
    #[arg(long)]
    update: bool,
    /// How to report it
    #[arg(long, value_enum, default_value = "text")]
    format: RunFormat,
}

pub async fn run(arguments: TestArguments, pipeline: &Pipeline) -> Result<bool> {
    let outcomes = pipeline.test(&TestOptions { only: arguments.only, update: arguments.update }).await?;
    let failed = outcomes.iter().filter(|outcome| !outcome.faults.is_empty()).count();
    if arguments.format == RunFormat::Json {
        output::print(&format!("{:#}\n", serde_json::json!(outcomes)))?;
        return Ok(failed == 0);
    }
    for outcome in &outcomes {
        let name = format!("{}: {}", outcome.file.display(), outcome.name);
        if outcome.faults.is_empty() {
            let verdict = if outcome.updated == 0 { style("ok").green() } else { style("updated").yellow() };
            output::say(&format!("{}: {verdict}", printable(&name)));
        } else {
            output::fail(&format!("{}\n  {}", printable(&name), outcome.faults.join("\n").replace('\n', "\n  ")));
        }
    }
    output::say(&format!("{} passed, {failed} failed.", outcomes.len() - failed));
    Ok(failed == 0)
}
