//! The text of a first config.

use std::fmt::Write;

use super::{Place, Study};
use crate::config::SourceFormat;
use crate::model::thresholds;
use crate::source;
use crate::text::{printable, some_of, yaml_scalar};
use crate::types::type_name;

fn list(names: &[String]) -> String {
    format!("[{}]", names.iter().map(|name| yaml_scalar(name)).collect::<Vec<_>>().join(", "))
}

impl Study {
    fn system(&self) -> String {
        let (path, format) = match &self.place {
            Place::Files { path, format } => (path, format),
            Place::Database { driver, secret, .. } => {
                let (driver, secret) = (yaml_scalar(driver), yaml_scalar(secret));
                return format!(
                    "  database:\n    type: database\n    driver: {driver}\n    uri: {{ secret: {secret} }}\n"
                );
            }
        };
        let mut text =
            format!("  {}:\n    type: {}\n    path: {}\n", yaml_scalar(&self.name), format.name(), yaml_scalar(path));
        if let Some(dated) = source::looks_dated(&[path]) {
            _ = writeln!(text, "    # To merge one file for each date, oldest first: path: {}", yaml_scalar(&dated));
        }
        if let SourceFormat::Json { records: Some(records) } = format {
            _ = writeln!(
                text,
                "    records: {}  # A guess: the rows are this array inside the file's one object.",
                yaml_scalar(records)
            );
        }
        if let SourceFormat::Excel { sheet: Some(sheet), .. } = format {
            _ = writeln!(text, "    sheet: {}", yaml_scalar(sheet));
        }
        if let SourceFormat::Csv(rows) | SourceFormat::Excel { rows, .. } = format {
            if rows.encoding.is_some() {
                text += "    encoding: windows-1252  # A guess: the file is not UTF-8. Check the accented letters after the first load.\n";
            }
            if let Some(delimiter) = rows.delimiter {
                _ = writeln!(
                    text,
                    "    delimiter: {}  # A guess from the first lines.",
                    yaml_scalar(&delimiter.text())
                );
            }
            if let Some(names) = &rows.header {
                _ = writeln!(text, "    header: {}", list(names));
            }
            if rows.skip_last_rows > 0 {
                text +=
                    "    skip_last_rows: 1  # A guess: the last line looks like a total. Remove this if it is a row.\n";
            }
        }
        if self.extract.title_lines > 0 {
            _ = writeln!(text, "    skip_rows: {}  # The lines above the header.", self.extract.title_lines);
        }
        for setting in &self.open_settings {
            text += match *setting {
                "decimal" => {
                    "    # The file does not show whether 1,234 is about one or over a thousand. Choose one:\n    # decimal: \",\"\n    # thousands: \",\"\n"
                }
                _ => {
                    "    # The file does not show how its dates are meant. Choose one (%y is a two-digit year):\n    # date_format: \"%d/%m/%Y\"\n    # date_format: \"%m/%d/%Y\"\n"
                }
            };
        }
        text
    }

    fn table(&self) -> String {
        let name = yaml_scalar(&self.name);
        let columns: Vec<_> = self
            .extract
            .delivered
            .columns
            .iter()
            .map(|c| format!("{} ({})", c.name, type_name(&c.data_type)))
            .collect();
        let source = match &self.place {
            Place::Files { .. } => name.clone(),
            Place::Database { object, .. } => format!("database, object: {}", yaml_scalar(object)),
        };
        let mut text = format!(
            "    {name}:\n      # Columns: {}\n      source: {{ system: {source} }}\n",
            printable(&some_of(&columns))
        );
        let Some((key, others)) = self.keys.split_first() else {
            let has = |wanted: &str| crate::types::find(&self.extract.delivered.columns, wanted).is_some();
            let clashes = ["count", "from_timestamp", "to_timestamp"].into_iter().any(has);
            text += "      # No unique key was found. A timeline needs none; with a business_key, use scd2.\n      strategy: timeline\n";
            return text + if clashes { "      timeline: { system_prefix: sys_ }\n" } else { "" };
        };
        let others: Vec<_> = others.iter().map(|key| list(key)).collect();
        let also = if others.is_empty() { String::new() } else { format!(" So are {}.", printable(&some_of(&others))) };
        _ = write!(
            text,
            "      # This is unique in the file.{also} Check that it identifies a row for good.
      business_key: {}
      strategy: scd2  # Keeps every version of a row. scd1 keeps only the latest.
      merge:
        snapshot: true  # Each extract is complete, so a key that it lacks is deleted.
        snapshot_max_missing_ratio: 0.1  # An extract that lacks more of the keys is refused.
",
            list(key)
        );
        if self.extract.rows.rows() >= thresholds().vector_rows {
            text += "      # This writes only the rows that change. Polars, DuckDB and Spark read such a table. Python's deltalake
      # does so with QueryBuilder, and refuses it in its default read.
      deletion_vectors: true
";
        }
        text
    }
}

pub fn config_text(studies: &[Study], warehouse: &str) -> String {
    let warehouse = yaml_scalar(warehouse);
    // The tables of a database share one system.
    let mut systems: Vec<_> = studies.iter().map(Study::system).collect();
    systems.dedup();
    let systems = systems.concat();
    let tables: Vec<_> = studies.iter().map(Study::table).collect();
    format!(
        "# `pipetree plan` shows the SQL for this config, and `pipetree apply` runs it. Paths start at this file's folder.

defaults:
  warehouse: {warehouse}  # The folder or s3:// URL for the Delta tables.
  follow_dates: true  # A `logic` table over dated extracts runs once for each date, and so gets their history.

systems:
{systems}
bronze:
  tables:
{}",
        tables.join("\n")
    )
}
