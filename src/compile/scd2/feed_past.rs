//! What a change feed's own rows tell of its past: the table as it was, a run's changes, and the events since a run.

use serde::Serialize;

use super::chain;
use super::feed::Derivation;
use super::ignored::Ignored;
use super::source_time::TimeColumn;
use crate::clock::Time;
use crate::compile::merge::{CarriedColumn, Carrying, OrderPart};
use crate::compile::reading::{EarlierRows, Moment};
use crate::compile::templates::{Steps, quoted, template};
use crate::compile::{ReadPlan, stamped};
use crate::model::{Definition, RunValues, SourceTime};
use crate::types::{self, time_value};
use crate::{Error, Result};

#[derive(Serialize)]
struct ReadContext<'a> {
    #[serde(flatten)]
    derivation: &'a Derivation,
    key: Vec<String>,
    source_columns: Vec<String>,
    surrogate_key: Option<String>,
    unknown_member: bool,
    is_diff: bool,
    is_rekeyed: bool,
    time: Option<TimeColumn>,
    carried: Vec<CarriedColumn>,
    by_sequence: bool,
    /// What orders the events of one instant, if the table keeps them all.
    stored_order: Vec<OrderPart>,
}

fn time_of(table: Definition<'_>) -> Result<&SourceTime> {
    table.state.valid_from.as_ref().ok_or_else(|| Error::internal("a change feed has no time column"))
}

fn derivation_of(table: Definition<'_>) -> Result<Derivation> {
    let ignored = Ignored::of_stored(table);
    Ok(Derivation::new(&stamped::source_columns(table), &table.state.business_key, time_of(table)?, ignored))
}

fn read_steps(table: Definition<'_>, derivation: &Derivation, is_diff: bool) -> Result<Steps> {
    let state = table.state;
    let time = time_of(table)?;
    let zone = time.zone.as_deref().unwrap_or("UTC");
    Ok(Steps::new(&ReadContext {
        derivation,
        key: quoted(&state.business_key),
        source_columns: quoted(&types::names(&stamped::source_columns(table))),
        surrogate_key: quoted(&state.surrogate_key).pop(),
        unknown_member: state.unknown_member,
        is_diff,
        is_rekeyed: false,
        time: types::find(table.columns, &time.column).map(|column| TimeColumn::new(column, zone)),
        carried: Carrying::of_stored(table),
        by_sequence: time.by_sequence,
        stored_order: if state.marks_carried { OrderPart::of_stored(state) } else { Vec::new() },
    }))
}

/// The steps up to the stored events that held after the run in `run`.
fn winners_then(table: Definition<'_>, derivation: &Derivation, is_diff: bool) -> Result<Steps> {
    let state = table.state;
    let mut steps = read_steps(table, derivation, is_diff)?;
    steps.view(template!("feed/past/related_then").named("related"))?;
    if state.marks_carried {
        let mut passed_on = quoted(&state.surrogate_key);
        passed_on.extend(["_inserted_at", "_updated_at", "_execution_id", "_source_system"].map(str::to_owned));
        let by_sequence = time_of(table)?.by_sequence;
        chain::add_stored_winners(&mut steps, derivation, OrderPart::of_stored(state), by_sequence, &passed_on)?;
    } else {
        Derivation::add_winners(&mut steps)?;
    }
    Ok(steps)
}

pub fn as_it_was(table: Definition<'_>, moment: Moment) -> Result<EarlierRows> {
    let derivation = derivation_of(table)?;
    let mut steps = winners_then(table, &derivation, false)?;
    derivation.add_validity(&mut steps)?;
    if table.state.marks_carried {
        derivation.ignored.add_settled(&mut steps)?;
        steps.view(template!("feed/past/chain_as_it_was").named("as_it_was"))?;
    } else {
        steps.view(template!("feed/past/as_it_was"))?;
    }
    let run = vec![("started_at".into(), time_value(Some(moment.started_at)))];
    Ok(EarlierRows { read: ReadPlan::new(steps.finish(table.columns)?, run), timestamps: None })
}

pub fn new_rows(table: Definition<'_>, since: Option<Time>) -> Result<ReadPlan> {
    if since.is_some() && table.state.refilled_at > since {
        let fault = "a late event has given other values or another time to events that new_rows may have passed on";
        return Err(Error::table(fault).with_help("load the table that reads it anew, with --init or --redo-from"));
    }
    let derivation = derivation_of(table)?;
    let mut steps = read_steps(table, &derivation, false)?;
    derivation.ignored.add_restored(&mut steps, "target")?;
    steps.view(template!("feed/past/new_rows"))?;
    Ok(ReadPlan::new(steps.finish(table.columns)?, vec![("since".into(), time_value(since))]))
}

pub fn diff(table: Definition<'_>, run: RunValues) -> Result<ReadPlan> {
    let mut values = types::names(&stamped::source_columns(table));
    values.retain(|name| !table.state.business_key.contains(name));
    let mut derivation = derivation_of(table)?;
    derivation.kept = quoted(&values);
    let mut steps = winners_then(table, &derivation, true)?;
    steps.view(template!("feed/past/diff"))?;
    Ok(ReadPlan::new(steps.finish(table.columns)?, run))
}
