//! A cell's value, and the type that a column of cells has.

use arrow::datatypes::DataType;
use calamine::{Data, DataType as _};
use chrono::{NaiveDateTime, NaiveTime, TimeDelta};

use crate::Error;
use crate::config::CsvOptions;
use crate::message::{Message, message};
use crate::source::csv::is_null_word;
use crate::source::intake::expect::ColumnSpec;
use crate::types::{TEXT, TIMESTAMP, common_type};

/// A spreadsheet keeps 15 digits of a number, and puts zeros in place of the rest.
const LEAST_INEXACT: f64 = 1e15;

#[derive(Debug, Clone)]
pub enum Cell {
    Number(f64),
    /// A whole number whose format fills it up with zeros to this many digits, as that of a code does.
    Code(f64, usize),
    Boolean(bool),
    Time(NaiveDateTime),
    Text(Box<str>),
    /// Such as `#DIV/0!`.
    Error(Box<str>),
    /// A formula that the writing program has never calculated.
    Uncalculated,
}

/// A time of day or a length of time, for which a table has no type.
fn clock(length: TimeDelta) -> Cell {
    let (sign, length) = (if length < TimeDelta::zero() { "-" } else { "" }, length.abs());
    let rest = NaiveTime::MIN + length;
    Cell::Text(format!("{sign}{:02}:{}", length.num_hours(), rest.format("%M:%S%.f")).into())
}

/// OpenDocument writes a length of time as `PT25H30M00S`. The library reads only those of less than a day.
fn iso_duration(text: &str) -> Option<TimeDelta> {
    let (sign, mut rest) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    rest = rest.strip_prefix('P')?;
    let mut seconds = 0.0;
    for (unit, length) in [('D', 86_400.0), ('H', 3600.0), ('M', 60.0), ('S', 1.0)] {
        if let Some((number, after)) = rest.split_once(unit) {
            seconds += length * number.trim_start_matches('T').parse::<f64>().ok()?;
            rest = after;
        }
    }
    // The other formats give milliseconds too.
    if rest.is_empty() { TimeDelta::try_milliseconds((sign * seconds * 1000.0).round() as i64) } else { None }
}

impl Cell {
    /// The same cell under a format of this many zeros.
    pub fn padded(self, digits: usize) -> Self {
        match self {
            Self::Number(number) if number >= 0.0 && number.fract() == 0.0 => Self::Code(number, digits),
            other => other,
        }
    }

    /// `None` for an empty one.
    pub fn of(data: &Data) -> Option<Self> {
        let as_it_is = || Self::Text(data.to_string().into());
        Some(match data {
            Data::Empty => return None,
            Data::String(text) if text.is_empty() => return None,
            Data::String(_) => as_it_is(),
            Data::Int(number) => Self::Number(*number as f64),
            Data::Float(number) => Self::Number(*number),
            Data::Bool(truth) => Self::Boolean(*truth),
            Data::Error(error) => Self::Error(error.to_string().into()),
            Data::DateTime(time) if time.is_duration() || (0.0..1.0).contains(&time.as_f64()) => {
                time.as_duration().map_or_else(as_it_is, clock)
            }
            Data::DurationIso(text) => iso_duration(text).map_or_else(as_it_is, clock),
            Data::DateTime(_) | Data::DateTimeIso(_) => {
                let time = data.as_datetime().or_else(|| Some(data.as_date()?.into()));
                time.map_or_else(as_it_is, Self::Time)
            }
        })
    }

    /// The memory that it takes beside its own size.
    pub fn text_bytes(&self) -> usize {
        if let Self::Text(text) | Self::Error(text) = self { text.len() } else { 0 }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Code(number, digits) => format!("{number:0>digits$}"),
            Self::Boolean(truth) => truth.to_string(),
            Self::Time(time) if time.time() == NaiveTime::MIN => time.date().to_string(),
            Self::Time(time) => time.to_string(),
            Self::Text(text) | Self::Error(text) => text.to_string(),
            Self::Uncalculated => "=".into(),
        }
    }

    /// Whether it stands for NULL. The usual words, such as N/A, do so only in a column that is not text.
    pub fn is_null(&self, options: &CsvOptions, is_text_column: bool) -> bool {
        match self {
            _ if options.null_values.is_some() && options.lists_as_null(self.text().as_bytes()) => true,
            Self::Text(text) if !is_text_column => {
                let word = text.trim().as_bytes();
                word.is_empty() || (options.null_values.is_none() && is_null_word(word))
            }
            _ => false,
        }
    }

    /// The text from which it is read as a column's type. A decimal gets the 15 digits that the spreadsheet shows.
    pub fn text_for(&self, data_type: &DataType) -> String {
        match (self, data_type) {
            (Self::Number(number), DataType::Decimal128(..)) => {
                format!("{number:.14e}").parse::<f64>().unwrap_or(*number).to_string()
            }
            (Self::Code(number, _), data_type) if data_type.is_numeric() => number.to_string(),
            _ => self.text(),
        }
    }

    /// Why it is a bad value whatever its column's type, if it is one.
    pub fn flaw(&self, spec: &ColumnSpec) -> Option<Error> {
        let (message, help): (Message, _) = match self {
            Self::Error(code) => (
                format!("the cell has the error {code}").into(),
                format!("correct its formula; if it means that there is no value, set `null_values: [\"{code}\"]`"),
            ),
            Self::Uncalculated => (
                "the cell has a formula that was never calculated".into(),
                "open the workbook in a spreadsheet program and save it, or have it written with values".to_owned(),
            ),
            Self::Number(number) | Self::Code(number, _)
                if spec.is_key && spec.pinned.is_none() && number.abs() >= LEAST_INEXACT =>
            {
                (
                    message![
                        "the key ",
                        Message::quote(&number.to_string()),
                        " has more than the 15 digits that a spreadsheet keeps of a number"
                    ],
                    format!("export the column as text; if the value is meant, pin it: {}", spec.pin("string")),
                )
            }
            _ => return None,
        };
        Some(Error::source(message).with_help(help))
    }

    fn data_type(&self) -> DataType {
        match self {
            Self::Number(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => DataType::Int64,
            Self::Number(_) => DataType::Float64,
            Self::Boolean(_) => DataType::Boolean,
            Self::Time(time) if time.time() == NaiveTime::MIN => DataType::Date32,
            Self::Time(_) => TIMESTAMP,
            Self::Text(_) | Self::Code(..) => TEXT,
            Self::Error(_) | Self::Uncalculated => DataType::Null,
        }
    }
}

/// The type that holds all of a column's cells.
pub fn type_of<'a>(cells: impl Iterator<Item = &'a Cell>, spec: &ColumnSpec, options: &CsvOptions) -> DataType {
    let mut found = None;
    let mut has_words = false;
    for cell in cells.filter(|cell| !cell.is_null(options, true)) {
        let own = cell.data_type();
        // In a column that has a type, a cell of another kind must not keep the others from widening it.
        let is_stranger = spec.stored.as_ref().is_some_and(|stored| common_type(stored, &own).is_none());
        if cell.is_null(options, false) || is_stranger {
            has_words = true;
        } else if !own.is_null() {
            found = Some(found.map_or(Some(own.clone()), |found| common_type(&found, &own)).unwrap_or(TEXT));
        }
    }
    match found {
        Some(DataType::Float64) if spec.is_key && spec.stored.is_none() => TEXT,
        Some(found) => found,
        None if has_words => spec.loose_type(TEXT),
        None => DataType::Null,
    }
}
