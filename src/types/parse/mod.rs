//! Text to typed values. A [`Reading`] either keeps a value exactly or refuses it.

pub mod date;
mod epoch;
mod guess;
pub mod number;

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, NullBufferBuilder, PrimitiveArray};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType,
};

use crate::Error;
use crate::clock::{Time, parse_extract_date};
use date::{DateStyle, MICROS_PER_DAY};
pub use epoch::EpochUnit;
pub use guess::{TypeGuess, guess_type};
use number::{ExponentForm, Number, NumberStyle};
use serde::{Deserialize, Serialize};

/// How the text of one column becomes values of a type other than string.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub data_type: DataType,
    pub numbers: NumberStyle,
    pub dates: DateStyle,
    pub basis: TypeOrigin,
    pub exponents: Exponents,
    /// What a number means in a column of times.
    pub epoch: Option<EpochUnit>,
}

/// Which numbers a column takes in exponent form.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exponents {
    Any,
    /// A column of whole numbers takes none that may have lost digits.
    Exact,
    /// A key of whole numbers takes only R's round numbers.
    OnlyRound,
}

impl Exponents {
    pub fn allow(self, number: &Number) -> bool {
        match (self, number.exponent_form) {
            (Self::Any, _) | (_, None) => true,
            (Self::Exact, Some(form)) => form != ExponentForm::Shortened,
            (Self::OnlyRound, Some(form)) => form == ExponentForm::Round,
        }
    }

    /// The rule for a column that is known to have this type.
    pub fn of(data_type: &DataType, is_key: bool) -> Self {
        match data_type.is_integer() || matches!(data_type, DataType::Decimal128(_, 0)) {
            true if is_key => Self::OnlyRound,
            true => Self::Exact,
            false => Self::Any,
        }
    }
}

/// Why a column has its type. The firmer the reason, the more spellings count as that type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TypeOrigin {
    Guessed,
    /// `4.0` is a bigint, midnight is a date, and `0.10000000000000001` is the double 0.1.
    Stored,
    /// Also `042`, `+5` and `5-` are numbers, `yes` is true, and a time without an offset is in UTC.
    Pinned,
}

impl Reading {
    /// Decimal points and dates that need no day order. `None` for a type that text cannot be read as.
    pub fn plain(data_type: &DataType, basis: TypeOrigin) -> Option<Self> {
        let readable = data_type.is_numeric()
            || matches!(data_type, DataType::Boolean | DataType::Date32 | DataType::Timestamp(..));
        let numbers = NumberStyle::POINT;
        let exponents = Exponents::of(data_type, false);
        let dates = DateStyle::default();
        readable.then(|| Self { data_type: data_type.clone(), numbers, dates, basis, exponents, epoch: None })
    }

    fn is_pinned(&self) -> bool {
        self.basis == TypeOrigin::Pinned
    }

    pub fn number(&self, text: &[u8]) -> Option<Number> {
        // Accounting systems write the minus last.
        let number = match text {
            [b'0'..=b'9', .., b'-'] if self.is_pinned() => {
                Number::parse(&text[..text.len() - 1], self.numbers).map(Number::negated)
            }
            _ => Number::parse(text, self.numbers),
        };
        number.filter(|number| (self.is_pinned() || !number.is_code) && self.exponents.allow(number))
    }

    #[inline]
    fn integer<T: TryFrom<i64>>(&self, text: &[u8]) -> Option<T> {
        let looks_whole = |number: &Number| {
            self.basis != TypeOrigin::Guessed || !(number.has_fraction || number.exponent_form.is_some())
        };
        let exact = || i64::try_from(self.number(text).filter(looks_whole)?.scaled(0)?).ok();
        T::try_from(number::plain_integer(text).or_else(exact)?).ok()
    }

    #[inline]
    fn double(&self, text: &[u8]) -> Option<f64> {
        if let Some(value) = number::plain_double(text, self.numbers.decimal) {
            return Some(value);
        }
        match self.number(text) {
            Some(number) if self.is_pinned() => Some(number.nearest_double()).filter(|value| value.is_finite()),
            Some(number) if self.basis == TypeOrigin::Stored => number.printed_double(),
            Some(number) => number.exact_double(),
            None => number::special_double(text),
        }
    }

    /// A float holds a number if the shortest text of the float is that number again.
    fn float(&self, text: &[u8]) -> Option<f32> {
        let wide = self.double(text)?;
        let narrow = wide as f32;
        let kept = if self.is_pinned() { narrow.is_finite() } else { narrow.to_string().parse() == Ok(wide) };
        (kept || !wide.is_finite()).then_some(narrow)
    }

    #[inline]
    fn micros(&self, text: &[u8], zoned: bool) -> Option<i64> {
        if let Some(unit) = self.epoch {
            // Nobody has said that a time without an offset is in UTC, as `timestamp_format` alone may have pinned the column.
            return unit.parse(text).or_else(|| Some(date::parse_iso(text).filter(|time| time.zoned == zoned)?.micros));
        }
        if !zoned
            && self.dates.formats.is_empty()
            && let Some(micros) = date::plain_timestamp(text)
        {
            return Some(micros);
        }
        let moment = self.dates.parse(text)?;
        let fits = (moment.zoned == zoned || (zoned && self.is_pinned())) && (self.is_pinned() || !moment.has_nanos);
        fits.then_some(moment.micros)
    }

