//! The plans that give a timeline's rows or its snapshots back.

use arrow::datatypes::DataType;
use serde::Serialize;

use super::{TimelineColumns, TimelineContext};
use crate::Result;
use crate::compile::ReadPlan;
use crate::compile::templates::{Steps, quoted, template};
use crate::model::{Definition, Key, Timestamp, timestamp};
use crate::types::parse::date::MICROS_PER_DAY;

/// What to give back of a timeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Its own rows.
    Stretches,
    /// The snapshots within the bounds.
    Snapshots,
    /// The last of those.
    LastSnapshot,
}

/// Which part of a timeline to read, and in which form.
pub struct TimelineRead<'a> {
    pub form: Form,
    /// Only the rows that have these values in these columns are read.
    pub key: &'a [(String, String)],
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
}

#[derive(Serialize)]
struct ReadContext {
    #[serde(flatten)]
    timeline: TimelineContext,
    key: Vec<String>,
    ordered: bool,
    last_only: bool,
}

pub fn read(table: Definition<'_>, reading: &TimelineRead<'_>) -> Result<ReadPlan> {
    let timeline = TimelineColumns::of(table)?;
    let data_type = timeline.data_type();
    let ticks = timeline.ticks(table.state)?;
    let key = Key::resolve(&timeline.values, reading.key)?;
    let mut steps = Steps::new(&ReadContext {
        timeline: TimelineContext::new(&timeline, true),
        key: quoted(&key.columns),
        ordered: reading.form == Form::Stretches,
        last_only: reading.form == Form::LastSnapshot,
    });
    let mut run = key.values();
    steps.view(template!("timeline/read/matching"))?;

    if reading.form != Form::Stretches {
        steps.stage(template!("timeline/known"))?;
        steps.stage(template!("timeline/read/chosen"))?;
        steps.view(template!("timeline/read/expanded"))?;

        // A timeline without snapshots has no type yet that a bound could fail to fit.
        let tick = |bound: Option<Timestamp>| match bound {
            Some(at) if !ticks.is_empty() => at.tick(data_type).map(Some),
            _ => Ok(None),
        };
        // On a timeline of dates, a bound with a time of day moves inward to a whole day.
        let unit = if *data_type == DataType::Date32 { MICROS_PER_DAY } else { 1 };
        let from = tick(reading.from)?.map(|tick| tick.saturating_add(unit - 1).div_euclid(unit) * unit);
        let to = tick(reading.to)?.map(|tick| tick.div_euclid(unit) * unit);
        let bound_type = if data_type.is_integer() { &DataType::Int64 } else { data_type };
        run.push(("known_timestamps".into(), timestamp::to_list(&ticks, data_type)?));
        run.push(("from_time".into(), timestamp::to_scalar(from, bound_type)?));
        run.push(("to_time".into(), timestamp::to_scalar(to, bound_type)?));
    }
    Ok(ReadPlan::new(steps.finish(&timeline.with_timestamp())?, run))
}
