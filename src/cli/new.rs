//! `pipetree new`

use std::path::Path;

use super::output;
use crate::text::{printable, shell_word};
use crate::{NewOptions, Pipeline, Result};

#[derive(clap::Args)]
pub struct NewArguments {
    /// Extracts: CSV, Excel, Parquet or JSON files, folders or zip archives of them, or Delta tables. With --driver, a database's tables
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// The columns of files that have no header line
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "driver")]
    header: Vec<String>,
    /// The database's ADBC driver, such as postgresql
    #[arg(long, value_name = "NAME", requires = "secret")]
    driver: Option<String>,
    /// The secret that has the database's URI, such as crm-uri for the variable CRM_URI
    #[arg(long, value_name = "NAME", requires = "driver")]
    secret: Option<String>,
}

pub async fn run(arguments: NewArguments, config: &Path, warehouse: Option<&str>) -> Result<bool> {
    let mut text = format!("Wrote {}:\n", config.display());
    let (warehouse, database) = (warehouse.map(str::to_owned), arguments.driver.zip(arguments.secret));
    let options = NewOptions { warehouse, header: arguments.header, database };
    for table in Pipeline::create(config, &arguments.files, &options).await? {
        let strategy = match table.key.is_empty() {
            true => "no unique key was found, so it is a timeline".to_owned(),
            false => format!("scd2 with the key {}", printable(&table.key.join(", "))),
        };
        text += &format!("  {}: {} row(s), {} column(s); {strategy}\n", table.table, table.rows, table.columns.len());
        if table.has_total {
            output::warn(&format!(
                "{}: the last line looks like a total, so `skip_last_rows` leaves it out; check that",
                table.table
            ));
        }
        for setting in table.open_settings {
            output::warn(&format!("{}: the file does not settle `{setting}`; choose it in the config", table.table));
        }
    }
    let flag = match config == Path::new(Pipeline::DEFAULT_CONFIG) {
        true => String::new(),
        false => format!(" --config {}", shell_word(&config.to_string_lossy())),
    };
    text += &format!("Read it, see the SQL with `pipetree plan{flag}`, and load with `pipetree apply{flag}`.\n");
    output::print(&text).map(|()| true)
}
