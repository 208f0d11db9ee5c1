//! `pipetree new`

use std::path::Path;

use super::output;
use crate::text::{printable, shell_word};
use crate::{NewOptions, Pipeline, Result};

#[derive(clap::Args)]
pub struct NewArguments {
    /// Extracts: CSV, Excel, Parquet or JSON files, folders or zip archives of them, or Delta tables. With --driver, a database's tables, or 'SCHEMA.*' for all
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// Add them to the config that exists
    #[arg(long)]
    add: bool,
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
    let mut text = format!("{} {}:\n", if arguments.add { "Added to" } else { "Wrote" }, config.display());
    let warehouse = warehouse.map(str::to_owned);
    let database = arguments.driver.zip(arguments.secret);
    let options = NewOptions { warehouse, header: arguments.header, database, add: arguments.add };
    let mut questions = Vec::new();
    let tables = Pipeline::create(config, &arguments.files, &options).await?;
    if tables.is_empty() {
        return output::print(&format!("{} reads all of these already.\n", config.display())).map(|()| true);
    }
    for table in tables {
        let strategy = if table.open_settings.contains(&"business_key") {
            "its key is left open".to_owned()
        } else if table.key.is_empty() {
            "no unique key was found, so it is a timeline".to_owned()
        } else {
            format!("scd2 with the key {}", printable(&table.key.join(", ")))
        };
        text += &format!("  {}: {} row(s), {} column(s); {strategy}\n", table.table, table.rows, table.columns.len());
        if table.has_total {
            text += "    The file ends with a total or a trailer, which `skip_last_rows` leaves out.\n";
        }
        for (setting, question) in table.open_settings.iter().zip(&table.questions) {
            questions.push(format!("{}: `{setting}` is left open: {}", table.table, question.replace('\n', "\n  ")));
        }
    }
    if !questions.is_empty() {
        output::print(&format!("{text}It does not run until you have replaced each {} in it.\n", Pipeline::LEFT_OPEN))?;
        for question in &questions {
            output::fail(question);
        }
        return Ok(false);
    }
    let flag = match config == Path::new(Pipeline::DEFAULT_CONFIG) {
        true => String::new(),
        false => format!(" --config {}", shell_word(&config.to_string_lossy())),
    };
    text += &format!("Read it, see the SQL with `pipetree plan{flag}`, and load with `pipetree apply{flag}`.\n");
    output::print(&text).map(|()| true)
}