    #[inline]
    fn days(&self, text: &[u8]) -> Option<i32> {
        if self.dates.formats.is_empty()
            && let Some(days) = date::plain_date(text)
        {
            return Some(days);
        }
        let moment = self.dates.parse(text).filter(|m| !m.zoned && !m.has_nanos && m.micros % MICROS_PER_DAY == 0)?;
        let would_lose_time = self.basis == TypeOrigin::Guessed && moment.has_time;
        if would_lose_time { None } else { i32::try_from(moment.micros / MICROS_PER_DAY).ok() }
    }
}

#[inline]
fn boolean(text: &[u8], pinned: bool) -> Option<bool> {
    let among = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    if text.eq_ignore_ascii_case(b"true") || (pinned && among(&["1", "t", "y", "yes"])) {
        Some(true)
    } else if text.eq_ignore_ascii_case(b"false") || (pinned && among(&["0", "f", "n", "no"])) {
        Some(false)
    } else {
        None
    }
}

/// Reads trimmed values. One that does not parse is NULL if `is_null_word` says so, and otherwise its row is the error.
pub fn parse_column<'a>(
    reading: &Reading,
    values: impl Iterator<Item = Option<&'a [u8]>>,
    mut is_null_word: impl FnMut(&[u8]) -> bool,
) -> Result<ArrayRef, usize> {
    let data_type = &reading.data_type;
    let word = &mut is_null_word;
    match data_type {
        DataType::Int64 => primitives::<Int64Type>(data_type, values, word, |text| reading.integer(text)),
        DataType::Int32 => primitives::<Int32Type>(data_type, values, word, |text| reading.integer(text)),
        DataType::Int16 => primitives::<Int16Type>(data_type, values, word, |text| reading.integer(text)),
        DataType::Int8 => primitives::<Int8Type>(data_type, values, word, |text| reading.integer(text)),
        DataType::Float64 => primitives::<Float64Type>(data_type, values, word, |text| reading.double(text)),
        DataType::Float32 => primitives::<Float32Type>(data_type, values, word, |text| reading.float(text)),
        DataType::Date32 => primitives::<Date32Type>(data_type, values, word, |text| reading.days(text)),
        DataType::Timestamp(_, zone) => {
            primitives::<TimestampMicrosecondType>(data_type, values, word, |text| reading.micros(text, zone.is_some()))
        }
        DataType::Decimal128(precision, scale) => {
            let bound = 10_i128.pow(u32::from(*precision));
            let parse =
                |text: &[u8]| reading.number(text)?.scaled(i32::from(*scale)).filter(|value| value.abs() < bound);
            primitives::<Decimal128Type>(data_type, values, word, parse)
        }
        DataType::Boolean => {
            let (values, mut nulls) = parse_all(values, word, |text| boolean(text, reading.is_pinned()))?;
            Ok(Arc::new(BooleanArray::new(values.into(), nulls.finish())))
        }
        _ => Err(0),
    }
}

fn primitives<'a, T: ArrowPrimitiveType>(
    data_type: &DataType,
    values: impl Iterator<Item = Option<&'a [u8]>>,
    is_null_word: &mut impl FnMut(&[u8]) -> bool,
    parse: impl Fn(&[u8]) -> Option<T::Native>,
) -> Result<ArrayRef, usize> {
    let (values, mut nulls) = parse_all(values, is_null_word, parse)?;
    Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls.finish()).with_data_type(data_type.clone())))
}

fn parse_all<'a, T: Default>(
    mut texts: impl Iterator<Item = Option<&'a [u8]>>,
    is_null_word: &mut impl FnMut(&[u8]) -> bool,
    parse: impl Fn(&[u8]) -> Option<T>,
) -> Result<(Vec<T>, NullBufferBuilder), usize> {
    let mut values = Vec::with_capacity(texts.size_hint().0);
    let mut nulls = NullBufferBuilder::new(texts.size_hint().0);
    texts.try_for_each(|text| {
        let text = text.filter(|text| !text.is_empty());
        match text.and_then(&parse) {
            Some(value) => values.push(value),
            None if text.is_some_and(|text| !is_null_word(text)) => return Err(values.len()),
            None => {
                nulls.append_n_non_nulls(values.len() - nulls.len());
                nulls.append_null();
                values.push(T::default());
            }
        }
        Ok(())
    })?;
    nulls.append_n_non_nulls(values.len() - nulls.len());
    Ok((values, nulls))
}

/// Reads an ISO date or time, as the commands' flags take it. One without an offset is in UTC.
pub fn parse_time(text: &str) -> crate::Result<Time> {
    let iso = || Time::from_timestamp_micros(date::parse_iso(text.trim().as_bytes())?.micros);
    parse_extract_date(text.trim()).or_else(iso).ok_or_else(|| {
        Error::config(format!("`{text}` is not a date or time"))
            .with_help("write it like 2026-01-31, 2026-01-31T18:00:00 or 2026-01-31T18:00:00+01:00")
    })
}
