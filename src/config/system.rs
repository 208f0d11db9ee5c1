//! A system: where extracts are and how they are written.

use std::time::Duration;

use arrow::array::timezone::Tz;
use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::ChangeFormat;
use super::checks::Age;
use super::formats::{
    CsvOptions, DateSpelling, DecimalMark, Delimiter, EncodingLabel, Escape, Quote, SourceFormat, ThousandsMark,
    TimeSpelling, TrailerPattern, epoch,
};
use super::node::Node;
use super::setting::{ByName, ColumnNames, OrSecret, Setting, Texts, Word, parsed_text, section, words};
use crate::Result;
use crate::types::parse::EpochUnit;

section! {
    SystemKeys {
        /// The format of the extracts.
        r#type: OrSecret<SystemType> = "csv",
        /// A file, a folder, a glob, or a URL on S3 or Azure. May hold {object} and {date}. All types but database and frame need it.
        path: OrSecret<PathPattern>,
        /// Globs of files to pass over, such as "* (1).csv".
        ignore_files: Globs,
        /// The rows are change events in this format, which sets their time, their order and their deletes.
        changes: ChangeFormat,
        /// The region of the bucket in path, in place of AWS_REGION.
        region: OrSecret<Region>,
        /// The URL of the store that has the bucket or container in path, in place of AWS_ENDPOINT_URL or AZURE_STORAGE_ENDPOINT.
        endpoint: OrSecret<Endpoint>,
        /// csv: the text between fields.
        delimiter: OrSecret<Delimiter>,
        /// csv: the character around fields; empty for none.
        quote: OrSecret<Quote>,
        /// csv: the character that starts an escape, such as a backslash.
        escape: OrSecret<Escape>,
        /// csv: the encoding, such as windows-1252.
        encoding: OrSecret<EncodingLabel>,
        /// csv, excel: the columns of a file that has no header line.
        header: ColumnNames,
        /// csv, excel: the number of lines above the header.
        skip_rows: OrSecret<usize>,
        /// csv, excel: the number of trailer or total lines at the end of each file. With 0, the last line is a row.
        skip_last_rows: OrSecret<usize>,
        /// csv, excel: a regular expression for the trailer, such as "^TRL". A file without such a line is cut off.
        trailer: OrSecret<TrailerPattern>,
        /// csv, excel: the words that mean NULL, in all columns.
        null_values: OrSecret<Texts>,
        /// csv: with false, a quoted field is never NULL.
        quoted_nulls: OrSecret<bool>,
        /// csv: the decimal mark.
        decimal: OrSecret<DecimalMark>,
        /// csv: the mark between groups of digits.
        thousands: OrSecret<ThousandsMark>,
        /// csv, excel: how dates are written, such as %d/%m/%Y.
        date_format: OrSecret<DateSpelling>,
        /// csv, excel: how times are written, such as %d/%m/%Y %H:%M. Any type: epoch_seconds, epoch_millis or epoch_micros.
        timestamp_format: OrSecret<TimeSpelling>,
        /// The zone of valid_from times that have none, such as Europe/Rome; UTC by default.
        time_zone: TimeZone,
        /// csv: fill rows that end early with NULL.
        allow_short_rows: OrSecret<bool>,
        /// excel: the sheet's name, or a glob for several. May hold {object}.
        sheet: String,
        /// json: the path to the array of rows inside an envelope, such as data.items.
        records: String,
        /// database: an ADBC driver's name, such as postgresql, or the path of its library.
        driver: OrSecret<String>,
        /// database: where it is, in the driver's spelling. Write it as { secret: NAME }.
        uri: OrSecret<String>,
        /// database: PostgreSQL's settings, SQLite's pragmas or another driver's options, in place of pipetree's own.
        options: ByName<OrSecret<String>>,
        /// database: the function that starts the driver, if its name is not the usual one.
        entrypoint: OrSecret<String>,
        /// database: how long reading or publishing one table may take, such as 30min.
        timeout: OrSecret<Age>,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum SystemType {
    Csv,
    Parquet,
    Json,
    Delta,
    Excel,
    Database,
    Frame,
}

impl Word for SystemType {}

impl SystemType {
    fn takes(self, key: &str) -> bool {
        match key {
            "type" | "time_zone" | "changes" => true,
            "path" | "ignore_files" | "region" | "endpoint" => !matches!(self, Self::Database | Self::Frame),
            "driver" | "uri" | "options" | "entrypoint" | "timeout" => self == Self::Database,
            "sheet" => self == Self::Excel,
            "records" => self == Self::Json,
            "header" | "skip_rows" | "skip_last_rows" | "trailer" | "null_values" | "date_format"
            | "timestamp_format" => matches!(self, Self::Csv | Self::Excel),
            _ => self == Self::Csv,
        }
    }
}

parsed_text!(PathPattern(String), "a path, in quotes if it has { } or *", |text| {
    (!text.is_empty()).then(|| text.to_owned())
});
parsed_text!(Region(String), "a region such as eu-central-1", |text| {
    let is_name = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_name.then(|| text.to_owned())
});
parsed_text!(Endpoint(String), "a URL such as https://s3.example.com:9000", |text| {
    is_endpoint(text).then(|| text.to_owned())
});

parsed_text!(TimeZone(String), "a time zone such as Europe/Rome or America/New_York", |text| {
    // Arrow also takes offsets such as +01:00, which other engines read with the opposite sign or not at all.
    let is_name = text.starts_with(|first: char| first.is_ascii_alphabetic()) && text.parse::<Tz>().is_ok();
    is_name.then(|| text.to_owned())
});

/// A list of globs, in which `*` also matches a slash.
pub struct Globs(GlobSet);

impl Setting for Globs {
    fn read(node: &Node<'_>) -> Option<Self> {
        let texts = Texts::read(node)?.0;
        let globs = texts.iter().map(|text| GlobBuilder::new(text).backslash_escape(false).build());
        match globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new) {
            Ok(set) => Some(Self(set)),
            Err(_) => node.expected(r#"globs such as ["*.bak"], with each [ and { closed"#),
        }
    }

    fn schema() -> serde_json::Value {
        Texts::schema()
    }
}

#[derive(Debug)]
pub struct System {
    pub name: String,
    /// A secret that is not set fails only the commands that read this system.
    settings: Result<Settings>,
    /// Whether the path has `{date}`. `None` if the path is such a secret.
    is_dated: Option<bool>,
    pub(super) is_database: bool,
    pub(crate) is_frame: bool,
    /// `None` for UTC.
    pub(crate) time_zone: Option<String>,
    pub(super) epoch: Option<EpochUnit>,
    pub(super) changes: Option<ChangeFormat>,
    /// Its path as the config spells it, which is known even if a secret is not set.
    shown_path: Option<String>,
}

/// Where a system's extracts are.
#[derive(Debug)]
pub enum Settings {
    Files(SourceFormat, SystemPath),
    Database(Database),
    /// Nowhere: a program gives the rows to each run.
    Frame,
}

#[derive(Clone, Default, derive_more::Debug)]
#[debug("a database")]
pub struct Database {
    pub driver: String,
    /// It may hold a password, so it is never printed or stored.
    pub uri: String,
    /// Each with its name. They may be secrets too.
    pub options: Vec<(String, String)>,
    pub entrypoint: Option<String>,
    pub timeout: Option<Duration>,
}

/// The parts of `schema.table`. One that has a dot itself stands in double quotes.
pub fn name_parts(mut object: &str) -> Vec<String> {
    let mut parts = Vec::new();
    loop {
        let quoted =
            object.strip_prefix('"').and_then(|rest| rest.split_once("\".").or(rest.strip_suffix('"').zip(Some(""))));
        let (part, rest) = quoted.or_else(|| object.split_once('.')).unwrap_or((object, ""));
        parts.push(if quoted.is_some() { part.replace("\"\"", "\"") } else { part.to_owned() });
        if rest.is_empty() {
            return parts;
        }
        object = rest;
    }
}

/// A system's `path`.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("{}", secret.as_ref().unwrap_or(pattern))]
pub struct SystemPath {
    pub pattern: String,
    /// The name of the secret that it came from. Such a path is never printed or stored.
    pub secret: Option<String>,
    pub bucket: BucketSettings,
    /// `ignore_files`.
    pub ignored: GlobSet,
}

/// Where a system's bucket is, if the environment's variables are for another one.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BucketSettings {
    pub region: Option<String>,
    pub endpoint: Option<String>,
    /// One of the two came from a secret.
    is_secret: bool,
}

/// Whether the text is an http:// or https:// URL without credentials.
pub fn is_endpoint(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() && !b"@\"<>\\^`{|}?#".contains(&byte));
    is_plain && (text.starts_with("http://") || text.starts_with("https://")) && url::Url::parse(text).is_ok()
}

