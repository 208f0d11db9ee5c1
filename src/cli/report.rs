//! `pipetree report`

use std::path::PathBuf;

use super::output;
use crate::{Pipeline, Result, audit};

#[derive(clap::Args)]
pub struct Arguments {
    /// The HTML file to write
    #[arg(long, value_name = "FILE", value_parser = super::local_path)]
    out: PathBuf,
}

pub async fn run(arguments: Arguments, pipeline: &Pipeline) -> Result<bool> {
    output::write_file(&arguments.out, &audit::report(pipeline).await?)?;
    output::print(&format!("{}\n", arguments.out.display())).map(|()| true)
}
