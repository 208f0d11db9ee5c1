//! Dates in the names of files.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use chrono::{Datelike, NaiveDate, NaiveTime};
use regex::Regex;

use crate::clock::{self, Time};

/// The spellings of a day that have one meaning.
const DAY: &str = r"\d{4}[-_.]\d{1,2}[-_.]\d{1,2}|\d{2}\.\d{2}\.\d{4}|\d{8}";
const TIME: &str = r"[T_ -]?\d{2}[-:._]?\d{2}(?:[-:._]?\d{2})?Z?";

/// What `{date}` matches. Digits after a day are its time only if the rest of the path has no other use for them.
pub static DATE: LazyLock<String> = LazyLock::new(|| format!(r"\d{{4}}-\d{{2}}-\d{{2}}T\d{{6}}|(?:{DAY})(?:{TIME})??"));

static DAY_AND_TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?-u)({DAY})({TIME})?")).expect("the pattern is valid"));

/// A year with what may stand beside it: a month, a quarter, a week, or a day and a month in either order.
static PERIOD: LazyLock<Regex> = LazyLock::new(|| {
    let part = r"(?:\d{1,2}|[qwh]\d{1,2}|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)";
    Regex::new(&format!(r"(?i-u)(?:{part}[-_. ]?){{0,2}}(?:19|20)\d\d(?:[-_./ ]?{part})?"))
        .expect("the pattern is valid")
});

fn parse_day(text: &str) -> Option<NaiveDate> {
    if text.as_bytes()[2] == b'.' {
        return NaiveDate::parse_from_str(text, "%d.%m.%Y").ok();
    }
    let format = if text.bytes().all(|byte| byte.is_ascii_digit()) { "%Y%m%d" } else { "%Y-%m-%d" };
    NaiveDate::parse_from_str(&text.replace(['_', '.'], "-"), format).ok()
}

fn parse_time(text: &str) -> Option<NaiveTime> {
    // `_0001` is the number of a part, and not a minute past midnight.
    if text[1..].parse().is_ok_and(|number: u32| (1..10).contains(&number)) && !text.starts_with('T') {
        return None;
    }
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    NaiveTime::parse_from_str(&format!("{digits:0<6}"), "%H%M%S").ok()
}

/// The date that all of this text spells.
pub fn parse(text: &str) -> Option<Time> {
    let found = DAY_AND_TIME.captures(text).filter(|found| found[0].len() == text.len())?;
    let time = found.get(2).map_or(Some(NaiveTime::MIN), |time| parse_time(time.as_str()))?;
    Some(parse_day(&found[1])?.and_time(time).and_utc())
}

/// Whether the first two extracts of a day, with these spellings, are more likely its parts 1001 and 1002 than two minutes.
pub fn are_numbered_parts(first: &str, second: &str) -> bool {
    let number = |spelling: &str| {
        let found = DAY_AND_TIME.captures(spelling)?;
        let digits = found.get(2)?.as_str().trim_start_matches(['_', '-', ' ']);
        Some((parse_day(&found[1])?, digits.parse::<u32>().ok()?))
    };
    let (Some((day, first)), Some((next_day, second))) = (number(first), number(second)) else { return false };
    day == next_day && first % 1000 <= 1 && second == first + 1
}

/// Whether no digit touches this part of a path.
fn stands_alone(path: &str, place: &Range<usize>) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    !path[..place.start].ends_with(is_digit) && !path[place.end..].starts_with(is_digit)
}

/// The last date in a path, and where it stands. Digits that no extract could have for its date do not count.
fn last_date(path: &str) -> Option<(Time, Range<usize>)> {
    let mut last = None;
    for found in DAY_AND_TIME.captures_iter(path) {
        for spelling in [found.get(0), found.get(1)].into_iter().flatten() {
            let stands_alone = stands_alone(path, &spelling.range());
            let is_likely = |date: &Time| date.year() >= 1970 && clock::check_not_ahead(*date, "").is_ok();
            if let Some(date) = parse(spelling.as_str()).filter(|date| stands_alone && is_likely(date)) {
                last = Some((date, spelling.range()));
                break;
            }
        }
    }
    last
}

pub fn date_in(path: &str) -> Option<Time> {
    last_date(path).map(|(date, _)| date)
}

/// The path with `{date}` in the place of its last date.
pub fn dated_name(path: &str) -> Option<String> {
    last_date(path).map(|(_, place)| format!("{}{{date}}{}", &path[..place.start], &path[place.end..]))
}

/// The path with its last date in one spelling.
pub fn with_usual_date(path: &str) -> String {
    let Some((date, place)) = last_date(path) else { return path.to_owned() };
    format!("{}{}{}", &path[..place.start], date.format("%Y-%m-%dT%H%M%S"), &path[place.end..])
}

/// The path with `{date}` that would name these files one by one, if they differ only by a date.
pub fn looks_dated(names: &[&str]) -> Option<String> {
    let first = dated_name(names.first()?)?;
    names.iter().all(|name| dated_name(name).as_ref() == Some(&first)).then_some(first)
}

/// The same if any two of the files begin alike and then have different dates. What else differs becomes a `*`.
pub fn path_of_copies(names: &[String]) -> Option<String> {
    path_of_differing(names, last_date)
}

/// The same for files that are named after a month, a year or the like, which `{date}` does not read.
pub fn path_of_periods(names: &[String]) -> Option<String> {
    path_of_differing(names, |name| {
        let period = PERIOD.find_iter(name).filter(|period| stands_alone(name, &period.range())).last()?;
        last_date(name).is_none().then(|| (period.as_str().to_owned(), period.range()))
    })
}

/// `date_of` gives a name's date, and where it stands.
fn path_of_differing<D: PartialEq + Clone>(
    names: &[String],
    date_of: impl Fn(&str) -> Option<(D, Range<usize>)>,
) -> Option<String> {
    let mut seen = HashMap::new();
    for name in names {
        let Some((date, place)) = date_of(name) else { continue };
        let (start, end) = (&name[..place.start], &name[place.end..]);
        let (first_date, first_end) = seen.entry(start).or_insert((date.clone(), end));
        if *first_date != date {
            let extension = end.rfind('.').map_or("", |dot| &end[dot..]);
            let any = if end.starts_with('/') { "/*" } else { "*" };
            return Some(if *first_end == end {
                format!("{start}{{date}}{end}")
            } else {
                format!("{start}{{date}}{any}{extension}")
            });
        }
    }
    None
}
