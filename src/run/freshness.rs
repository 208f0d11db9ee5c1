//! Tells of a source that has stopped delivering, or has left dates out.

use std::time::Duration;

use humantime::format_duration;

use crate::clock::{Time, show_time};
use crate::config::Freshness;
use crate::model::{TableRun, Warning};
use crate::{Error, ErrorKind};

/// When a source last delivered.
#[derive(Clone, Copy)]
pub enum Newest {
    /// The date of the newest extract that the table has merged.
    Dated(Time),
    /// When the newest file of an undated extract was written.
    Modified(Time),
}

/// The limit, if there is one and the time from `earlier` to `later` is above it.
fn exceeded(limit: Option<Duration>, earlier: Time, later: Time) -> Option<Duration> {
    limit.filter(|limit| (later - earlier).to_std().is_ok_and(|time| time > *limit))
}

/// Adds the source's age to the record of a table's last load in a run. What that load has done stands even if it fails here.
pub fn judge(limits: Freshness, newest: Newest, start: Time, record: &mut TableRun) {
    let (time, said) = match newest {
        Newest::Dated(date) => (date, format!("the newest extract is of {}", show_time(date))),
        Newest::Modified(time) => {
            (time, format!("the extract was written at {}", time.format("%Y-%m-%d %H:%M:%S UTC")))
        }
    };
    record.source_age_ms = Some((start - time).num_milliseconds());
    if let Some(limit) = exceeded(limits.error_after, time, start) {
        let message = format!("{said}, which is older than freshness.error_after, {}", format_duration(limit));
        let help = "find out why nothing newer has been delivered; the table has what there is";
        record.fail_after_commit(&Error::new(ErrorKind::StaleSource, message).with_help(help));
        record.warnings.push(Warning::Stale);
    } else if let Some(limit) = exceeded(limits.warn_after, time, start) {
        record
            .notes
            .push(format!("stale: {said}, which is older than freshness.warn_after, {}", format_duration(limit)));
        record.warnings.push(Warning::Stale);
    }
}

/// The note for a dated extract that comes long after the one before it.
pub fn gap_note(limits: Freshness, before: Time, date: Time) -> Option<String> {
    let limit = format_duration(exceeded(limits.warn_after, before, date)?);
    let before = show_time(before);
    let date = show_time(date);
    Some(format!(
        "gap: there is no extract between {before} and {date}, which is longer than freshness.warn_after, {limit}"
    ))
}
