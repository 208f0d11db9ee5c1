//! Dates and times in the spellings that exports use. The host's zone and locale play no part.

use chrono::format::{Item, Parsed, StrftimeItems};
use chrono::{NaiveDate, NaiveTime, Timelike};
use serde::{Deserialize, Serialize};

pub const MICROS_PER_DAY: i64 = 86_400_000_000;
const DAYS_FROM_1900_TO_1970: i32 = 25_567;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Which comes first in `01/02/2026`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DayOrder {
    DayFirst,
    MonthFirst,
}

/// A date or time that was read.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// Since 1970; in UTC if it had an offset.
    pub micros: i64,
    pub has_time: bool,
    pub zoned: bool,
    /// It had digits past the microsecond that are not zero.
    pub has_nanos: bool,
}

/// A `date_format` or `timestamp_format`.
#[derive(derive_more::Debug, Clone, PartialEq, Serialize, Deserialize)]
#[debug("DateFormat({items:?})")]
#[serde(into = "String", try_from = "String")]
pub struct DateFormat {
    items: Vec<Item<'static>>,
    /// The same as strftime has it.
    pattern: String,
}

impl From<DateFormat> for String {
    fn from(format: DateFormat) -> Self {
        format.pattern
    }
}

impl TryFrom<String> for DateFormat {
    type Error = chrono::ParseError;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Ok(Self { items: StrftimeItems::new(&pattern).parse_to_owned()?, pattern })
    }
}

/// The strftime pattern for one in Java's letters. There, text in single quotes stands for itself.
fn strftime_of(text: &str) -> String {
    #[rustfmt::skip]
    const LETTERS: [(&str, &str); 22] = [
        ("yyyy", "%Y"), ("YYYY", "%Y"), ("yy", "%y"), ("YY", "%y"), ("MMMM", "%B"), ("MMM", "%b"), ("MM", "%m"),
        ("M", "%m"), ("dd", "%d"), ("DD", "%d"), ("d", "%d"), ("D", "%d"), ("HH", "%H"), ("H", "%H"), ("hh", "%I"),
        ("h", "%I"), ("mm", "%M"), ("ss", "%S"), (".SSSSSS", "%.f"), (".SSS", "%.f"), ("a", "%p"), ("XXX", "%#z"),
    ];
    // Every second piece is between quotes.
    let pieces: Vec<_> = text.split('\'').collect();
    let has_hours = pieces.iter().step_by(2).any(|piece| piece.contains(['H', 'h']));
    let mut pattern = String::new();
    for (at, piece) in pieces.iter().enumerate() {
        let is_doubled_quote = piece.is_empty() && at > 0 && at + 1 < pieces.len();
        if is_doubled_quote {
            pattern.push('\'');
        } else if at % 2 == 1 {
            pattern.push_str(piece);
        } else {
            // Spreadsheets write the month in small letters too.
            let piece = if has_hours { (*piece).to_owned() } else { piece.replace('m', "M") };
            let mut rest = piece.as_str();
            while let Some(first) = rest.chars().next() {
                let literal = &rest[..first.len_utf8()];
                let (from, to) =
                    LETTERS.into_iter().find(|(from, _)| rest.starts_with(from)).unwrap_or((literal, literal));
                pattern.push_str(to);
                rest = &rest[from.len()..];
            }
        }
    }
    pattern
}

impl DateFormat {
    /// Takes strftime (`%d/%m/%Y`) or the letters that Java and spreadsheets use (`dd/MM/yyyy`).
    pub fn new(text: &str) -> Option<Self> {
        let pattern = if text.contains('%') { text.to_owned() } else { strftime_of(text) };
        let has = |codes: &[&str]| codes.iter().any(|code| pattern.contains(code));
        let whole_date = has(&["%Y", "%y", "%F", "%D", "%s", "%+"]);
        if whole_date { Self::try_from(pattern).ok() } else { None }
    }

    /// The day order that this format implies for other spellings.
    pub fn order(&self) -> Option<DayOrder> {
        use chrono::format::Numeric::{Day, Month, Year};
        self.items.iter().find_map(|item| match item {
            Item::Numeric(Day, _) => Some(Some(DayOrder::DayFirst)),
            Item::Numeric(Month, _) => Some(Some(DayOrder::MonthFirst)),
            Item::Numeric(Year, _) => Some(None),
            _ => None,
        })?
    }

    pub fn parse(&self, text: &[u8]) -> Option<Moment> {
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, std::str::from_utf8(text).ok()?, self.items.iter()).ok()?;
        let has_time = parsed.hour_mod_12().is_some() || parsed.timestamp().is_some();
        let local = match has_time {
            true => parsed.to_naive_datetime_with_offset(parsed.offset().unwrap_or(0)).ok()?,
            false => parsed.to_naive_date().ok()?.and_time(NaiveTime::MIN),
        };
        // `%Y` also takes the 26 of 31/01/26, which nobody means as the year 26.
        if parsed.year().is_some_and(|year| year < 100) && !text.windows(2).any(|pair| pair == b"00") {
            return None;
        }
        Some(Moment {
            micros: local.and_utc().timestamp_micros() - i64::from(parsed.offset().unwrap_or(0)) * 1_000_000,
            has_time,
            zoned: parsed.offset().is_some() || parsed.timestamp().is_some(),
            has_nanos: local.nanosecond() % 1000 != 0,
        })
    }
}

