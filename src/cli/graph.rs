//! `pipetree graph`

use std::fmt::Write;

use super::output;
use crate::{Pipeline, Result, Selection};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Mermaid,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// How to print the graph
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: &Arguments, pipeline: &Pipeline) -> Result<bool> {
    let tables = pipeline.config.select(&arguments.selection)?;
    let mut text = String::from(if matches!(arguments.format, Format::Mermaid) { "flowchart LR\n" } else { "" });
    for (at, table) in tables.iter().enumerate() {
        let (name, strategy) = (&table.name, table.rules.strategy.name());
        match arguments.format {
            Format::Text => {
                let parents: Vec<_> = table.parents.iter().map(ToString::to_string).collect();
                _ = writeln!(
                    text,
                    "{name} ({strategy}){}{}",
                    if parents.is_empty() { "" } else { " <- " },
                    parents.join(", ")
                );
            }
            // A table's name has only letters, digits, spaces, _ and -, so it is safe inside the quotes.
            Format::Mermaid => {
                _ = writeln!(text, "    t{at}[\"{name} ({strategy})\"]");
                for parent in
                    table.parents.iter().filter_map(|parent| tables.iter().position(|other| other.name == *parent))
                {
                    _ = writeln!(text, "    t{parent} --> t{at}");
                }
            }
        }
    }
    output::print(&text).map(|()| true)
}
