//! Tells of a source that has stopped delivering, or has left dates out.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Array, AsArray};
use arrow::datatypes::TimestampMicrosecondType;
use bytesize::ByteSize;
use humantime::format_duration;

use crate::clock::{self, Time, show_time};
use crate::compile::newest_time;
use crate::config::Freshness;
use crate::engine::{Resources, Session};
use crate::model::{Note, TableRun, Warning};
use crate::store::Table;
use crate::text::did_you_mean;
use crate::{Error, ErrorKind, Result, types};

/// When a source last delivered.
pub enum Newest {
    /// The date of the newest extract that the table has merged.
    Dated(Time),
    /// When the newest file of an undated extract was written.
    Modified(Time),
    /// The newest time in `freshness.column`, which has this name.
    Value(String, Time),
    /// That column does not tell.
    Unknown(Error),
}

impl Newest {
    /// `None` if the table does not exist.
    pub async fn in_column(table: &Table, name: &str, limits: &Freshness, resources: &Arc<Resources>) -> Option<Self> {
        let stored = table.stored.as_ref()?;
        let Some(column) = types::find(&stored.columns, name) else {
            let known = stored.columns.iter().map(|column| column.name.as_str());
            let fault = format!("the table has no column `{name}`, which freshness.column names");
            return Some(Self::Unknown(Error::config(fault).with_help(did_you_mean(name, known))));
        };
        let finding = async {
            let session = Session::over(resources, &table.location, stored)?;
            let plan = newest_time(stored.definition(), column, limits.time_zone.as_deref(), clock::now())?;
            let row = session.fetch(session.read(&plan).await?, None).await?;
            let times = row.column(0).as_primitive_opt::<TimestampMicrosecondType>().filter(|times| times.is_valid(0));
            Result::Ok(times.and_then(|times| Time::from_timestamp_micros(times.value(0))))
        };
        Some(match finding.await {
            Ok(Some(time)) => Self::Value(column.name.clone(), time),
            Ok(None) => Self::Unknown(
                Error::data(format!("{name}, which freshness.column names, has no date or time up to now"))
                    .with_help("name another column, or pin this one to a type of times"),
            ),
            Err(error) => Self::Unknown(error),
        })
    }
}

/// The limit, if there is one and the time from `earlier` to `later` is above it.
fn exceeded(limit: Option<Duration>, earlier: Time, later: Time) -> Option<Duration> {
    limit.filter(|limit| (later - earlier).to_std().is_ok_and(|time| time > *limit))
}

/// Adds the source's age to the record of a table's last load in a run. What that load has done stands even if it fails here.
pub fn judge(limits: &Freshness, newest: Option<Newest>, start: Time, record: &mut TableRun) {
    if let Some((limit, bytes)) = limits.slot_size.zip(record.slot_bytes)
        && bytes.unsigned_abs() > limit.0
    {
        let said = format!(
            "the slot held back {} of the server's log, more than freshness.slot_size, {limit}; \
             run all its tables more often, and look for a transaction that has long been open",
            ByteSize(bytes.unsigned_abs())
        );
        record.add_note(Note::warning(Warning::Slot, said));
    }

    let shown = |time: Time| time.format("%Y-%m-%d %H:%M:%S UTC");
    let (time, said) = match newest {
        None => return,
        Some(Newest::Dated(date)) => (date, format!("the newest extract is of {}", show_time(date))),
        Some(Newest::Modified(time)) => (time, format!("the extract was written at {}", shown(time))),
        Some(Newest::Value(column, time)) => (time, format!("the newest {column} is {}", shown(time))),
        Some(Newest::Unknown(error)) => {
            record.warnings.push(Warning::Stale);
            if limits.error_after.is_some() || error.kind() == ErrorKind::Config {
                return record.fail_after_commit(&error.with_kind(ErrorKind::StaleSource));
            }
            return record.notes.push(format!("stale: {}", error.message()));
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
pub fn gap_note(limits: &Freshness, before: Time, date: Time) -> Option<String> {
    let limit = format_duration(exceeded(limits.warn_after, before, date)?);
    let before = show_time(before);
    let date = show_time(date);
    Some(format!(
        "gap: there is no extract between {before} and {date}, which is longer than freshness.warn_after, {limit}"
    ))
}