/// The configured formats, which come first, and the day order for the built-in spellings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DateStyle {
    pub formats: Vec<DateFormat>,
    pub order: Option<DayOrder>,
}

impl DateStyle {
    #[inline]
    pub fn parse(&self, text: &[u8]) -> Option<Moment> {
        let configured = self.formats.iter().find_map(|format| format.parse(text));
        configured.or_else(|| parse_iso(text)).or_else(|| parse_spelled(text, self.order))
    }
}

/// `2026-01-31`, with or without a time.
#[inline]
pub fn parse_iso(text: &[u8]) -> Option<Moment> {
    let ([y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2], rest) = text.split_first_chunk()? else { return None };
    let year = pair(*y1, *y2)? * 100 + pair(*y3, *y4)?;
    with_time(year, pair(*m1, *m2)?, pair(*d1, *d2)?, Cursor(rest))
}

/// The usual date, `2026-01-31`, quickly, as days since 1970. `None` only means that [`DateStyle::parse`] must look.
#[inline]
pub fn plain_date(text: &[u8]) -> Option<i32> {
    /// The days before each month, and before the next year, in a year without a leap day.
    const BEFORE: [u32; 13] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
    let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = text else { return None };
    let (year, month, day) = (pair(y1, y2)? * 100 + pair(y3, y4)?, pair(m1, m2)?, pair(d1, d2)?);
    let (start, end) = (*BEFORE.get(month.checked_sub(1)? as usize)?, *BEFORE.get(month as usize)?);
    // In these years every fourth has a leap day. That day itself is left to the calendar.
    if !(1901..2100).contains(&year) || day == 0 || day > end - start {
        return None;
    }
    let leap_days = (year - 1900 - u32::from(month <= 2)) / 4;
    let since_1900 = (year - 1900) * 365 + leap_days + start + day - 1;
    Some(since_1900.cast_signed() - DAYS_FROM_1900_TO_1970)
}

/// The same for the usual time without a zone, `2026-01-31 18:00:00`, in microseconds.
#[inline]
pub fn plain_timestamp(text: &[u8]) -> Option<i64> {
    let (date, &[b' ' | b'T', h1, h2, b':', m1, m2, b':', s1, s2]) = text.split_at_checked(10)? else { return None };
    let time = micros_of_day(pair(h1, h2)?, pair(m1, m2)?, pair(s1, s2)?)?;
    Some(i64::from(plain_date(date)?) * MICROS_PER_DAY + time)
}

#[inline]
fn pair(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens * 10 + ones))
}

/// `2026/01/31`, `31.01.2026`, `31 Jan 2026`, `Jan 31, 2026`, and `01/02/2026` in the given order.
pub fn parse_spelled(text: &[u8], order: Option<DayOrder>) -> Option<Moment> {
    let (year, month, day, rest) = split_date(text, order, 4)?;
    with_time(year, month, day, rest)
}

/// Whether it would be a date if its two-digit year had a century.
pub fn has_short_year(text: &[u8]) -> bool {
    let version_like = text.contains(&b'.') && text.iter().take_while(|byte| **byte != b' ').count() != 8;
    let in_order = |order| split_date(text, Some(order), 2).and_then(|(y, m, d, rest)| with_time(2000 + y, m, d, rest));
    !version_like && [DayOrder::DayFirst, DayOrder::MonthFirst].into_iter().any(|order| in_order(order).is_some())
}

fn split_date(text: &[u8], order: Option<DayOrder>, year_digits: usize) -> Option<(u32, u32, u32, Cursor<'_>)> {
    let mut at = Cursor(text);
    if let Some(month) = at.month_name() {
        at.one_of(b" -")?;
        let day = at.digits(1, 2)?;
        at.one_of(b",");
        at.one_of(b" -")?;
        return Some((at.digits(year_digits, year_digits)?, month, day, at));
    }
    if let Some(year) = at.digits(4, 4) {
        if year_digits != 4 {
            return None;
        }
        let mark = at.one_of(b"-/.")?;
        // With dots, only two-digit parts make a date: 2026.1.3 is a version.
        let least = if mark == b'.' { 2 } else { 1 };
        let month = at.digits(least, 2)?;
        at.one_of(&[mark])?;
        return Some((year, month, at.digits(least, 2)?, at));
    }
    let first = at.digits(1, 2)?;
    let mark = at.one_of(b"./- ")?;
    let (day, month) = match at.month_name() {
        Some(month) => (first, month),
        None if mark == b' ' => return None,
        None if mark == b'.' || order? == DayOrder::DayFirst => (first, at.digits(1, 2)?),
        None => (at.digits(1, 2)?, first),
    };
    at.one_of(&[mark])?;
    Some((at.digits(year_digits, year_digits)?, month, day, at))
}

