//! `pipetree validate`

use super::output;
use crate::text::printable;
use crate::{Pipeline, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// List each tag with its tables
    #[arg(long)]
    list_tags: bool,
}

pub fn run(arguments: &Arguments, pipeline: &Pipeline) -> Result<bool> {
    let config = &pipeline.config;
    let line = |(tag, tables): (&str, Vec<_>)| {
        format!("{}: {}\n", printable(tag), tables.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    };
    let text = match arguments.list_tags {
        true => config.tags().into_iter().map(line).collect(),
        false => format!("{} is valid: {} table(s).\n", config.path.display(), config.tables.len()),
    };
    output::print(&text).map(|()| true)
}
