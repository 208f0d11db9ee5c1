//! The guards on the events of a known format, and on those that only their sequence orders.

use minijinja::context;

use super::MergeOptions;
use crate::compile::Finding;
use crate::compile::layout::required;
use crate::compile::templates::{Steps, quoted, template};
use crate::config::event_columns::{EVENT_TIME, OP};
use crate::message::message;
use crate::model::DeliveredColumns;
use crate::syntax::{identifier, literal};
use crate::text::has_name;
use crate::{Error, Result};

impl MergeOptions<'_> {
    /// Adds the guard against a kind of event that would be taken for a row with values.
    pub(super) fn add_guard_on_kinds(&self, steps: &mut Steps) -> Result<()> {
        let Some(format) = self.config.changes else { return Ok(()) };
        let (column, kinds) = format.kinds();
        let delivered = DeliveredColumns { columns: self.layout.delivered(), ..DeliveredColumns::default() };
        let column = required(&delivered, &[column.to_owned()], "changes")?;
        let known: Vec<_> = kinds.iter().map(|kind| literal(kind)).collect();
        let own = context! { format => format.name(), column => identifier(&column[0]), kinds => known };
        steps.guard(template!("merge/guards/unknown_events").knowing(own), move |finding| {
            let fault = format!("{} has events that `changes: {}` does not know", finding.source, format.name());
            let help = format!("it knows {}; have the others left out of the delivery", kinds.join(", "));
            Error::data(fault).with_details(finding.lines()).with_help(help)
        })
    }

    /// Adds the guards that the sequence can be trusted to order the rows of this step.
    pub(super) fn add_guards_on_sequence(&self, steps: &mut Steps, rows: &str) -> Result<()> {
        if !self.config.is_by_sequence() || self.layout.sequence.is_empty() {
            return Ok(());
        }
        steps.guard(template!("merge/guards/unordered").knowing(context! { candidates => rows }), unordered)?;
        if self.config.trusts_log_position() {
            let mut columns = self.key_and_sequence();
            for name in [OP, EVENT_TIME] {
                if !has_name(&columns, name) {
                    columns.push(name.to_owned());
                }
            }
            let (op, event_time) = (identifier(OP), identifier(EVENT_TIME));
            let own = context! { candidates => rows, columns => quoted(&columns), op, event_time };
            steps.guard(template!("merge/guards/out_of_step").knowing(own), out_of_step)?;
        }
        Ok(())
    }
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