impl SystemPath {
    /// The path as the config spells it, or the name of its secret.
    pub fn shown(&self, object: &str) -> String {
        self.secret.as_ref().map_or_else(|| self.pattern.replace("{object}", object), |name| format!("<secret {name}>"))
    }

    pub fn is_dated(&self) -> bool {
        self.pattern.contains("{date}")
    }

    /// Whether a store's own message about it could give a secret away.
    pub fn has_secret(&self) -> bool {
        self.secret.is_some() || self.bucket.is_secret
    }
}

impl System {
    pub fn settings(&self) -> Result<&Settings> {
        self.settings.as_ref().map_err(Clone::clone)
    }

    /// Whether it delivers the same rows in the same order each time.
    pub(super) fn has_row_order(&self) -> bool {
        !self.is_database && !matches!(self.settings, Ok(Settings::Files(SourceFormat::Delta, _)))
    }

    pub(super) fn is_dated(&self) -> Result<bool> {
        match self.is_dated {
            Some(is_dated) => Ok(is_dated),
            None => Ok(matches!(self.settings()?, Settings::Files(_, place) if place.is_dated())),
        }
    }

    /// `None` if it has errors.
    pub(super) fn of(name: &str, keys: &SystemKeys) -> Option<Self> {
        check_keys_fit(keys);
        let is_database = keys.r#type.get() == Some(&SystemType::Database);
        let is_frame = keys.r#type.get() == Some(&SystemType::Frame);
        let is_dated = keys.path.get().map(|path| path.0.contains("{date}"));
        let is_dated = is_dated.or((is_database || is_frame).then_some(false));
        let settings = settings(keys);
        let settings = keys.spot.unset_secret().map(Err).or(settings.map(Ok))?;
        let time_zone = keys.time_zone.value.as_ref().map(|zone| zone.0.clone()).filter(|zone| zone != "UTC");
        let changes = keys.changes.value;
        Some(Self {
            name: name.to_owned(),
            settings,
            is_dated,
            is_database,
            is_frame,
            time_zone,
            epoch: epoch(keys),
            changes,
            shown_path: keys
                .path
                .secret()
                .map(|name| format!("<secret {name}>"))
                .or(keys.path.get().map(|path| path.0.clone())),
        })
    }

