//! How a system's files are written: the settings of CSV, workbooks and JSON.

use encoding_rs::Encoding;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::node::Node;
use super::setting::{Setting, parsed_text};
use super::system::SystemKeys;
use crate::types::parse::EpochUnit;
use crate::types::parse::date::DateFormat;
use crate::types::parse::number::NumberStyle;

/// The most bytes that a separator may have.
const MAX_SEPARATOR: usize = 31;

parsed_text!(
    Delimiter(Separator),
    r#"the text between fields in quotes, such as ";", "\t" or "~|~""#,
    Separator::parse
);
parsed_text!(Quote(Option<u8>), r#"one ASCII sign in quotes, or "" for none"#, |text| {
    if text.is_empty() { Some(None) } else { sign(text).map(Some) }
});
parsed_text!(Escape(u8), r#"one ASCII sign in quotes, such as "\\""#, sign);
parsed_text!(
    EncodingLabel(&'static Encoding),
    "an encoding such as utf-8, utf-16le, windows-1252 or shift_jis",
    encoding
);
parsed_text!(ThousandsMark(Option<char>), r#"",", ".", " " or "'""#, |text| {
    if text.is_empty() { Some(None) } else { text.parse().ok().filter(|mark| ".,' _".contains(*mark)).map(Some) }
});
parsed_text!(DateSpelling(DateFormat), r#"a format such as "%d/%m/%Y" or "%d/%m/%Y %H:%M:%S""#, DateFormat::new);
parsed_text!(TrailerPattern(Regex), r#"a regular expression such as "^TRL""#, |text| Regex::new(text).ok());

parsed_text!(
    TimeSpelling(TimeFormat),
    r#"a format such as "%d/%m/%Y %H:%M:%S", or epoch_seconds, epoch_millis or epoch_micros"#,
    |text| text.parse().ok().map(TimeFormat::Epoch).or_else(|| DateFormat::new(text).map(TimeFormat::Pattern))
);

pub enum TimeFormat {
    Pattern(DateFormat),
    Epoch(EpochUnit),
}

pub struct DecimalMark(char);

impl Setting for DecimalMark {
    fn read(node: &Node<'_>) -> Option<Self> {
        node.parsed(r#""." or ",""#, |text| text.parse().ok().filter(|mark| ".,".contains(*mark))).map(Self)
    }

    fn schema() -> Value {
        json!({"enum": [".", ","]})
    }
}

#[derive(Debug, Clone)]
pub enum SourceFormat {
    Csv(Box<CsvOptions>),
    /// `rows` has the settings that a sheet shares with CSV.
    Excel {
        sheet: Option<String>,
        rows: Box<CsvOptions>,
    },
    Parquet,
    /// `records` is the path to the array of rows, with dots between the members.
    Json {
        records: Option<String>,
    },
    Delta,
}

impl SourceFormat {
    /// Its `type` in the config.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Csv(_) => "csv",
            Self::Excel { .. } => "excel",
            Self::Parquet => "parquet",
            Self::Json { .. } => "json",
            Self::Delta => "delta",
        }
    }
}

/// The text between two fields. It is held in place, as the parser copies it freely.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Separator {
    bytes: [u8; MAX_SEPARATOR],
    length: u8,
}

impl Separator {
    pub const fn of_sign(sign: u8) -> Self {
        Self { bytes: [sign; MAX_SEPARATOR], length: 1 }
    }

    /// A single letter or digit is surely a mistake.
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() <= 1 || sign(text).is_some() {
            return sign(text).map(Self::of_sign);
        }
        let mut bytes = [0; MAX_SEPARATOR];
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        let length = u8::try_from(text.len()).ok()?;
        (!text.contains(['\r', '\n'])).then_some(Self { bytes, length })
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.length)]
    }

    /// Its one byte, if it has no more.
    #[inline]
    pub fn sign(&self) -> Option<u8> {
        (self.length == 1).then_some(self.bytes[0])
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.as_bytes()).into_owned()
    }
}

/// What the config says of a CSV file. The rest is found from the file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CsvOptions {
    pub delimiter: Option<Separator>,
    /// `None` if fields are never quoted.
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    #[serde(with = "by_name")]
    pub encoding: Option<&'static Encoding>,
    /// The columns of a file that has no header line.
    pub header: Option<Vec<String>>,
    pub skip_rows: Option<usize>,
    /// With `Some(0)`, the user has said that the last line is a row.
    pub skip_last_rows: Option<usize>,
    /// Only the client looks at the last rows, so executors do not get it.
    #[serde(skip)]
    pub trailer: Option<Regex>,
    pub null_values: Option<Vec<String>>,
    /// Whether a quoted field can be NULL.
    pub quoted_nulls: bool,
    pub numbers: Option<NumberStyle>,
    pub date_formats: Vec<DateFormat>,
    pub allow_short_rows: bool,
}

