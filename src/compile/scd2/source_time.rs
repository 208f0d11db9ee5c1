//! A column of dates or times from which validity comes.

use arrow::datatypes::DataType;
use serde::Serialize;

use crate::compile::layout::{Layout, required};
use crate::compile::templates::{Steps, template};
use crate::compile::{Finding, LoadFacts};
use crate::config::Merge;
use crate::model::SourceTime;
use crate::syntax::{identifier, literal};
use crate::types::{self, Column};
use crate::{Error, Result};

/// What the macro `instant` knows of such a column.
#[derive(Serialize)]
pub struct TimeColumn {
    column: String,
    kind: TimeKind,
    /// The zone of a value that has none, as a SQL string.
    zone: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum TimeKind {
    Zoned,
    Local,
    Date,
    /// Text, as JSON has its times, or a type that cannot be a time.
    Other,
}

impl TimeColumn {
    pub fn new(column: &Column, zone: &str) -> Self {
        let kind = match &column.data_type {
            DataType::Timestamp(_, Some(_)) => TimeKind::Zoned,
            DataType::Timestamp(_, None) => TimeKind::Local,
            DataType::Date32 => TimeKind::Date,
            _ => TimeKind::Other,
        };
        Self { column: identifier(&column.name), kind, zone: literal(zone) }
    }

    /// The column that `merge.valid_from` names, which every delivery must have.
    pub fn of_merge(config: &Merge, layout: &Layout, facts: &LoadFacts<'_>) -> Result<Option<Self>> {
        let Some(name) = &config.valid_from else { return Ok(None) };
        required(facts.delivered, std::slice::from_ref(name), "merge.valid_from")?;
        Ok(types::find(&layout.source, name).map(|column| Self::new(column, "UTC")))
    }

    /// Whether its type leaves open that a value is no date or time.
    pub fn needs_check(&self) -> bool {
        self.kind == TimeKind::Other
    }

    pub fn add_check(&self, steps: &mut Steps) -> Result<()> {
        if self.needs_check() { steps.guard(template!("scd2/not_times"), not_times) } else { Ok(()) }
    }
}

fn not_times(finding: &Finding<'_>) -> Error {
    let fault = format!("in {}, the column that merge.valid_from names is no date or time", finding.source);
    let help = "deliver times like 2026-01-31 or 2026-01-31T18:00:00Z; for another spelling, pin the column to timestamp \
        under `columns:`, and convert a number in a `logic` table, such as with to_timestamp_millis";
    Error::data(fault).with_details(finding.lines()).with_help(help)
}

pub fn remembered(config: &Merge) -> Option<SourceTime> {
    let ignored = if config.is_feed() { config.ignore_columns.clone() } else { Vec::new() };
    Some(SourceTime { column: config.valid_from.clone()?, is_feed: config.is_feed(), ignored })
}
