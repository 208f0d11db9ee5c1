//! Reads a stored timeline.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::prelude::DataFrame;

use super::{Timestamp, stamp};
use crate::compile::timeline::{self, Form};
use crate::compile::{Step, TimelineLayout, source_columns};
use crate::engine::{Resources, Session, constants, stored_rows};
use crate::source::values::date::MICROS_PER_DAY;
use crate::store::{Location, Stored};
use crate::{Error, Result, audit};

pub struct Timeline {
    location: Location,
    stored: Arc<Stored>,
    pub layout: TimelineLayout,
}

/// Which part of a timeline to read, and in which form.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub form: Form,
    pub key: &'a [(String, String)],
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
}

impl Request<'_> {
    /// The snapshot in force at a time.
    pub fn at(time: Timestamp) -> Self {
        Self { form: Form::LastSnapshot, key: &[], from: None, to: Some(time) }
    }
}

impl Timeline {
    pub fn of(location: &Location, stored: &Arc<Stored>) -> Result<Self> {
        let mut values = source_columns(stored);
        let (names, stamp) = stored.state.timeline.clone().zip(values.pop()).ok_or_else(|| {
            Error::table(format!("{location} is not a timeline: its strategy is {}", stored.state.strategy))
                .with_help("read it with `pipetree query`, or choose another place for the timeline")
        })?;
        Ok(Self {
            location: location.clone(),
            stored: stored.clone(),
            layout: TimelineLayout { names, values, kind: stamp.kind, is_delivered: true },
        })
    }

    pub fn ticks(&self) -> Result<Vec<i64>> {
        stamp::from_property(self.stored.state.timestamps.as_deref(), &self.layout.kind)
            .map_err(|error| error.at(&self.location))
    }

    pub fn timestamps(&self) -> Result<Vec<Timestamp>> {
        Ok(self.ticks()?.into_iter().map(|tick| Timestamp::from_tick(tick, &self.layout.kind)).collect())
    }

    pub fn steps(&self, request: Request<'_>) -> Result<Vec<Step>> {
        timeline::read(&self.layout, &audit::Key::resolve(&self.layout.values, request.key)?.columns, request.form)
    }

    pub async fn read(&self, request: Request<'_>, resources: &Arc<Resources>) -> Result<DataFrame> {
        let (kind, ticks) = (&self.layout.kind, self.ticks()?);
        let tick =
            |bound: Option<Timestamp>| bound.filter(|_| !ticks.is_empty()).map(|bound| bound.tick(kind)).transpose();
        let (from, to) = (tick(request.from)?, tick(request.to)?);
        // On a timeline of dates, a bound with a time of day moves inward to a whole day.
        let unit = if *kind == DataType::Date32 { MICROS_PER_DAY } else { 1 };
        let from = from.map(|tick| tick.saturating_add(unit - 1).div_euclid(unit) * unit);
        let to = to.map(|tick| tick.div_euclid(unit) * unit);
        let bound_kind = if kind.is_integer() { &DataType::Int64 } else { kind };
        let mut values = audit::Key::resolve(&self.layout.values, request.key)?.values();
        values.push(("known_timestamps".into(), stamp::to_list(&ticks, kind)?));
        values.push(("from_time".into(), stamp::to_scalar(from, bound_kind)?));
        values.push(("to_time".into(), stamp::to_scalar(to, bound_kind)?));

        let session = Session::new(resources, self.stored.rows());
        session.bind("target", stored_rows(&self.location, &self.stored, |_| true)?)?;
        session.bind("run", constants(values)?)?;
        session.read(&self.steps(request)?).await
    }

    /// The value columns of the snapshot in force at a time.
    pub async fn values_at(&self, time: Timestamp, resources: &Arc<Resources>) -> Result<DataFrame> {
        let values = self.layout.values.iter().map(|column| datafusion::prelude::ident(&column.name));
        Ok(self.read(Request::at(time), resources).await?.select(values.collect::<Vec<_>>())?)
    }
}
