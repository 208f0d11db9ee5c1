//! `pipetree validate`

use std::path::{Path, PathBuf};

use super::output;
use crate::text::{printable, some_of};
use crate::{Pipeline, Result, Selection, Validated};

#[derive(clap::Args)]
pub struct ValidateArguments {
    /// List each tag with its tables
    #[arg(long)]
    list_tags: bool,
    /// The folder in which `plan --out` has saved the sources' columns [default: plans, beside the config]
    #[arg(long, value_name = "DIR", value_parser = super::arguments::local_path)]
    plans: Option<PathBuf>,
}

pub async fn run(arguments: &ValidateArguments, config: &Path, pipeline: &Pipeline) -> Result<bool> {
    pipeline.validate()?;
    let mut text = String::new();
    if arguments.list_tags {
        for (tag, tables) in pipeline.tags() {
            text += &format!("{}: {}\n", printable(&tag), tables.join(", "));
        }
    } else {
        let Validated { planned, unplanned } = pipeline.validate_queries(arguments.plans.as_deref()).await?;
        text = format!("{} is valid: {} table(s).\n", config.display(), pipeline.graph(&Selection::default())?.len());
        if planned > 0 {
            text += &format!("{planned} of them have been planned with the saved columns.\n");
        }
        if !unplanned.is_empty() {
            let tables = printable(&some_of(&unplanned)).into_owned();
            output::remark(&format!(
                "The queries of {tables} are not planned until `pipetree plan --out plans` saves their sources' columns."
            ));
        }
    }
    output::print(&text).map(|()| true)
}
