//! Refuses a placeholder in a table whose quarantine may have the value that it stands for.
//!
//! A placeholder means the value of the source's event before it. If that event has been set aside, the table would carry an
//! older value on, in a row that the source has never had. NULL under `partial_updates` only leaves a column as it is.

use crate::config::PartialUpdates;
use crate::load::Load;
use crate::model::{OnFailure, TableRun};
use crate::source::Extract;
use crate::store::Table;
use crate::text::{has_name, some_of};
use crate::{Error, Result};

pub async fn check_no_value_is_set_aside(
    load: &Load<'_>,
    table: &Table,
    extract: &Extract,
    record: &TableRun,
) -> Result<()> {
    let checks = &load.rules.checks;
    let quarantines =
        checks.quarantines_unreadable || checks.list.iter().any(|check| check.on_failure == OnFailure::Quarantine);
    let Some(merge) = load.rules.strategy.merge().filter(|_| quarantines) else { return Ok(()) };
    let stored = table.state().filter(|_| !load.flags.init);

    let mut columns = extract.delivered.placeholders.clone();
    for name in stored.iter().flat_map(|state| &state.carried_columns) {
        let is_partial = match &merge.partial_updates {
            PartialUpdates::Off => false,
            PartialUpdates::All => true,
            PartialUpdates::Columns(names) => has_name(names, name),
        };
        if !is_partial && !has_name(&columns, name) {
            columns.push(name.clone());
        }
    }
    if columns.is_empty() {
        return Ok(());
    }

    let set_aside = if record.counts.quarantined > 0 {
        format!("{} row(s) of {} are bad", record.counts.quarantined, load.delivery.label().shown)
    } else if stored.is_some()
        && let Some(earlier) = table.ledger().await?.loads().iter().rfind(|load| load.has_quarantined)
    {
        format!("run {} has quarantined rows", earlier.execution_id.unwrap_or_default())
    } else {
        return Ok(());
    };
    let fault = format!(
        "a row may say \"as before\" in {}, and mean the value of one that is set aside: {set_aside}",
        some_of(&columns)
    );
    let help = "let this table keep every event: give its checks `on_failure: warn`, take `on_bad_row` away, and deliver any rows that \
        `pipetree quarantine` shows again; then quarantine in a `logic` table over this one";
    Err(Error::data(fault).with_help(help))
}
