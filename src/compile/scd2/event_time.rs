//! The instant of each event of a change feed. That is the time in its row, but for a repeated hour and `delete_time: run`.

use minijinja::{Value, context};
use serde::Serialize;

use super::source_time::TimeColumn;
use crate::compile::Finding;
use crate::compile::merge::{MergeOptions, OrderPart, Outcome};
use crate::compile::templates::{Steps, Template, quoted, template};
use crate::config::DeleteTime;
use crate::config::event_columns::IS_CHANGE;
use crate::message::message;
use crate::{Error, Result};

pub fn deletes_take_run_time(merge: &MergeOptions<'_>) -> bool {
    merge.has(Outcome::Delete) && merge.config.delete_time == Some(DeleteTime::Run)
}

/// Adds the steps from the candidates to one called `name`, which has each with its `_valid_from`.
pub fn add_events(steps: &mut Steps, merge: &MergeOptions<'_>, time: &TimeColumn, name: &str) -> Result<()> {
    time.add_check(steps)?;
    let column = time.name.clone();
    steps.guard(template!("feed/time/untimed"), move |finding| untimed(finding, &column))?;

    let moves_deletes = deletes_take_run_time(merge);
    if !time.can_come_twice() && !moves_deletes {
        return steps.view(template!("feed/time/events").named(name));
    }
    let mut timed = "timed";
    steps.view(template!("feed/time/events").named(timed))?;
    let order = OrderAtInstant::of(merge, time);
    if time.can_come_twice() {
        // A sequence that begins with the time goes back with it.
        let begins_with_time = merge.layout.sequence.iter().find(|name| *name != IS_CHANGE) == Some(&time.name);
        timed = if moves_deletes { "placed" } else { name };
        add_repeated_hour(steps, if begins_with_time { &[] } else { &order.other_sequence }, timed)?;
    }
    if moves_deletes {
        let own = context! { timed, ..Value::from_serialize(&order) };
        steps.stage(template!("feed/time/own_times").knowing(own.clone()))?;
        steps.stage(template!("feed/time/postponed").knowing(own.clone()))?;
        steps.view(template!("feed/time/run_timed").named(name).knowing(own))?;
    }
    Ok(())
}

/// What orders the events of one instant. Neither the key nor the time itself does.
#[derive(Serialize)]
pub struct OrderAtInstant {
    /// The other columns of the sequence.
    other_sequence: Vec<String>,
    /// Those, and then the row's place if that counts.
    other_order: Vec<OrderPart>,
}

impl OrderAtInstant {
    pub fn of(merge: &MergeOptions<'_>, time: &TimeColumn) -> Self {
        let key = quoted(&merge.layout.key);
        let mut other_order = merge.order();
        other_order.retain(|part| !key.contains(&part.column) && part.column != time.column);
        let other_sequence = other_order.iter().map(|part| part.column.clone()).collect();
        other_order.extend(merge.config.orders_by_position.then(OrderPart::position));
        Self { other_sequence, other_order }
    }
}

/// Adds the steps from `timed` to one called `name`. The `deciding` columns tell the two passes of the hour apart.
fn add_repeated_hour(steps: &mut Steps, deciding: &[String], name: &str) -> Result<()> {
    let own = context! { deciding };
    let twice = template!("feed/time/twice").knowing(own.clone());
    if deciding.is_empty() {
        steps.guard(twice, unordered_hour)?;
    } else {
        steps.stage(twice)?;
        steps.stage(template!("feed/time/passes").knowing(own.clone()))?;
        steps.guard(template!("feed/time/misplaced").knowing(own.clone()), misplaced)?;
    }
    steps.view(template!("feed/time/placed").named(name).knowing(own))
}

/// Adds the guard against a delete that has kept its row's time, unless the config says what such a time means.
pub fn add_guard_on_deletes(steps: &mut Steps, merge: &MergeOptions<'_>, finding: Template) -> Result<()> {
    if merge.has(Outcome::Delete) && merge.config.delete_time.is_none() {
        let has_truncates = merge.truncates();
        steps.guard(finding, move |finding| undoing(finding, has_truncates))?;
    }
    Ok(())
}

/// What the steps do beyond taking each row's time, in plain sentences.
pub fn brief(merge: &MergeOptions<'_>, time: &TimeColumn) -> Vec<String> {
    let mut sentences = Vec::new();
    if time.can_come_twice() {
        sentences.push("In the hour that comes twice the sequence decides, or the run fails.".to_owned());
    }
    if deletes_take_run_time(merge) {
        sentences.push("A delete happens at the run time, unless its key has been written again since.".to_owned());
    } else if merge.has(Outcome::Delete) && merge.config.delete_time.is_none() {
        sentences.push("The run fails if a delete has the very time of a stored event with values.".to_owned());
    }
    sentences
}

fn untimed(finding: &Finding<'_>, column: &str) -> Error {
    Error::data(format!("{} has events whose {column} is NULL, so they have no place in the history", finding.source))
        .with_detail(message!["without a time: ", finding.keys()])
        .with_help("correct the extract, or leave those rows out with source.where")
}

fn unordered_hour(finding: &Finding<'_>) -> Error {
    let fault = format!("{} has events in the hour that comes twice when the clocks go back", finding.source);
    let help = "have their times delivered with an offset; or set merge.sequence_by to a column that goes up with each event, \
        with --rekey if the table has been loaded";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}

fn misplaced(finding: &Finding<'_>) -> Error {
    let fault = format!(
        "{} shows that stored events are an hour later than they were taken to be, as the clocks went back",
        finding.source
    );
    let help =
        "go back to before the run that has stored them with `pipetree restore`, and deliver them together with these";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}

fn undoing(finding: &Finding<'_>, has_truncates: bool) -> Error {
    let fault = format!(
        "{} has deletes at the very time of a stored event, which would then never have been valid",
        finding.source
    );
    let or_run = if has_truncates { "" } else { "; if a delete keeps its row's old time, set `delete_time: run`" };
    let help = format!("if they really happened at that time, set `delete_time: event` under `merge`{or_run}");
    Error::data(fault).with_details(finding.lines()).with_help(help)
}
