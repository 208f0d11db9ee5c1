//! What the values of a column have ruled out so far.

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use crate::config::{CsvOptions, SchemaPolicy};
use crate::model::Habits;
use crate::source::intake::expect::ColumnSpec;
use crate::text::excerpt;
use crate::types::parse::date::{self, DateStyle, DayOrder};
use crate::types::parse::number::{NumberStyle, is_spreadsheet_exponent, plain_integer, special_double};
use crate::types::parse::{Reading, TypeOrigin, parse_column};
use crate::types::{self, TIMESTAMP};

/// Stands for a decimal whose scale is still to be measured.
const ANY_DECIMAL: DataType = DataType::Decimal256(38, 0);

const STYLES: [(char, Option<char>); 7] = [
    ('.', None),
    (',', None),
    ('.', Some(',')),
    (',', Some('.')),
    ('.', Some(' ')),
    (',', Some(' ')),
    ('.', Some('\'')),
];

/// A value and where it is. Earlier ones are less.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Witness {
    pub file: usize,
    pub line: usize,
    pub value: String,
}

/// One way to read the column, and what speaks against it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Candidate {
    reading: Reading,
    pub misfit: Option<Witness>,
    pub has_fraction: bool,
    /// The most digits before and after the point.
    width: (u32, u32),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// In order of preference. None if the column is known to be text.
    pub candidates: Vec<Candidate>,
    /// Some field is not empty.
    pub has_text: bool,
    /// The first value that is not a word for NULL, NaN or infinity.
    pub first: Option<Witness>,
    /// The first value with something other than digits and a sign.
    pub first_marked: Option<Witness>,
    /// The first value that is not a date unless the order of its parts, or its century, is known.
    pub first_unclear: Option<Witness>,
    /// The first value that is written as a spreadsheet shortens a long number.
    pub first_shortened: Option<Witness>,
    /// Some value is not a date in any order of its parts, even with a two-digit year.
    pub not_dates: bool,
    /// Some value is not in a configured date format.
    pub not_formatted: bool,
    /// Some value is not a whole number with `.0` after it.
    pub not_point_zero: bool,
}

