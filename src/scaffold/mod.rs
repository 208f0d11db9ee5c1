//! Studies extracts and writes a first config for them.

mod copies;
mod keys;
mod text;

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};

use crate::compile::{Basis, LoadFlags};
use crate::config::{self, Database, Rules, SourceFormat, SourceObject, Strategy};
use crate::engine::Resources;
use crate::source::{DatabaseSource, Delivery, Expect, Extract, FileDelivery, Reader};
use crate::text::{has_name, some_of};
use crate::types::parse::{date, number::NumberStyle};
use crate::types::{self, Column, Strictness, TEXT};
use crate::{Error, Result};
use copies::{DatedPartitions, grouped};
use keys::Key;

/// What [`Pipeline::create`](crate::Pipeline::create) needs besides the extracts' names.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct NewOptions {
    /// The folder or `s3://` URL for the tables.
    pub warehouse: Option<String>,
    /// The columns of CSV files or sheets that have no header line.
    pub header: Vec<String>,
    /// An ADBC driver, and the name of the secret that has a database's URI. The extracts are then tables of that.
    pub database: Option<(String, String)>,
}

/// A table that [`Pipeline::create`](crate::Pipeline::create) has put into a new config.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NewTable {
    /// `schema.table`.
    pub table: String,
    /// How many rows the file that was studied has.
    pub rows: usize,
    /// The names of its columns.
    pub columns: Vec<String>,
    /// The columns that are unique together, which make it an scd2 table. Without any it is a timeline.
    pub key: Vec<String>,
    /// The settings that the file does not settle. They must be chosen in the config before the first load.
    pub open_settings: Vec<&'static str>,
    /// Whether the file's last line looks like a total, and the config leaves it out.
    pub has_total: bool,
}

/// Where a table's extracts are.
enum Place {
    Files { path: String, format: SourceFormat },
    Database { driver: String, secret: String, object: String },
}

struct Study {
    name: String,
    place: Place,
    extract: Extract,
    /// The sets of columns that are unique, best first.
    keys: Vec<Key>,
    /// Settings that the user must choose.
    open_settings: Vec<&'static str>,
}

/// Writes a config for these extracts, unless there is one.
pub async fn create(config: &Path, extracts: &[String], options: &NewOptions) -> Result<Vec<NewTable>> {
    let exists = || {
        Error::config(format!("{} exists already", config.display()))
            .with_help("name another file with --config; `new` never overwrites one")
    };
    if config.exists() {
        return Err(exists());
    }
    let (home, resources) = (config.parent().unwrap_or(Path::new("")), Resources::standard()?);
    let mut studies = Vec::new();
    if let Some((driver, secret)) = &options.database {
        for object in extracts {
            studies.push(study_table(driver, secret, object, home, &resources).await?);
        }
    } else {
        for (pattern, copies) in grouped(extracts).await? {
            studies.extend(study_group(&pattern, &copies, options, home, &resources).await?);
        }
    }
    for at in 0..studies.len() {
        let stem = studies[at].name.clone();
        let mut names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        studies[at].name = names.find(|name| studies[..at].iter().all(|other| other.name != *name)).unwrap_or_default();
    }

    let warehouse = options.warehouse.as_ref().map_or_else(|| "warehouse".into(), |given| seen_from(home, given));
    let write = || {
        std::fs::create_dir_all(home)?;
        let text = text::config_text(&studies, &warehouse);
        std::io::Write::write_all(&mut std::fs::File::create_new(config)?, text.as_bytes())
    };
    write().map_err(|cause| match cause.kind() {
        std::io::ErrorKind::AlreadyExists => exists(),
        _ => Error::io(format!("write {}", config.display()), &cause),
    })?;
    Ok(studies.into_iter().map(Study::into_table).collect())
}

/// Partitions by date are copies of one table, unless its rows have a key without that date.
async fn study_group(
    pattern: &str,
    copies: &[String],
    options: &NewOptions,
    home: &Path,
    resources: &Arc<Resources>,
) -> Result<Vec<Study>> {
    let whole = study_files(pattern, copies, options, home, resources).await;
    let Some(days) = DatedPartitions::below(copies).await? else { return whole };
    let needs_no_date = |study: &Study| study.keys.first().is_some_and(|key| !has_name(key, &days.column));
    if whole.as_ref().is_ok_and(|studies| studies.iter().all(needs_no_date)) {
        return whole;
    }
    study_files(&days.pattern, &days.folders, options, home, resources).await
}