    /// What a plan calls one of its objects.
    pub fn shown(&self, object: &str) -> String {
        self.shown_path.as_ref().map_or_else(|| object.to_owned(), |path| path.replace("{object}", object))
    }

    /// One that stands in for another, or for a query. It has the name, and what the tables' rules go by.
    fn stand_in(other: Option<&Self>, settings: Settings) -> Self {
        Self {
            name: other.map_or_else(|| "given".to_owned(), |other| other.name.clone()),
            is_dated: Some(matches!(&settings, Settings::Files(_, place) if place.is_dated())),
            is_database: false,
            is_frame: matches!(settings, Settings::Frame),
            settings: Ok(settings),
            time_zone: other.and_then(|other| other.time_zone.clone()),
            epoch: other.and_then(|other| other.epoch),
            changes: None,
            shown_path: None,
        }
    }

    pub fn as_frame(&self) -> Self {
        Self::stand_in(Some(self), Settings::Frame)
    }

    /// Plain CSV files in the place of another system, or of a query.
    pub fn of_csv_files(other: Option<&Self>, pattern: String) -> Self {
        let place = SystemPath { pattern, ..SystemPath::default() };
        Self::stand_in(other, Settings::Files(SourceFormat::Csv(Box::default()), place))
    }
}

/// Records the keys that the system's type needs and lacks, or has and does not take.
fn check_keys_fit(keys: &SystemKeys) {
    let own_type = keys.r#type.get().copied();
    let needed: &[_] = match own_type {
        Some(SystemType::Database) => &[("driver", "postgresql"), ("uri", "{ secret: NAME }")],
        Some(SystemType::Frame) => &[],
        // The type is a secret that is not set, so it may be either.
        None if keys.driver.is_given => &[],
        _ => &[("path", "data/product.csv")],
    };
    for (key, example) in needed.iter().filter(|(key, _)| !keys.given.contains(key)) {
        keys.spot.refuse(format!("`{key}` is missing"), format!("add `{key}: {example}`"));
    }
    for key in keys.given.iter().filter(|key| own_type.is_some_and(|own| !own.takes(key))) {
        if *key == "timestamp_format" {
            if epoch(keys).is_none() {
                let help = "write epoch_seconds, epoch_millis or epoch_micros; or remove it";
                keys.timestamp_format.forbid("only a system of type csv or excel takes a pattern here", help);
            }
            continue;
        }
        let takers = words(SystemType::VARIANTS.iter().filter(|other| other.takes(key)));
        keys.spot.child(key).refuse(format!("only a system of type {} takes this", takers.join(" or ")), "remove it");
    }

    let takers: &[_] = match keys.changes.value {
        Some(ChangeFormat::Debezium) => &[SystemType::Json],
        Some(ChangeFormat::Dms) => &[SystemType::Csv, SystemType::Parquet],
        Some(ChangeFormat::Delta) | None => SystemType::VARIANTS,
    };
    if own_type.is_some_and(|own| !takers.contains(&own)) {
        let fault = format!("such events are read from a system of type {}", words(takers.iter()).join(" or "));
        keys.changes.forbid(fault, "correct `type`, or remove this");
    }

    // A secret path may be a folder on one machine and a bucket on another.
    if let Some(PathPattern(path)) = keys.path.get()
        && keys.path.secret().is_none()
    {
        if !path.starts_with("s3://") && !path.starts_with("s3a://") {
            keys.region.forbid("only a system whose path is an s3:// URL takes this", "remove it");
        }
        if !path.contains("://") || path.starts_with("file://") {
            keys.endpoint.forbid("only a system whose path is a URL on S3 or Azure takes this", "remove it");
        }
    }
}

