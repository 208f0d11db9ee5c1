//! scd2: one row for each version of a key, with the time in which it was valid.
//!
//! An extract with one state for each key is merged by [`versions`], and a change feed by [`feed`]. [`import`] creates the
//! table from the history that another tool has kept.

mod chain;
mod event_time;
mod feed;
mod feed_past;
mod history;
mod ignored;
pub(super) mod import;
pub(super) mod source_time;
pub(super) mod squash;
mod truncates;
mod versions;

use minijinja::context;

use super::changes::OwnChanges;
use super::merge::MergeOptions;
use super::reading::{Comparison, DiffPlan, EarlierRows, HistoryPlan, Moment, RunMark, StandingRows};
use super::stamped::Keys;
use super::templates::{Steps, quoted, template};
use super::{Basis, LoadFacts, Plan, ReadPlan, RowMeaning, StrategyCompiler, Traits, merge, stamped, unknown_member};
use crate::Result;
use crate::clock::{self, Time};
use crate::model::{Definition, Key, Split, audit_columns};
use crate::text::has_name;
use crate::types::{self, time_value};

pub struct Scd2;

/// Whether the table is or was a change feed, so that its versions are in the order of their times, and not of the runs.
fn has_events(table: Definition<'_>) -> bool {
    table.state.is_feed() || table.state.rows_tell_from.is_some()
}

/// Closed versions have files of their own, so most runs never have to read or rewrite them.
fn by_currency() -> Split {
    Split::Partition("_is_current".into())
}

impl StrategyCompiler for Scd2 {
    fn traits(&self) -> Traits {
        Traits {
            builds_on_stored_rows: true,
            takes_older_extracts: false,
            keeps_history: true,
            tells_past_from_rows: true,
            row_meaning: RowMeaning::Version,
        }
    }

    fn load(&self, basis: &Basis<'_>, facts: &LoadFacts<'_>) -> Result<Plan> {
        let merge = MergeOptions::resolve(basis, facts, audit_columns::stamp_and_validity(), &[])?;
        let config = merge.config;
        let mut plan = match config.is_feed() {
            true => feed::load(basis, facts, merge)?,
            false => versions::load(basis, facts, merge)?,
        };
        plan.next.split = by_currency();
        plan.next.state.valid_from = source_time::remembered(config);
        let refreshed = &mut plan.next.state.refreshed_columns;
        for name in &config.ignore_columns {
            if !config.is_feed() && !has_name(refreshed, name) {
                refreshed.push(name.clone());
            }
        }
        let was_feed = basis.remembered().is_some_and(|state| state.is_feed());
        if basis.flags.rekey && (was_feed || config.is_feed()) {
            plan.next.state.rows_tell_from = Some(facts.start);
        }
        Ok(plan)
    }

    fn split(&self, _: Definition<'_>) -> Result<Split> {
        Ok(by_currency())
    }

    fn invariants(&self, table: Definition<'_>) -> Result<ReadPlan> {
        stamped::invariants(table, Keys::Versioned)
    }

    fn as_of(&self, _: Definition<'_>, time: Time) -> Result<Option<ReadPlan>> {
        ReadPlan::of_template(template!("audit/valid_then"), vec![("as_of".into(), time_value(Some(time)))]).map(Some)
    }

    fn begun_by(&self, _: Definition<'_>, time: Time) -> Result<Option<ReadPlan>> {
        ReadPlan::of_template(template!("audit/begun_by"), vec![("as_of".into(), time_value(Some(time)))]).map(Some)
    }

    fn new_rows(&self, table: Definition<'_>, since: Option<Time>) -> Result<Option<ReadPlan>> {
        table.state.is_feed().then(|| feed_past::new_rows(table, since)).transpose()
    }

    fn as_it_was(&self, table: Definition<'_>, moment: Moment) -> Result<Option<EarlierRows>> {
        match table.state.is_feed() {
            true => feed_past::as_it_was(table, moment).map(Some),
            false => EarlierRows::by_stamps(template!("scd2/as_it_was"), moment).map(Some),
        }
    }

    fn history(&self, table: Definition<'_>, key: &Key) -> Result<Option<HistoryPlan>> {
        merge::require_business_key(table, &key.columns)?;
        let mut columns = stamped::source_columns(table);
        // A version may have those of a later run.
        columns.retain(|column| !table.state.latest_columns.ever.contains(&column.name));
        let key_columns = key.columns.clone();
        let tell = match (has_events(table), table.state.rekeyed_at) {
            (true, _) => history::of_events,
            (false, Some(_)) => history::of_rekeyed_versions,
            (false, None) => history::of_versions,
        };
        let tell = Box::new(move |rows: &_| Ok(tell(rows, &columns, &key_columns)));
        Ok(Some(HistoryPlan { read: ReadPlan::rows_of(key)?, tell }))
    }

    /// Each version says which run opened it and which closed it.
    fn diff(&self, table: Definition<'_>, run: RunMark) -> Result<Option<DiffPlan>> {
        let started_at = clock::start_of(run.execution_id);
        if started_at < table.state.rows_tell_from {
            return Ok(None);
        }
        let values = vec![
            ("execution_id".to_owned(), run.execution_id.into()),
            ("started_at".to_owned(), time_value(started_at)),
        ];
        let comparison = Comparison {
            columns: stamped::source_columns(table),
            key: table.state.business_key.clone(),
            has_late_rows: true,
        };
        if table.state.is_feed() {
            return Ok(Some(DiffPlan::Listed { changes: feed_past::diff(table, values)?, comparison }));
        }
        Ok(Some(DiffPlan::Sides {
            old_rows: Some(ReadPlan::of_template(template!("audit/closed_by_run"), values.clone())?),
            new_rows: ReadPlan::of_template(template!("audit/opened_by_run"), values)?,
            comparison,
        }))
    }

    fn changes(&self, table: Definition<'_>) -> Result<Option<OwnChanges>> {
        let state = table.state;
        let columns = stamped::source_columns(table);
        let mut steps = Steps::new(&context! {
            key => quoted(&state.business_key),
            columns => quoted(&types::names(&columns)),
            unknown_member => state.unknown_member,
            has_events => has_events(table),
        });
        steps.view(template!("audit/version_changes"))?;
        let run = if state.unknown_member {
            unknown_member::run_values(table.columns, &state.business_key)?
        } else {
            Vec::new()
        };
        Ok(Some(OwnChanges {
            read: ReadPlan::new(steps.finish(table.columns)?, run),
            comparison: Comparison { columns, key: state.business_key.clone(), has_late_rows: false },
        }))
    }

    fn standing_rows(&self, table: Definition<'_>) -> Result<StandingRows> {
        stamped::standing_rows(table, Keys::Versioned)
    }
}
