//! The steps and the guards that the events of a known format need, and those that only their sequence orders.

use minijinja::{Value, context};
use serde::Serialize;

use super::{MergeOptions, Outcome};
use crate::compile::Finding;
use crate::compile::layout::required;
use crate::compile::templates::{Steps, quoted, template};
use crate::config::ChangeFormat;
use crate::config::event_columns::{COMMIT_VERSION, EVENT_TIME, IS_CHANGE, OP};
use crate::message::message;
use crate::model::DeliveredColumns;
use crate::syntax::{identifier, literal};
use crate::text::has_name;
use crate::{Error, Result, types};

#[derive(Serialize)]
pub struct PassingDeletes {
    /// `source.where` as it is in the config.
    pub own_filter: String,
    /// The columns that such a delete loses.
    pub values: Vec<String>,
}

impl MergeOptions<'_> {
    /// Adds what a format needs before any other step. That begins with a guard against a kind of event that it does not know.
    pub(super) fn add_steps_of_format(&self, steps: &mut Steps) -> Result<()> {
        let Some(format) = self.config.changes else { return Ok(()) };
        let (column, kinds) = format.kinds();
        let delivered = DeliveredColumns { columns: self.layout.delivered(), ..DeliveredColumns::default() };
        let column = required(&delivered, &[column.to_owned()], "changes")?;
        let known: Vec<_> = kinds.iter().map(|kind| literal(kind)).collect();
        let own = context! { format => format.name(), column => identifier(&column[0]), kinds => known };
        steps.guard(template!("merge/events/unknown_events").knowing(own), move |finding| {
            let fault = format!("{} has events that `changes: {}` does not know", finding.source, format.name());
            let help = format!("it knows {}; have the others left out of the delivery", kinds.join(", "));
            Error::data(fault).with_details(finding.lines()).with_help(help)
        })?;
        if let Some(passing) = &self.passing_deletes {
            steps.view(
                template!("merge/events/with_deletes").named("selected").knowing(Value::from_serialize(passing)),
            )?;
        }
        if format == ChangeFormat::Delta {
            let version = required(&delivered, &[COMMIT_VERSION.to_owned()], "changes")?;
            let own_filter = self.basis.rules.filter.is_some();
            let own = context! { kind => identifier(&column[0]), version => identifier(&version[0]), own_filter };
            steps.stage(template!("merge/events/images").named("selected").knowing(own))?;
        }
        Ok(())
    }

    /// Adds the guards that the events among the rows of this step can be found and put in order.
    pub(super) fn add_guards_on_events(&self, steps: &mut Steps, rows: &str) -> Result<()> {
        let delete = match self.config.changes {
            // The server has been asked which columns its deletes have.
            _ if self.basis.rules.replication().is_some() => None,
            Some(ChangeFormat::Debezium) => Some("d"),
            Some(ChangeFormat::Dms) => Some("D"),
            Some(ChangeFormat::Delta) | None => None,
        };
        if let Some(delete) = delete.filter(|_| self.has(Outcome::Delete)) {
            let own_fields = self.config.changes.map_or(&[][..], ChangeFormat::event_columns);
            let time = self.config.valid_from.as_ref().and_then(|name| types::find(&self.layout.source, name));
            let mut ordering = self.key_and_sequence().split_off(self.layout.key.len());
            ordering.extend(time.map(|time| time.name.clone()).filter(|name| !self.layout.sequence.contains(name)));
            ordering.retain(|name| !own_fields.contains(&name.as_str()));
            let own = context! { kind => identifier(OP), delete => literal(delete), ordering => quoted(&ordering) };
            steps.guard(template!("merge/events/hollow_deletes").knowing(own), hollow_deletes)?;
        }
        if self.layout.sequence.first().is_some_and(|first| first == IS_CHANGE) && !self.basis.flags.rekey {
            let own = context! { candidates => rows, is_change => identifier(IS_CHANGE) };
            steps.guard(template!("merge/events/reloaded").knowing(own), reloaded)?;
        }
        self.add_guards_on_sequence(steps, rows)
    }

    /// Adds the guards that the sequence can be trusted to order the rows of this step.
    fn add_guards_on_sequence(&self, steps: &mut Steps, rows: &str) -> Result<()> {
        if !self.config.is_by_sequence() || self.layout.sequence.is_empty() {
            return Ok(());
        }
        steps.guard(template!("merge/events/unordered").knowing(context! { candidates => rows }), unordered)?;
        if self.config.trusts_log_position() {
            let mut columns = self.key_and_sequence();
            for name in [OP, EVENT_TIME] {
                if !has_name(&columns, name) {
                    columns.push(name.to_owned());
                }
            }
            let (op, event_time) = (identifier(OP), identifier(EVENT_TIME));
            let own = context! { candidates => rows, columns => quoted(&columns), op, event_time };
            steps.view(template!("merge/events/positions").knowing(own.clone()))?;
            steps.guard(template!("merge/events/out_of_step").knowing(own), out_of_step)?;
        }
        Ok(())
    }
}

fn hollow_deletes(finding: &Finding<'_>) -> Error {
    let fault = format!(
        "{} has deletes that seem to lack their key or their order, so the rows that they mean would stay",
        finding.source
    );
    let help = "use the source's primary key as business_key, and the event's own time and order; or have deletes delivered whole, \
        as with REPLICA IDENTITY FULL; if they are meant as they are, leave their keys out with source.where";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}

fn reloaded(finding: &Finding<'_>) -> Error {
    let fault = format!("{} has a full load, and the table has had changes already", finding.source);
    let help = "if it has only come late, `pipetree restore` the table to before those changes, and run again; \
        if the task has loaded the table anew, take the older changes away and run with --init; or list it under `ignore_files`";
    Error::data(fault).with_detail(message!["in the full load: ", finding.keys()]).with_help(help)
}

const GO_BY_TIME: &str = "set `order_by: time` under `merge`, with --rekey if the table has been loaded";

fn unordered(finding: &Finding<'_>) -> Error {
    Error::data(format!("{} has events without a sequence, so they have no place in the order", finding.source))
        .with_detail(message!["without a sequence: ", finding.keys()])
        .with_help(format!("have it delivered with each event; or {GO_BY_TIME}"))
}

fn out_of_step(finding: &Finding<'_>) -> Error {
    let fault = format!(
        "{} has events whose position in the log is out of step with their time, as when a database has been replaced",
        finding.source
    );
    let help = format!("to go by their time, {GO_BY_TIME}; if the positions are right, set `order_by: sequence`");
    Error::data(fault).with_details(finding.lines()).with_help(help)
}
