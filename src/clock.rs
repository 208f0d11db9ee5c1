//! Run starts, execution ids, and times as users write them.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, SecondsFormat, TimeDelta, Timelike, Utc};
use parking_lot::Mutex;

use crate::{Error, Result};

/// An instant in UTC.
pub type Time = DateTime<Utc>;

/// The present, in whole milliseconds.
pub fn now() -> Time {
    let now = Utc::now();
    now.with_nanosecond(now.nanosecond() / 1_000_000 * 1_000_000).unwrap_or(now)
}

/// Hands out run starts that only go up.
#[derive(Debug, Default)]
pub struct Clock {
    last: Mutex<Option<Time>>,
}

impl Clock {
    /// A start that is later than every start handed out before, and than `after` unless that is [far ahead](is_far_ahead).
    pub fn start_after(&self, after: Option<Time>) -> Time {
        let after = after.filter(|after| !is_far_ahead(*after));
        let mut last = self.last.lock();
        let start = (*last).max(after).map_or_else(now, |floor| now().max(floor + TimeDelta::milliseconds(1)));
        *last = Some(start);
        start
    }

    /// `start`, unless a table's last run started no earlier.
    pub fn start_on(&self, start: Time, last_start: Option<Time>) -> Time {
        let is_too_early = last_start.is_some_and(|last| start <= last && !is_far_ahead(last));
        if is_too_early { self.start_after(last_start) } else { start }
    }
}

/// A run's start as the number `yyMMddHHmmssSSS`.
pub fn execution_id(start: Time) -> i64 {
    let year = start.year().rem_euclid(100).unsigned_abs();
    let pairs = [year, start.month(), start.day(), start.hour(), start.minute(), start.second()];
    pairs.into_iter().fold(0, |id, pair| id * 100 + i64::from(pair)) * 1000 + i64::from(start.timestamp_subsec_millis())
}

/// The start that an execution id stands for.
pub fn start_of(execution_id: i64) -> Option<Time> {
    NaiveDateTime::parse_from_str(&format!("20{execution_id:015}"), "%Y%m%d%H%M%S%3f").ok().map(|start| start.and_utc())
}

/// Reads a date as `{date}` spells it in a path.
pub fn parse_extract_date(text: &str) -> Option<Time> {
    let day = |format| NaiveDate::parse_from_str(text, format).ok().map(NaiveDateTime::from);
    let time = match text.len() {
        8 if text.bytes().all(|b| b.is_ascii_digit()) => day("%Y%m%d"),
        10 => day("%Y-%m-%d"),
        17 => NaiveDateTime::parse_from_str(text, "%Y-%m-%dT%H%M%S").ok(),
        _ => None,
    };
    time.map(|time| time.and_utc())
}

/// The shortest ISO spelling: the date alone at midnight.
pub fn show_time(time: Time) -> String {
    if time.num_seconds_from_midnight() == 0 && time.nanosecond() == 0 {
        time.date_naive().to_string()
    } else {
        time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
    }
}

/// Whether a time is further ahead than any zone or any drift of a clock can explain.
pub fn is_far_ahead(time: Time) -> bool {
    time > now() + TimeDelta::days(1)
}

/// Refuses a run time that would block the runs after it.
pub fn check_not_ahead(time: Time, what: &str) -> Result<()> {
    if !is_far_ahead(time) {
        return Ok(());
    }
    Err(Error::config(format!("{what} is {}, more than a day ahead of the clock", show_time(time)))
        .with_help("correct the date: a run time in the future would block every run before it"))
}