/// A workbook gives a table for each sheet. `home` is the folder of the config.
async fn study_files(
    pattern: &str,
    copies: &[String],
    options: &NewOptions,
    home: &Path,
    resources: &Arc<Resources>,
) -> Result<Vec<Study>> {
    let Some((newest, older)) = copies.split_last() else { return Ok(Vec::new()) };
    let (mut delivery, mut studies) = (FileDelivery::at(newest).await?, Vec::new());
    if let SourceFormat::Csv(rows) | SourceFormat::Excel { rows, .. } = &mut delivery.format {
        rows.header = Some(options.header.clone()).filter(|names| !names.is_empty());
    }
    let formats = delivery.proposals(resources).await?;
    for format in if formats.is_empty() { vec![delivery.format.clone()] } else { formats } {
        delivery.format = format;
        let (extract, open_settings) = read(&mut delivery, resources).await?;
        refuse_data_as_header(&extract, &delivery)?;
        let name = match &delivery.format {
            SourceFormat::Excel { sheet: Some(sheet), .. } => table_name(&sheet.replace(['.', '/'], " ")),
            _ => table_name(pattern),
        };
        let keys = keys_of_all_copies(&extract, older, &delivery.format, resources).await?;
        let path = seen_from(home, if older.is_empty() { newest } else { pattern });
        studies.push(Study {
            name,
            place: Place::Files { path, format: delivery.format.clone() },
            extract,
            keys,
            open_settings,
        });
    }
    Ok(studies)
}

async fn study_table(
    driver: &str,
    secret: &str,
    object: &str,
    home: &Path,
    resources: &Arc<Resources>,
) -> Result<Study> {
    let driver = if driver.contains(['/', '\\', '.']) { seen_from(home, driver) } else { driver.to_owned() };
    let database = Database { driver: driver.clone(), uri: config::secret(secret)? };
    let source = DatabaseSource::new("database", &database, &SourceObject::Named(object.to_owned()), home);
    let extract = source.read(&reader(resources)?).await.map_err(without_config)?;
    // The rows of today may be unique in fewer columns than the database promises.
    let declared = source.primary_key().await?;
    let keys = if declared.is_empty() { keys::unique_keys(&extract, &[], resources).await? } else { vec![declared] };
    Ok(Study {
        name: table_name(&object.rsplit('.').next().unwrap_or_default().replace('/', " ")),
        place: Place::Database { driver, secret: secret.to_owned(), object: object.to_owned() },
        keys,
        extract,
        open_settings: Vec::new(),
    })
}

/// The keys of the newest copy that are unique in each older one too. The older ones are read one at a time.
async fn keys_of_all_copies(
    newest: &Extract,
    older: &[String],
    format: &SourceFormat,
    resources: &Arc<Resources>,
) -> Result<Vec<Key>> {
    let mut ruled_out = Vec::new();
    loop {
        let keys = keys::unique_keys(newest, &ruled_out, resources).await?;
        for copy in older.iter().filter(|_| !keys.is_empty()) {
            let mut delivery = FileDelivery::at(copy).await?;
            delivery.format = format.clone();
            let (extract, _) = read(&mut delivery, resources).await?;
            for key in &keys {
                if !ruled_out.contains(key) && !keys::is_unique(key, &extract, resources).await? {
                    ruled_out.push(key.clone());
                }
            }
        }
        // Without its best key, a composite one may be the next best.
        if keys.first().is_none_or(|best| !ruled_out.contains(best)) {
            return Ok(keys.into_iter().filter(|key| !ruled_out.contains(key)).collect());
        }
    }
}

