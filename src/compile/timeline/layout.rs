//! A timeline's columns, and where the timestamps of its snapshots come from.

use arrow::datatypes::DataType;

use crate::compile::layout::Layout;
use crate::compile::{Basis, Expectation, LoadFacts};
use crate::config::{Strategy, TimelineOptions};
use crate::model::{Definition, DeliveredColumns, Split, State, TimelineNames, Timestamp, timestamp};
use crate::text::{did_you_mean, same_name};
use crate::types::{self, Column, type_name};
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub struct TimelineColumns {
    pub names: TimelineNames,
    /// The columns that come from the source, without the timestamp.
    pub values: Vec<Column>,
    /// The timestamp column as an extract delivers it. FROM and TO have its type.
    stamp: Column,
}

impl TimelineColumns {
    /// It fails if the table is no timeline.
    pub fn of(table: Definition<'_>) -> Result<Self> {
        let not_a_timeline = || {
            Error::table(format!("it is not a timeline: its strategy is {}", table.state.strategy.name()))
                .with_help("read it with `pipetree query`, or choose another place for the timeline")
        };
        let names = table.state.timeline.clone().ok_or_else(not_a_timeline)?;
        let own = names.system_columns();
        let from = types::find(table.columns, &own[0]).ok_or_else(not_a_timeline)?;
        let stamp = Column { name: names.timestamp_column.clone(), ..from.clone() };
        let values = table.columns.iter().filter(|column| !own.contains(&column.name)).cloned().collect();
        Ok(Self { names, values, stamp })
    }

    /// The type of the timestamps.
    pub fn data_type(&self) -> &DataType {
        &self.stamp.data_type
    }

    /// The value columns, and then the timestamp column.
    pub fn with_timestamp(&self) -> Vec<Column> {
        self.values.iter().chain([&self.stamp]).cloned().collect()
    }

    /// The stored list of timestamps.
    pub fn ticks(&self, state: &State) -> Result<Vec<i64>> {
        timestamp::from_property(state.timestamps.as_deref(), self.data_type())
    }

    /// The stretches that reach the last of these ticks get files of their own, since the next snapshot touches them.
    pub fn split(&self, ticks: &[i64]) -> Result<Split> {
        let Some(&last) = ticks.last() else { return Ok(Split::None) };
        let [_, to, _] = self.names.system_columns();
        Ok(Split::ByValue { column: to, value: timestamp::to_scalar(Some(last), self.data_type())? })
    }
}

fn options<'a>(basis: &Basis<'a>) -> Result<&'a TimelineOptions> {
    let Strategy::Timeline(options) = &basis.rules.strategy else {
        return Err(Error::internal("a timeline has no options"));
    };
    Ok(options)
}

/// The options, with those that are left out taken from the stored timeline.
fn names(basis: &Basis<'_>) -> Result<TimelineNames> {
    let options = options(basis)?;
    let Some(stored) = basis.remembered().and_then(|state| state.timeline.as_ref()) else {
        return Ok(TimelineNames {
            timestamp_column: options.timestamp_column.as_deref().unwrap_or("TIMESTAMP").trim().to_owned(),
            system_prefix: options.system_prefix.as_deref().unwrap_or("").trim_start().to_owned(),
        });
    };
    for (option, given, had) in [
        ("timestamp_column", &options.timestamp_column, &stored.timestamp_column),
        ("system_prefix", &options.system_prefix, &stored.system_prefix),
    ] {
        if let Some(given) = given.as_ref().filter(|given| !same_name(given, had)) {
            let fault = format!("the timeline was created with {option} `{had}`, not `{given}`");
            let help = "leave the option out, or start the timeline anew with --init or `timeline create --replace`";
            return Err(Error::config(fault).with_help(help));
        }
    }
    Ok(stored.clone())
}

/// Whether an extract without the timestamp column is one snapshot at the run time.
fn may_be_dated_by_run(basis: &Basis<'_>) -> Result<bool> {
    Ok(options(basis)?.timestamp_column.is_none() && !basis.flags.is_standalone)
}

pub fn expectation(basis: &Basis<'_>) -> Result<Expectation> {
    let timestamp_column = names(basis)?.timestamp_column;
    let had = basis.table().map(TimelineColumns::of).transpose()?;
    let stored = had.as_ref().map(TimelineColumns::with_timestamp).unwrap_or_default();
    let mut keys = basis.rules.business_key.clone();
    keys.push(timestamp_column.clone());
    let mut usual = if stored.is_empty() { keys.clone() } else { types::names(&stored) };

    // An extract without columns, such as `[]`, is an empty snapshot unless something says that rows bring timestamps.
    let is_pinned = basis.rules.columns.iter().any(|(name, _)| same_name(name, &timestamp_column));
    let has_instants = had.is_none_or(|had| had.stamp.undecided || *had.data_type() == types::timestamptz());
    if may_be_dated_by_run(basis)? && !is_pinned && has_instants {
        usual.retain(|name| !same_name(name, &timestamp_column));
    }
    Ok(Expectation { stored, keys, usual, drops_audit_columns: false, ..Expectation::default() })
}

