//! `pipetree report`

use std::path::PathBuf;
use std::time::Duration;

use super::output;
use crate::{Pipeline, ReportOptions, Result};

#[derive(clap::Args)]
pub struct ReportArguments {
    /// The HTML file to write
    #[arg(long, value_name = "FILE", default_value = "report.html", value_parser = super::arguments::local_path)]
    out: PathBuf,
    /// Embed the keys that changed within this time before each table's newest date, such as 30d, with their values
    #[arg(long, value_name = "TIME", value_parser = super::arguments::duration)]
    changes: Option<Duration>,
}

pub async fn run(arguments: ReportArguments, pipeline: &Pipeline) -> Result<bool> {
    output::write_file(&arguments.out, &pipeline.report_with(&ReportOptions { changes: arguments.changes }).await?)?;
    output::print(&format!("{}\n", arguments.out.display())).map(|()| true)
}
