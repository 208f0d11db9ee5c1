//! `pipetree graph`

use std::fmt::Write;

use serde_json::json;

use super::output;
use crate::text::printable;
use crate::{ColumnFlow, Error, Pipeline, Result, Selection, TableInfo};

#[derive(Clone, Copy, clap::ValueEnum)]
enum GraphFormat {
    Text,
    Mermaid,
    Json,
}

#[derive(clap::Args)]
pub struct GraphArguments {
    /// How to print the graph
    #[arg(long, value_enum, default_value = "text")]
    format: GraphFormat,
    /// Show where this column comes from and where it goes, in place of the tables
    #[arg(long, value_name = "TABLE.COLUMN", conflicts_with = "Selection")]
    column: Option<String>,
    #[command(flatten)]
    selection: Selection,
}

pub async fn run(arguments: &GraphArguments, pipeline: &Pipeline) -> Result<bool> {
    let text = match &arguments.column {
        Some(column) => of_column(&pipeline.column_graph(column).await?, arguments.format)?,
        None => {
            let tables = pipeline.graph(&arguments.selection)?;
            match arguments.format {
                GraphFormat::Text => as_text(&tables),
                GraphFormat::Mermaid => as_mermaid(&tables),
                GraphFormat::Json => format!("{:#}\n", json!(tables)),
            }
        }
    };
    output::print(&text).map(|()| true)
}

fn of_column(flows: &[ColumnFlow], format: GraphFormat) -> Result<String> {
    let line = |flow: &ColumnFlow| {
        let ColumnFlow { from_table, from_column, to_table, .. } = flow;
        let to =
            flow.to_column.as_ref().map_or_else(|| format!("the rows of {to_table}"), |to| format!("{to_table}.{to}"));
        format!("{}\n", printable(&format!("{from_table}.{from_column} -> {to} ({})", flow.how.name())))
    };
    match format {
        GraphFormat::Text if flows.is_empty() => {
            Ok("No query makes this column of another, and none reads it.\n".into())
        }
        GraphFormat::Text => Ok(flows.iter().map(line).collect()),
        GraphFormat::Json => Ok(format!("{:#}\n", json!(flows))),
        GraphFormat::Mermaid => {
            Err(Error::config("Mermaid is for the graph of tables")
                .with_help("use --format text or json with --column"))
        }
    }
}

fn as_text(tables: &[TableInfo]) -> String {
    let mut text = String::new();
    for TableInfo { table, strategy, parents, .. } in tables {
        let arrow = if parents.is_empty() { "" } else { " <- " };
        _ = writeln!(text, "{table} ({strategy}){arrow}{}", parents.join(", "));
    }
    text
}

/// The graph as a Mermaid flowchart.
pub fn as_mermaid(tables: &[TableInfo]) -> String {
    let mut text = String::from("flowchart LR\n");
    for (at, TableInfo { table, strategy, parents, .. }) in tables.iter().enumerate() {
        // A table's name has only letters, digits, spaces, _ and -, so it is safe inside the quotes.
        _ = writeln!(text, "    t{at}[\"{table} ({strategy})\"]");
        for parent in parents.iter().filter_map(|parent| tables.iter().position(|other| other.table == *parent)) {
            _ = writeln!(text, "    t{parent} --> t{at}");
        }
    }
    text
}