/// The timestamp of the one delivered snapshot. `None` if the rows bring their own.
pub fn snapshot_time(basis: &Basis<'_>, facts: &LoadFacts<'_>) -> Result<Option<Timestamp>> {
    let column = types::find(&facts.delivered.columns, &names(basis)?.timestamp_column);
    match (basis.flags.snapshot_at, column) {
        (Some(_), Some(column)) if facts.has_rows => {
            Err(Error::config(format!("the source has its own timestamps, in {}", column.name))
                .with_help("leave out --at"))
        }
        (Some(at), _) => Ok(Some(at)),
        (None, None) if may_be_dated_by_run(basis)? => Ok(Some(Timestamp::Instant(facts.run_time))),
        (None, _) => Ok(None),
    }
}

/// The timeline's columns after this load.
pub fn layout(
    basis: &Basis<'_>,
    delivered: &DeliveredColumns,
    snapshot_time: Option<Timestamp>,
) -> Result<(Layout, TimelineColumns)> {
    let mut names = names(basis)?;
    let had = basis.table().map(TimelineColumns::of).transpose()?;
    let mut values = delivered.clone();
    values.columns.retain(|column| !same_name(&column.name, &names.timestamp_column));
    let had_values = had.as_ref().map_or(&[][..], |had| &had.values);
    let mut layout = Layout::of_source(basis.rules, basis.table(), had_values, &values)?;

    let stored_stamp = had.map(|had| had.stamp).filter(|stamp| !stamp.undecided);
    let stamp = match (snapshot_time, &stored_stamp) {
        (Some(_), Some(stored)) => stored.clone(),
        (Some(time), None) => Column::new(&names.timestamp_column, time.data_type()),
        (None, _) => delivered_stamp(delivered, &names.timestamp_column)?,
    };
    if let Some(old) = stored_stamp.filter(|old| old.data_type != stamp.data_type) {
        let was = type_name(&old.data_type);
        let is = type_name(&stamp.data_type);
        if old.data_type.is_integer() != stamp.data_type.is_integer() {
            let fault = format!("the timeline's timestamps are of type {was}");
            return Err(Error::schema(fault).with_help("keep that type"));
        }
        layout.changes.push(format!("retyped: {} ({was} → {is})", old.name));
    }

    let [from, to, count] = names.system_columns();
    if let Some(clash) = [&from, &to, &count].into_iter().find_map(|name| types::find(&layout.source, name)) {
        let message = format!("the source has a column {}, which the timeline needs for itself", clash.name);
        let help = "create the timeline with a prefix for its own columns: system_prefix in the config, or --system-prefix sys_";
        return Err(Error::schema(message).with_help(help));
    }
    layout.columns.clone_from(&layout.source);
    layout.columns.push(Column { name: from, ..stamp.clone() });
    layout.columns.push(Column { name: to, ..stamp.clone() });
    layout.columns.push(Column::new(count, DataType::Int64));

    names.timestamp_column.clone_from(&stamp.name);
    let timeline = TimelineColumns { names, values: layout.source.clone(), stamp };
    if snapshot_time.is_none() {
        layout.source = timeline.with_timestamp();
    }
    Ok((layout, timeline))
}

fn delivered_stamp(delivered: &DeliveredColumns, name: &str) -> Result<Column> {
    let Some(stamp) = types::find(&delivered.columns, name) else {
        let guess = did_you_mean(name, delivered.columns.iter().map(|column| column.name.as_str()));
        return Err(Error::schema(format!("the source has no timestamp column `{name}`")).with_help(format!(
            "name it with timestamp_column or --timestamp-column ({guess}), or date the snapshot with `timeline add --at`"
        )));
    };
    if !(stamp.undecided || stamp.data_type.is_integer() || stamp.data_type.is_temporal()) {
        let fault = format!("the timestamp column {} is a {}", stamp.name, type_name(&stamp.data_type));
        let help = "it must hold whole numbers, dates or times; look for a stray value in it, or set date_format";
        return Err(Error::schema(fault).with_help(help));
    }
    Ok(stamp.clone())
}
