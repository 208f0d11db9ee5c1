//! `pipetree validate`

use std::path::Path;

use super::output;
use crate::text::printable;
use crate::{Pipeline, Result, Selection};

#[derive(clap::Args)]
pub struct ValidateArguments {
    /// List each tag with its tables
    #[arg(long)]
    list_tags: bool,
}

pub fn run(arguments: &ValidateArguments, config: &Path, pipeline: &Pipeline) -> Result<bool> {
    pipeline.validate()?;
    let mut text = String::new();
    if arguments.list_tags {
        for (tag, tables) in pipeline.tags() {
            text += &format!("{}: {}\n", printable(&tag), tables.join(", "));
        }
    } else {
        text = format!("{} is valid: {} table(s).\n", config.display(), pipeline.graph(&Selection::default())?.len());
    }
    output::print(&text).map(|()| true)
}
