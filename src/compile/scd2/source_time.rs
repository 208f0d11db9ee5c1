//! A column of dates or times from which validity comes.

use arrow::datatypes::DataType;
use chrono::TimeDelta;
use serde::Serialize;

use crate::clock::Time;
use crate::compile::ReadPlan;
use crate::compile::layout::{Layout, required};
use crate::compile::templates::{Steps, template};
use crate::compile::{Finding, LoadFacts, Plan};
use crate::config::Merge;
use crate::model::Definition;
use crate::model::SourceTime;
use crate::syntax::{identifier, literal};
use crate::types::{self, Column, time_value};
use crate::{Error, Result};

/// How far a source's clock may be ahead of ours.
const CLOCK_DRIFT: TimeDelta = TimeDelta::minutes(5);

/// Reads the newest time that a column has up to `now`. `zone` is that of the times that have none.
pub fn newest_time(table: Definition<'_>, column: &Column, zone: Option<&str>, now: Time) -> Result<ReadPlan> {
    let mut steps = Steps::new(&minijinja::context! { time => TimeColumn::new(column, zone.unwrap_or("UTC")) });
    steps.view(template!("audit/newest"))?;
    Ok(ReadPlan::new(steps.finish(table.columns)?, vec![("latest".into(), time_value(Some(now + CLOCK_DRIFT)))]))
}

/// What the macro `instant` knows of such a column.
#[derive(Serialize)]
pub struct TimeColumn {
    #[serde(skip)]
    pub name: String,
    /// That name in quotes.
    pub column: String,
    kind: TimeKind,
    /// The zone of a value that has none, as a SQL string.
    zone: String,
    is_utc: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum TimeKind {
    Zoned,
    Local,
    Date,
    /// Text, as JSON has its times, or a type that cannot be a time.
    Other,
}

impl TimeColumn {
    pub fn new(column: &Column, zone: &str) -> Self {
        let kind = match &column.data_type {
            DataType::Timestamp(_, Some(_)) => TimeKind::Zoned,
            DataType::Timestamp(_, None) => TimeKind::Local,
            DataType::Date32 => TimeKind::Date,
            _ => TimeKind::Other,
        };
        let name = column.name.clone();
        Self { column: identifier(&name), name, kind, zone: literal(zone), is_utc: zone == "UTC" }
    }

    /// The column that `merge.valid_from` names, which every delivery must have.
    pub fn of_merge(config: &Merge, layout: &Layout, facts: &LoadFacts<'_>) -> Result<Option<Self>> {
        let Some(name) = &config.valid_from else { return Ok(None) };
        required(facts.delivered, std::slice::from_ref(name), "merge.valid_from")?;
        let zone = config.time_zone.as_deref().unwrap_or("UTC");
        Ok(types::find(&layout.source, name).map(|column| Self::new(column, zone)))
    }

    /// Whether its type leaves open that a value is no date or time.
    pub fn needs_check(&self) -> bool {
        self.kind == TimeKind::Other
    }

    /// Whether a value may stand for two instants, as the clocks go back.
    pub fn can_come_twice(&self) -> bool {
        !self.is_utc && matches!(self.kind, TimeKind::Local | TimeKind::Other)
    }

    pub fn add_check(&self, steps: &mut Steps) -> Result<()> {
        if self.needs_check() { steps.guard(template!("scd2/time/not_times"), not_times) } else { Ok(()) }
    }
}

fn not_times(finding: &Finding<'_>) -> Error {
    let fault = format!("in {}, the column that merge.valid_from names is no date or time", finding.source);
    let help = "deliver times like 2026-01-31 or 2026-01-31T18:00:00Z; for another spelling, pin the column to timestamp \
        under `columns:`; for numbers, set `timestamp_format` on the system to epoch_seconds, epoch_millis or epoch_micros";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}

pub fn refuses_future(config: &Merge) -> bool {
    config.valid_from.is_some() && !config.allow_future
}

/// It reads the step `accepted` of a change feed, and otherwise `changes`.
pub fn add_guard_on_future(steps: &mut Steps, config: &Merge) -> Result<()> {
    if refuses_future(config) { steps.guard(template!("scd2/time/in_future"), in_future) } else { Ok(()) }
}

fn in_future(finding: &Finding<'_>) -> Error {
    let fault = format!("{} has times that are more than five minutes ahead of the clock", finding.source);
    let help = "correct them; if they are local times, set `time_zone` on the system, with --rekey if the table has been loaded; \
        if they are meant, set `allow_future: true` under `merge`";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}

/// Gives a plan what its steps need to know of the source's times, and tells the reader of that.
pub fn complete(plan: &mut Plan, config: &Merge, facts: &LoadFacts<'_>) {
    if let Some((column, zone)) = config.valid_from.as_ref().zip(config.time_zone.as_ref()) {
        plan.brief.push(format!("A value of {column} without an offset is a time in {zone}."));
    }
    if refuses_future(config) {
        plan.brief.push("The run fails if a change is more than five minutes ahead of the clock.".into());
    }
    add_latest_time(plan, config, facts);
}

/// Gives `run` the time that the guards against the future compare with.
pub fn add_latest_time(plan: &mut Plan, config: &Merge, facts: &LoadFacts<'_>) {
    if refuses_future(config) {
        plan.run.push(("latest_time".into(), time_value(Some(facts.start + CLOCK_DRIFT))));
    }
}

pub fn remembered(config: &Merge) -> Option<SourceTime> {
    let ignored = if config.is_feed() { config.ignore_columns.clone() } else { Vec::new() };
    let zone = config.time_zone.clone();
    let by_sequence = config.is_feed() && config.is_by_sequence();
    Some(SourceTime { column: config.valid_from.clone()?, is_feed: config.is_feed(), ignored, zone, by_sequence })
}
