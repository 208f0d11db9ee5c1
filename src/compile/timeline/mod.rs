//! A timeline: every delivered copy of a table, with each unchanged row stored once and no key.
//!
//! A stored row is a stretch of snapshots, and the list of all snapshots is in the table's state.

mod change;
mod history;
mod layout;
mod read;

use serde::Serialize;

use super::reading::{Comparison, DiffPlan, EarlierRows, HistoryPlan, Moment, RunMark, StandingRows};
use super::templates::{Steps, quoted, template};
use super::{Basis, Expectation, LoadFacts, Plan, ReadPlan, RowMeaning, StrategyCompiler, Traits};
use crate::Result;
use crate::clock::Time;
use crate::model::{Definition, Key, RunValues, Split, Timestamp, timestamp};
use crate::syntax::identifier;
use crate::types::{self, Column};

pub use change::relist;
pub use layout::TimelineColumns;
pub use read::{Form, TimelineRead, read};

pub struct TimelineCompiler;

/// What every template in `sql/timeline/` knows.
#[derive(Serialize)]
struct TimelineContext {
    /// The columns that come from the source, without the timestamp.
    columns: Vec<String>,
    /// `None` if the rows do not bring their timestamp.
    timestamp_column: Option<String>,
    from: String,
    to: String,
    count: String,
}

impl TimelineContext {
    fn new(timeline: &TimelineColumns, has_timestamp_column: bool) -> Self {
        let [from, to, count] = timeline.names.system_columns().map(|name| identifier(&name));
        Self {
            columns: quoted(&types::names(&timeline.values)),
            timestamp_column: has_timestamp_column.then(|| identifier(&timeline.names.timestamp_column)),
            from,
            to,
            count,
        }
    }
}

/// The value columns of the snapshot that is in force at a time.
fn values_at(table: Definition<'_>, time: Timestamp) -> Result<ReadPlan> {
    let plan = read(table, &TimelineRead { form: Form::LastSnapshot, key: &[], from: None, to: Some(time) })?;
    Ok(ReadPlan { columns: Some(types::names(&TimelineColumns::of(table)?.values)), ..plan })
}

impl StrategyCompiler for TimelineCompiler {
    fn traits(&self) -> Traits {
        Traits {
            builds_on_stored_rows: true,
            takes_older_extracts: true,
            keeps_history: true,
            tells_past_from_rows: true,
            row_meaning: RowMeaning::Stretch,
        }
    }

    fn expectation(&self, basis: &Basis<'_>) -> Result<Expectation> {
        layout::expectation(basis)
    }

    fn load(&self, basis: &Basis<'_>, facts: &LoadFacts<'_>) -> Result<Plan> {
        change::add(basis, facts)
    }

    fn source_columns(&self, table: Definition<'_>) -> Vec<Column> {
        TimelineColumns::of(table).map(|timeline| timeline.with_timestamp()).unwrap_or_default()
    }

    fn split(&self, table: Definition<'_>) -> Result<Split> {
        let timeline = TimelineColumns::of(table)?;
        timeline.split(&timeline.ticks(table.state)?)
    }

    fn invariants(&self, table: Definition<'_>) -> Result<ReadPlan> {
        let timeline = TimelineColumns::of(table)?;
        let mut steps = Steps::new(&TimelineContext::new(&timeline, true));
        steps.stage(template!("timeline/known"))?;
        steps.stage(template!("verify/listed"))?;
        steps.invariant(template!("verify/wrong_stretches"))?;
        steps.invariant(template!("verify/split_stretches"))?;
        let known = timestamp::to_list(&timeline.ticks(table.state)?, timeline.data_type())?;
        Ok(ReadPlan::new(steps.finish(&timeline.with_timestamp())?, vec![("known_timestamps".into(), known)]))
    }

    fn as_of(&self, table: Definition<'_>, time: Time) -> Result<Option<ReadPlan>> {
        values_at(table, Timestamp::Instant(time)).map(Some)
    }

    fn as_it_was(&self, table: Definition<'_>, moment: Moment) -> Result<Option<EarlierRows>> {
        let timeline = TimelineColumns::of(table)?;
        let mut ticks = timeline.ticks(table.state)?;
        ticks.retain(|&tick| Some(tick) <= moment.last_snapshot);
        let mut steps = Steps::new(&TimelineContext::new(&timeline, true));
        steps.view(template!("timeline/read/as_it_was"))?;
        let run = vec![("last_snapshot".into(), timestamp::to_scalar(ticks.last().copied(), timeline.data_type())?)];
        Ok(Some(EarlierRows {
            read: ReadPlan::new(steps.finish(&timeline.with_timestamp())?, run),
            timestamps: Some(timestamp::to_property(&ticks, timeline.data_type())),
        }))
    }

    fn history(&self, table: Definition<'_>, key: &Key) -> Result<Option<HistoryPlan>> {
        let timeline = TimelineColumns::of(table)?;
        let ticks = timeline.ticks(table.state)?;
        let key_columns = key.columns.clone();
        let tell = Box::new(move |stretches: &_| history::tell(stretches, &timeline, &ticks, &key_columns));
        Ok(Some(HistoryPlan { read: ReadPlan::rows_of(key)?, tell }))
    }

    /// It holds the last snapshot that the run added against the one before its first.
    fn diff(&self, table: Definition<'_>, run: RunMark) -> Result<Option<DiffPlan>> {
        let Some((first, last)) = run.snapshots else { return Ok(None) };
        let timeline = TimelineColumns::of(table)?;
        let at = |tick| values_at(table, Timestamp::from_tick(tick, timeline.data_type()));
        let before = timeline.ticks(table.state)?.into_iter().rfind(|&tick| tick < first);
        Ok(Some(DiffPlan::Sides {
            old_rows: before.map(at).transpose()?,
            new_rows: at(last)?,
            comparison: Comparison { columns: timeline.values, key: Vec::new(), has_late_rows: false },
        }))
    }

    fn standing_rows(&self, table: Definition<'_>) -> Result<StandingRows> {
        Ok(StandingRows { read: None, columns: table.columns.to_vec(), key: Vec::new() })
    }

    fn restate_erased(&self, table: Definition<'_>, steps: &mut Steps) -> Result<(&'static str, RunValues)> {
        Ok(("inserted", change::rejoin_erased(table, steps)?))
    }
}