#[inline]
fn with_time(year: u32, month: u32, day: u32, mut at: Cursor<'_>) -> Option<Moment> {
    let days = NaiveDate::from_ymd_opt(year.cast_signed(), month, day)?.to_epoch_days();
    let mut moment =
        Moment { micros: i64::from(days) * MICROS_PER_DAY, has_time: false, zoned: false, has_nanos: false };
    if at.0.is_empty() {
        return Some(moment);
    }
    if let [b' ' | b'T', h1, h2, b':', m1, m2, b':', s1, s2] = *at.0 {
        moment.micros += micros_of_day(pair(h1, h2)?, pair(m1, m2)?, pair(s1, s2)?)?;
        return Some(Moment { has_time: true, ..moment });
    }
    at.one_of(b",");
    at.one_of(b" Tt")?;
    let mut hour = at.digits(1, 2)?;
    at.one_of(b":")?;
    let minute = at.digits(2, 2)?;
    let second = if at.one_of(b":").is_some() { at.digits(2, 2)? } else { 0 };
    if at.one_of(b".,").is_some() {
        let fraction = at.run(u8::is_ascii_digit);
        fraction.first()?;
        moment.micros += (0..6).fold(0, |sum, i| sum * 10 + fraction.get(i).map_or(0, |digit| i64::from(digit - b'0')));
        moment.has_nanos = fraction.iter().skip(6).any(|&digit| digit != b'0');
    }
    at.one_of(b" ");
    if let Some(half) = [(b"am", 0), (b"pm", 12)].into_iter().find_map(|(word, half)| at.word(word).then_some(half)) {
        hour = (1..=12).contains(&hour).then_some(hour % 12 + half)?;
        at.one_of(b" ");
    }
    moment.micros += micros_of_day(hour, minute, second)?;
    moment.zoned = !at.0.is_empty();
    moment.micros -= at.offset_minutes()? * 60_000_000;
    at.0.is_empty().then_some(Moment { has_time: true, ..moment })
}

#[inline]
fn micros_of_day(hour: u32, minute: u32, second: u32) -> Option<i64> {
    (hour < 24 && minute < 60 && second < 60).then(|| i64::from(hour * 3600 + minute * 60 + second) * 1_000_000)
}

/// The text that is still to be read. A method that finds nothing takes nothing.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn run(&mut self, test: fn(&u8) -> bool) -> &'a [u8] {
        let (run, rest) = self.0.split_at(self.0.iter().take_while(|byte| test(byte)).count());
        self.0 = rest;
        run
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<u32> {
        let length = self.0.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let value = |digits: &[u8]| digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
        (least..=most).contains(&length).then(|| value(self.run(u8::is_ascii_digit)))
    }

    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| bytes.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    fn word(&mut self, word: &[u8]) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    fn month_name(&mut self) -> Option<u32> {
        let name = Cursor(self.0).run(u8::is_ascii_alphabetic);
        let begins = |month: &&str| {
            name.len() >= 3 && month.as_bytes().get(..name.len()).is_some_and(|m| m.eq_ignore_ascii_case(name))
        };
        let month = MONTHS.iter().position(begins)?;
        self.0 = &self.0[name.len()..];
        u32::try_from(month + 1).ok()
    }

    fn offset_minutes(&mut self) -> Option<i64> {
        if self.0.is_empty() || self.word(b"z") || self.word(b"utc") || self.word(b"gmt") {
            return Some(0);
        }
        let sign = if self.one_of(b"+-")? == b'-' { -1 } else { 1 };
        let (hours, minutes) = match self.digits(4, 4) {
            Some(both) => (both / 100, both % 100),
            None => (self.digits(2, 2)?, if self.one_of(b":").is_some() { self.digits(2, 2)? } else { 0 }),
        };
        (hours < 24 && minutes < 60).then(|| sign * i64::from(hours * 60 + minutes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_readings_are_those_of_the_calendar() {
        let mut quick = 0;
        for year in 1895..2105 {
            for month in 0..14 {
                for day in 0..33 {
                    let date = format!("{year}-{month:02}-{day:02}");
                    let Some(days) = plain_date(date.as_bytes()) else { continue };
                    assert_eq!(Some(days), NaiveDate::from_ymd_opt(year, month, day).map(|date| date.to_epoch_days()));
                    let time = format!("{date}T23:08:59");
                    assert_eq!(plain_timestamp(time.as_bytes()), parse_iso(time.as_bytes()).map(|read| read.micros));
                    quick += 1;
                }
            }
        }
        assert_eq!(quick, 199 * 365);
        assert_eq!(plain_timestamp(b"2026-01-31 24:00:00"), None);
    }
}
