//! Studies the tables of a database.

use super::reading::{read_columns, read_once, without_config};
use super::{Place, Study, Survey, keys, seen_from, table_name};
use crate::Result;
use crate::config::{self, Database, SourceObject};
use crate::source::DatabaseSource;
use crate::text::{words_of, yaml_scalar};
use crate::types::{Column, TEXT};

/// The words in the name of a column that says when its row was last written.
const CHANGE_WORDS: [&str; 9] =
    ["updated", "update", "modified", "modification", "changed", "change", "edited", "lastmodified", "mtime"];

impl Survey<'_> {
    /// An object may be `SCHEMA.*`.
    pub(super) async fn study_tables(&self, driver: &str, secret: &str, objects: &[String]) -> Result<Vec<Study>> {
        let (system, database, entry) = match self.existing.and_then(|config| config.database(secret)) {
            Some((system, database)) => (system, database, String::new()),
            None => {
                let is_path = driver.contains(['/', '\\', '.']);
                let driver = if is_path { seen_from(self.home, driver) } else { driver.to_owned() };
                let system = self.free_name("database", &[]);
                let entry = format!(
                    "  {system}:\n    type: database\n    driver: {}\n    uri: {{ secret: {} }}\n",
                    yaml_scalar(&driver),
                    yaml_scalar(secret)
                );
                (system, Database { driver, uri: config::secret(secret)?, ..Database::default() }, entry)
            }
        };
        let source_of =
            |object: &str| DatabaseSource::new(&system, &database, &SourceObject::Named(object.into()), self.home);

        let mut studies = Vec::new();
        for pattern in objects {
            for object in source_of(pattern).objects().await? {
                if self.existing.is_some_and(|config| config.reads_object(&system, &object)) {
                    continue;
                }
                let source = source_of(&object);
                let place = Place::Database { system: system.clone(), entry: entry.clone(), object };
                studies.push(self.study_table(&source, place).await.map_err(without_config)?);
            }
        }
        Ok(studies)
    }

    async fn study_table(&self, source: &DatabaseSource, place: Place) -> Result<Study> {
        let name = table_name(&source.object().rsplit('.').next().unwrap_or_default().replace('/', " "));

        // The rows of today may be unique in fewer columns than the database promises, so then they are not read.
        let facts = source.facts().await?;
        if !facts.primary_key.is_empty() {
            let reading = read_columns(source, self.resources).await?;
            return Ok(Study { rows: facts.rows, ..self.study(name, place, reading, vec![facts.primary_key]).await? });
        }
        let reading = read_once(source, self.resources).await?;
        let keys = keys::unique_keys(&reading.extract, &[], self.resources).await?;
        let mut study = self.study(name, place, reading, keys).await?;
        study.ask_for_doubtful_key(self.resources).await?;
        Ok(study)
    }
}

/// The column that may be a cursor. Only its owner knows whether every write sets it.
pub fn likely_cursor(columns: &[Column]) -> Option<&Column> {
    columns.iter().find(|column| {
        let words = words_of(&column.name);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.to_lowercase().as_str()));
        // SQLite has its times as text or as numbers.
        let may_be_time = column.data_type == TEXT || column.data_type.is_integer();
        has(&CHANGE_WORDS)
            && (column.data_type.is_temporal() || (may_be_time && has(&["at", "on", "time", "date", "ts"])))
    })
}