/// The first line is data if each name is a value of its column's type. Years are the usual names that are numbers.
fn refuse_data_as_header(extract: &Extract, delivery: &FileDelivery) -> Result<()> {
    let (SourceFormat::Csv(rows) | SourceFormat::Excel { rows, .. }) = &delivery.format else { return Ok(()) };
    let columns = &extract.delivered.columns;
    let typed: Vec<_> =
        columns.iter().filter(|column| column.data_type != TEXT && !column.name.starts_with("column_")).collect();
    let is_value = |column: &&Column| {
        let name: ArrayRef = Arc::new(StringViewArray::from(vec![column.name.as_str()]));
        let marks = if column.data_type.is_temporal() { "-./: " } else { ".," };
        let is_spelled_like_one =
            column.name.trim_start_matches('-').chars().all(|c| c.is_ascii_digit() || marks.contains(c));
        is_spelled_like_one || types::convert(&name, &column.data_type, Strictness::Exact).is_ok()
    };
    let are_years = typed.len() > 1
        && typed.iter().all(|column| column.name.parse().is_ok_and(|year: u16| (1900..2100).contains(&year)));
    if rows.header.is_some() || typed.is_empty() || are_years || !typed.iter().all(is_value) {
        return Ok(());
    }
    let (shown, names) = (&delivery.label().shown, some_of(&types::names(columns)));
    Err(Error::source(format!("{shown}: the first line looks like data, and not like a header: {names}"))
        .with_help("name the columns with `--header id,name`, which sets `header` in the config"))
}

impl Study {
    fn into_table(self) -> NewTable {
        let has_total = match &self.place {
            Place::Files { format: SourceFormat::Csv(rows) | SourceFormat::Excel { rows, .. }, .. } => {
                rows.skip_last_rows > 0
            }
            _ => false,
        };
        NewTable {
            table: format!("bronze.{}", self.name),
            rows: self.extract.rows.rows(),
            columns: types::names(&self.extract.delivered.columns),
            key: self.keys.into_iter().next().unwrap_or_default(),
            open_settings: self.open_settings,
            has_total,
        }
    }
}

/// A reader for a table that does not exist yet.
fn reader(resources: &Arc<Resources>) -> Result<Reader> {
    let rules = Rules::of(Strategy::Replace);
    let mut expect = Expect::new(&rules, Basis::new(&rules, None, LoadFlags::default())?.expectation()?);
    expect.guesses_titles = true;
    Ok(Reader::new(expect, resources))
}

fn table_name(path: &str) -> String {
    let last = path
        .trim_end_matches('/')
        .rsplit('/')
        .filter(|part| !part.ends_with("={date}"))
        .map(|part| part.split('.').next().unwrap_or_default().replace("{date}", ""));
    let words = |part: String| {
        part.to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_")
    };
    last.map(words)
        .find(|name| !name.is_empty())
        .map_or_else(|| "extract".into(), |name| name.chars().take(48).collect())
}

fn seen_from(home: &Path, path: &str) -> String {
    if path.contains("://") || home.as_os_str().is_empty() || Path::new(path).is_absolute() {
        return path.to_owned();
    }
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let file = absolute(Path::new(path));
    file.strip_prefix(absolute(home)).unwrap_or(&file).to_string_lossy().into_owned()
}

/// The advice of a reader is about a config, and there is none yet.
fn without_config(error: Error) -> Error {
    error.with_detail(
        "no config was written; to use a setting, run `new` on a part that can be read, and edit its config",
    )
}

/// A setting that only the user can choose is assumed here, so that the keys can still be found.
async fn read(delivery: &mut FileDelivery, resources: &Arc<Resources>) -> Result<(Extract, Vec<&'static str>)> {
    let mut open = Vec::new();
    loop {
        let error = match delivery.read(&reader(resources)?).await {
            Ok(extract) => return Ok((extract, open)),
            Err(error) => error,
        };
        let (SourceFormat::Csv(options), Some(setting)) = (&mut delivery.format, error.setting()) else {
            return Err(without_config(error));
        };
        match setting {
            "encoding" if options.encoding.is_none() => options.encoding = Some(encoding_rs::WINDOWS_1252),
            _ if open.contains(&setting) || setting == "encoding" => return Err(error),
            "decimal" => options.numbers = Some(NumberStyle { decimal: ',', thousands: Some('.') }),
            _ => {
                options.date_formats = ["%d/%m/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y"]
                    .into_iter()
                    .filter_map(date::DateFormat::new)
                    .collect()
            }
        }
        open.extend((setting != "encoding").then_some(setting));
    }
}
