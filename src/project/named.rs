//! The tables that users' queries name, and the rows that they have now.

use std::collections::HashMap;

use datafusion::logical_expr::LogicalPlan;

use super::{Project, own_tables};
use crate::Result;
use crate::config::TableName;
use crate::engine::{Target, stored_rows};
use crate::store::Table;
use crate::syntax::QueryInput;

/// Parents that `plan` has compiled and not run. A query sees them in the columns that they will have.
pub type PlannedTables = HashMap<TableName, Target>;

/// A table that a query names.
#[derive(Clone, PartialEq)]
pub enum Named {
    Configured(TableName),
    /// The run log or the quarantine.
    Own(TableName),
}

impl Named {
    pub fn by(input: &QueryInput, project: &Project) -> Result<Self> {
        let name = input.table();
        project.table_name(&name).map(Self::Configured).or_else(|unknown| {
            TableName::own(&name).or_else(|| TableName::own(&format!("_meta.{name}"))).map(Self::Own).ok_or(unknown)
        })
    }

    pub fn configured(&self) -> Option<&TableName> {
        if let Self::Configured(name) = self { Some(name) } else { None }
    }

    /// The rows that it has now.
    pub async fn rows(&self, project: &Project) -> Result<LogicalPlan> {
        match self {
            Self::Configured(name) => present_rows(name, &project.open(name).await?),
            Self::Own(name) => own_tables::rows(&project.warehouse, name).await,
        }
    }
}

/// The rows that a parent has now.
pub fn present_rows(name: &TableName, table: &Table) -> Result<LogicalPlan> {
    let help = "load it first; --with-ancestors does so in the same run";
    let stored = table.loaded().map_err(|error| error.at(name).with_help(help))?;
    stored_rows(&table.location, stored, |_| true)
}
