//! `pipetree new`

use std::io::Write;
use std::path::Path;

use super::output;
use crate::text::shell_word;
use crate::{Error, Result, scaffold};

#[derive(clap::Args)]
pub struct Arguments {
    /// Extracts: CSV, Parquet or JSON files, folders of them, or Delta tables
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
}

pub async fn run(arguments: Arguments, config: &Path, warehouse: Option<&str>) -> Result<bool> {
    let exists = || {
        Error::config(format!("{} exists already", config.display()))
            .with_help("name another file with --config; `new` never overwrites one")
    };
    if config.exists() {
        return Err(exists());
    }
    let home = config.parent().unwrap_or(Path::new(""));
    let tables = scaffold::study(&arguments.files, home).await?;
    let folder = config.parent().map_or(Ok(()), std::fs::create_dir_all);
    let written = folder.and_then(|()| {
        std::fs::File::create_new(config)?.write_all(scaffold::config_text(&tables, warehouse, home).as_bytes())
    });
    written.map_err(|cause| {
        if cause.kind() == std::io::ErrorKind::AlreadyExists {
            exists()
        } else {
            Error::io(format!("write {}", config.display()), &cause)
        }
    })?;

    let mut text = format!("Wrote {}:\n", config.display());
    for table in &tables {
        text += &format!("  bronze.{}: {}\n", table.name, crate::text::printable(&table.summary()));
        table.open_settings.iter().for_each(|setting| {
            output::warn(&format!(
                "bronze.{}: the file does not settle `{setting}`; choose it in the config",
                table.name
            ))
        });
    }
    let flag = if config == Path::new(crate::pipeline::DEFAULT_CONFIG) {
        String::new()
    } else {
        format!(" --config {}", shell_word(&config.to_string_lossy()))
    };
    output::print(&format!(
        "{text}Read it, see the SQL with `pipetree plan{flag}`, and load with `pipetree apply{flag}`.\n"
    ))
    .map(|()| true)
}