pub fn is_null_word(text: &[u8]) -> bool {
    text == b"\\N" || ["NULL", "N/A", "NA", "#N/A"].iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

/// The types that a column may get, best first.
fn data_types(spec: &ColumnSpec, policy: SchemaPolicy) -> (TypeOrigin, Vec<DataType>) {
    use DataType::{Boolean, Date32, Decimal128, Float32, Float64, Int64};
    let (basis, data_types) = match (&spec.pinned, &spec.stored) {
        (Some(pinned), _) => return (TypeOrigin::Pinned, vec![pinned.clone()]),
        (None, Some(stored)) if policy != SchemaPolicy::Evolve => return (TypeOrigin::Stored, vec![stored.clone()]),
        (None, Some(stored)) => {
            let wider = match stored {
                data_type if data_type.is_integer() => vec![Int64, Float64, ANY_DECIMAL],
                Float32 => vec![Float64],
                Decimal128(..) => vec![ANY_DECIMAL],
                Date32 => vec![TIMESTAMP],
                _ => Vec::new(),
            };
            (TypeOrigin::Stored, [vec![stored.clone()], wider].concat())
        }
        (None, None) => {
            (TypeOrigin::Guessed, vec![Int64, Float64, ANY_DECIMAL, Boolean, Date32, TIMESTAMP, types::timestamptz()])
        }
    };
    let joins_keys = |data_type: &DataType| {
        spec.is_key && [Float64, ANY_DECIMAL].contains(data_type) && Some(data_type) != spec.stored.as_ref()
    };
    let mut data_types: Vec<_> = data_types.into_iter().filter(|data_type| !joins_keys(data_type)).collect();
    data_types.dedup();
    (basis, data_types)
}

impl Evidence {
    pub fn new(spec: &ColumnSpec, options: &CsvOptions, policy: SchemaPolicy) -> Self {
        let (basis, data_types) = data_types(spec, policy);
        let styles = STYLES.map(|(decimal, thousands)| NumberStyle { decimal, thousands }).into_iter();
        let may_be_grouped = !(spec.is_key && basis == TypeOrigin::Guessed);
        let mut styles: Vec<_> = styles.filter(|style| may_be_grouped || style.thousands.is_none()).collect();
        match options.numbers {
            Some(given) if given.thousands.is_some() => styles = vec![given],
            Some(given) => styles.retain(|style| style.decimal == given.decimal),
            None => {}
        }
        let orders = match options.date_formats.iter().find_map(date::DateFormat::order) {
            Some(order) => vec![Some(order)],
            None => vec![None, Some(DayOrder::DayFirst), Some(DayOrder::MonthFirst)],
        };
        let least_scale =
            if let Some(DataType::Decimal128(_, scale)) = spec.stored { u32::from(scale.unsigned_abs()) } else { 0 };
        let spellings = |plain: Reading| -> Vec<Reading> {
            let in_order =
                |order| Reading { dates: DateStyle { formats: options.date_formats.clone(), order }, ..plain.clone() };
            match &plain.data_type {
                data_type if data_type.is_numeric() => {
                    styles.iter().map(|&numbers| Reading { numbers, ..plain.clone() }).collect()
                }
                data_type if data_type.is_temporal() => orders.iter().copied().map(in_order).collect(),
                _ => vec![plain.clone()],
            }
        };
        let readings = data_types.iter().filter_map(|data_type| Reading::plain(data_type, basis));
        let readings = readings.map(|plain| Reading { exponents: spec.exponents(), epoch: spec.epoch, ..plain });
        let readings = readings.flat_map(spellings);
        let candidate = |reading| Candidate { reading, misfit: None, has_fraction: false, width: (0, least_scale) };
        Self {
            candidates: readings.map(candidate).collect(),
            not_formatted: options.date_formats.is_empty(),
            ..Self::default()
        }
    }

    /// Whether no spelling of any type that the column may get takes this value, whatever the other values are.
    pub fn fits_nothing(&self, text: &[u8]) -> bool {
        !self.candidates.is_empty() && !self.candidates.iter().any(|candidate| candidate.takes(text))
    }

    /// Leaves only the spellings that the config or the table's earlier files have settled.
    pub fn narrow(&mut self, options: &CsvOptions, habits: Habits) {
        let style = options.numbers.or(habits.numbers).unwrap_or(NumberStyle::POINT);
        let order = options.date_formats.iter().find_map(date::DateFormat::order).or(habits.dates);
        self.candidates.retain(|Candidate { reading, .. }| match &reading.data_type {
            data_type if data_type.is_numeric() => {
                [style, NumberStyle { thousands: None, ..style }].contains(&reading.numbers)
            }
            data_type if data_type.is_temporal() => [None, order].contains(&reading.dates.order),
            _ => true,
        });
    }

    /// `fields` are a chunk's fields that are not NULL, each with its row. `locate` gives a row's file and line.
    pub fn add(&mut self, fields: &[(usize, &[u8])], options: &CsvOptions, locate: impl Fn(usize) -> (usize, usize)) {
        self.has_text |= !fields.is_empty();
        let is_null =
            |text: &[u8]| if options.null_values.is_some() { options.lists_as_null(text) } else { is_null_word(text) };
        let is_value = |(_, text): &(usize, &[u8])| !text.is_empty() && !is_null(text);
        let values: Vec<_> = fields.iter().map(|&(row, text)| (row, text.trim_ascii())).filter(is_value).collect();
        let witness = |at: usize| {
            let (file, line) = locate(values[at].0);
            Witness { file, line, value: excerpt(&String::from_utf8_lossy(values[at].1)) }
        };
        let first = |test: fn(&[u8]) -> bool| values.iter().position(|(_, text)| test(text)).map(witness);
        let is_marked = |text: &[u8]| !text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
        keep_earliest(&mut self.first, first(|text| special_double(text).is_none()));
        keep_earliest(&mut self.first_marked, first(is_marked));
        keep_earliest(&mut self.first_unclear, first(|text| date::parse_spelled(text, None).is_none()));
        keep_earliest(&mut self.first_shortened, first(is_spreadsheet_exponent));
        let orders = [DayOrder::DayFirst, DayOrder::MonthFirst];
        let is_date = |text| {
            orders.iter().any(|&order| date::parse_spelled(text, Some(order)).is_some()) || date::has_short_year(text)
        };
        self.not_dates = self.not_dates || !values.iter().all(|(_, text)| is_date(text));
        self.not_formatted = self.not_formatted
            || !values.iter().all(|(_, text)| options.date_formats.iter().any(|format| format.parse(text).is_some()));
        let is_point_zero =
            |text: &[u8]| matches!(text, [whole @ .., b'.' | b',', b'0'] if plain_integer(whole).is_some());
        self.not_point_zero = self.not_point_zero || !values.iter().all(|(_, text)| is_point_zero(text));
        for candidate in self.candidates.iter_mut().filter(|candidate| candidate.misfit.is_none()) {
            candidate.misfit = candidate.test(values.iter().map(|(_, text)| *text)).err().map(witness);
        }
    }

    /// Takes in what another thread has seen.
    pub fn merge(&mut self, other: Self) {
        for (own, other) in self.candidates.iter_mut().zip(other.candidates) {
            keep_earliest(&mut own.misfit, other.misfit);
            own.has_fraction |= other.has_fraction;
            own.width = (own.width.0.max(other.width.0), own.width.1.max(other.width.1));
        }
        self.has_text |= other.has_text;
        keep_earliest(&mut self.first, other.first);
        keep_earliest(&mut self.first_marked, other.first_marked);
        keep_earliest(&mut self.first_unclear, other.first_unclear);
        keep_earliest(&mut self.first_shortened, other.first_shortened);
        self.not_dates |= other.not_dates;
        self.not_formatted |= other.not_formatted;
        self.not_point_zero |= other.not_point_zero;
    }
}

fn keep_earliest(known: &mut Option<Witness>, found: Option<Witness>) {
    *known = known.take().into_iter().chain(found).min();
}

impl Candidate {
    fn takes(&self, text: &[u8]) -> bool {
        if self.reading.data_type != ANY_DECIMAL {
            return parse_column(&self.reading, std::iter::once(Some(text)), |_| false).is_ok();
        }
        self.reading.number(text).and_then(|number| number.width()).is_some_and(|(whole, scale)| whole + scale <= 38)
    }

    /// The index of the first value that does not fit.
    fn test<'a>(&mut self, values: impl Iterator<Item = &'a [u8]> + Clone) -> Result<(), usize> {
        let mark = u8::try_from(self.reading.numbers.decimal).unwrap_or(b'.');
        self.has_fraction = self.has_fraction
            || (self.reading.data_type.is_numeric() && values.clone().any(|text| text.contains(&mark)));
        if self.reading.data_type != ANY_DECIMAL {
            return parse_column(&self.reading, values.map(Some), |_| false).map(drop);
        }
        for (at, text) in values.enumerate() {
            let (whole, scale) = self.reading.number(text).and_then(|number| number.width()).ok_or(at)?;
            self.width = (self.width.0.max(whole), self.width.1.max(scale));
            if self.width.0 + self.width.1 > 38 {
                return Err(at);
            }
        }
        Ok(())
    }

    pub fn style(&self) -> NumberStyle {
        self.reading.numbers
    }

    /// The reading, if no value has spoken against it.
    pub fn viable(&self) -> Option<Reading> {
        let data_type = match &self.reading.data_type {
            _ if self.misfit.is_some() || self.width.0 + self.width.1 > 38 => return None,
            data_type if *data_type == ANY_DECIMAL => DataType::Decimal128(38, i8::try_from(self.width.1).ok()?),
            data_type => data_type.clone(),
        };
        Some(Reading { data_type, ..self.reading.clone() })
    }
}