fn settings(keys: &SystemKeys) -> Option<Settings> {
    let rows = Box::new(CsvOptions::of(keys));
    let format = match keys.r#type.get()? {
        SystemType::Csv => SourceFormat::Csv(rows),
        SystemType::Excel => SourceFormat::Excel { sheet: keys.sheet.value.clone(), rows },
        SystemType::Parquet => SourceFormat::Parquet,
        SystemType::Json => SourceFormat::Json { records: keys.records.value.clone() },
        SystemType::Delta => SourceFormat::Delta,
        SystemType::Frame => return Some(Settings::Frame),
        SystemType::Database => {
            let mut options = Vec::new();
            for (name, entry) in keys.options.value.iter().flat_map(|all| &all.0) {
                options.push((name.clone(), entry.get()?.clone()));
            }
            return Some(Settings::Database(Database {
                options,
                driver: keys.driver.get()?.clone(),
                uri: keys.uri.get()?.clone(),
                entrypoint: keys.entrypoint.get().cloned(),
                timeout: keys.timeout.get().map(|age| age.0),
            }));
        }
    };
    let bucket = BucketSettings {
        region: keys.region.get().map(|region| region.0.clone()),
        endpoint: keys.endpoint.get().map(|endpoint| endpoint.0.clone()),
        is_secret: keys.region.secret().is_some() || keys.endpoint.secret().is_some(),
    };
    let ignored = keys.ignore_files.value.as_ref().map(|globs| globs.0.clone()).unwrap_or_default();
    let place =
        SystemPath { pattern: keys.path.get()?.0.clone(), secret: keys.path.secret().cloned(), bucket, ignored };
    Some(Settings::Files(format, place))
}