/// An encoding as serde writes it.
mod by_name {
    use encoding_rs::Encoding;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(encoding: &Option<&'static Encoding>, serializer: S) -> Result<S::Ok, S::Error> {
        encoding.map(Encoding::name).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(value: D) -> Result<Option<&'static Encoding>, D::Error> {
        let known = |name: String| Encoding::for_label(name.as_bytes()).ok_or_else(|| serde::de::Error::custom(name));
        Option::<String>::deserialize(value)?.map(known).transpose()
    }
}

impl Default for CsvOptions {
    fn default() -> Self {
        Self {
            delimiter: None,
            quote: Some(b'"'),
            escape: None,
            encoding: None,
            header: None,
            skip_rows: None,
            skip_last_rows: None,
            trailer: None,
            null_values: None,
            quoted_nulls: true,
            numbers: None,
            date_formats: Vec::new(),
            allow_short_rows: false,
        }
    }
}

impl CsvOptions {
    pub(super) fn of(keys: &SystemKeys) -> Self {
        let mut date_formats = Vec::from_iter(keys.date_format.get().map(|format| format.0.clone()));
        if let Some(TimeSpelling(TimeFormat::Pattern(format))) = keys.timestamp_format.get() {
            date_formats.push(format.clone());
        }
        let options = Self {
            delimiter: keys.delimiter.get().map(|delimiter| delimiter.0),
            quote: keys.quote.get().map_or(Some(b'"'), |quote| quote.0),
            escape: keys.escape.get().map(|escape| escape.0),
            encoding: keys.encoding.get().map(|encoding| encoding.0),
            header: Some(keys.header.names()).filter(|names| !names.is_empty()),
            skip_rows: keys.skip_rows.get().copied(),
            skip_last_rows: keys.skip_last_rows.get().copied().or(keys.trailer.get().map(|_| 1)),
            trailer: keys.trailer.get().map(|pattern| pattern.0.clone()),
            null_values: keys.null_values.get().map(|words| words.0.clone()),
            quoted_nulls: keys.quoted_nulls.get().copied().unwrap_or(true),
            numbers: number_style(keys),
            date_formats,
            allow_short_rows: keys.allow_short_rows.get().copied().unwrap_or(false),
        };
        if matches!(options.header.as_deref(), Some([word]) if word == "true" || word == "false") {
            let help = "for a file without a header line write `header: [id, name]`; otherwise remove it";
            keys.header.forbid("`header` lists the names of the columns", help);
        }
        if options.skip_last_rows == Some(0) {
            keys.trailer.forbid("`skip_last_rows: 0` says that there is no trailer", "remove one of the two");
        }
        let starts_delimiter =
            |sign: Option<u8>| sign.is_some() && sign == options.delimiter.map(|delimiter| delimiter.as_bytes()[0]);
        if starts_delimiter(options.quote) {
            keys.spot.refuse("`delimiter` and `quote` are the same", "change one of them");
        }
        if starts_delimiter(options.escape) || (options.escape.is_some() && options.escape == options.quote) {
            let help = "choose another sign; a quote that is written twice needs no `escape`";
            keys.escape.forbid("`escape` is the same as `delimiter` or `quote`", help);
        }
        options
    }

    /// Whether the file is a database's text dump, which writes NULL as `\N` and the empty string as nothing.
    pub fn is_text_dump(&self) -> bool {
        self.escape.is_some() && self.quote.is_none() && !self.lists_as_null(b"")
    }

    /// Whether `null_values` has this text.
    pub fn lists_as_null(&self, field: &[u8]) -> bool {
        self.null_values.iter().flatten().any(|word| word.as_bytes() == field)
    }
}

/// The unit of the system's times, if `timestamp_format` says that they are numbers.
pub(super) fn epoch(keys: &SystemKeys) -> Option<EpochUnit> {
    match keys.timestamp_format.get()?.0 {
        TimeFormat::Epoch(unit) => Some(unit),
        TimeFormat::Pattern(_) => None,
    }
}

/// `None` unless one of the two marks is given. A thousands mark alone implies the decimal mark.
fn number_style(keys: &SystemKeys) -> Option<NumberStyle> {
    let decimal = keys.decimal.get().map(|mark| mark.0);
    let thousands = keys.thousands.get().map(|mark| mark.0);
    if decimal.is_some() && decimal == thousands.flatten() {
        keys.spot.refuse("`decimal` and `thousands` are the same", "change one of them");
    }
    let implied = thousands.map(|mark| if mark == Some('.') { ',' } else { '.' });
    Some(NumberStyle { decimal: decimal.or(implied)?, thousands: thousands.flatten() })
}

/// One ASCII character that is no letter, digit or line break.
fn sign(text: &str) -> Option<u8> {
    match text.as_bytes() {
        b"\\t" | b"tab" => Some(b'\t'),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\r\n".contains(byte) => Some(*byte),
        _ => None,
    }
}

fn encoding(label: &str) -> Option<&'static Encoding> {
    let label = label.to_lowercase();
    let spellings = [label.clone(), label.replace(['-', '_'], ""), label.replace("-sig", ""), label.replace('_', "-")];
    spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
}
