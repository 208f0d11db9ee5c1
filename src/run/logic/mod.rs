//! Users' queries over the tables, and the source that a `logic` table's query is.
//!
//! A [`QuerySource`] is the query as the config has it. [Opened](OpenQuery), it knows its parents and what it does with
//! each, and makes one delivery for each date, or one for now.

mod gains;
mod handover;
mod once;
mod open;
mod undated;
mod uses;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;

pub use open::{FollowedParent, OpenQuery, seen_after};
pub use undated::next_undated;

use super::{Project, own_tables};
use crate::compile::sha256;
use crate::config::{Input, TableConfig, TableName};
use crate::engine::{Target, stored_rows};
use crate::model::ParentView;
use crate::source::{self, Delivery, Extract, Label, Reader, Source};
use crate::store::Table;
use crate::syntax::{Query, QueryInput};
use crate::{Error, Result};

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

/// Where a table's rows come from.
pub fn source_of(project: &Project, config: &TableConfig, planned: &PlannedTables) -> Result<Box<dyn Source>> {
    if let Some(rows) = project.given.get(&config.name) {
        return Ok(Box::new(rows.clone()));
    }
    match &config.input {
        Input::Source { system, object } => source::of_system(system, object, &project.config),
        Input::Logic { path, query } => Ok(Box::new(QuerySource::new(project, config, path, query, planned))),
    }
}

/// As a source it has one delivery, which is its result over the parents as they are when it is read.
#[derive(Clone)]
pub struct QuerySource {
    project: Project,
    query: Arc<Query>,
    planned: Arc<PlannedTables>,
    label: Label,
}

impl QuerySource {
    pub fn new(
        project: &Project,
        config: &TableConfig,
        path: &str,
        query: &Arc<Query>,
        planned: &PlannedTables,
    ) -> Self {
        let planned = config.parents.iter().filter_map(|name| Some((name.clone(), planned.get(name)?.clone())));
        Self {
            project: project.clone(),
            query: query.clone(),
            planned: Arc::new(planned.collect()),
            label: Label { shown: path.to_owned(), marks: vec![sha256(query.text())], ..Label::default() },
        }
    }
}

#[async_trait]
impl Source for QuerySource {
    fn shown(&self) -> String {
        self.label.shown.clone()
    }

    async fn deliveries(&self) -> Result<Vec<Arc<dyn Delivery>>> {
        Ok(vec![Arc::new(self.clone())])
    }

    fn nothing_delivered(&self) -> Error {
        Error::internal(format!("{} has delivered nothing", self.label.shown))
    }
}

impl Delivery for QuerySource {
    fn label(&self) -> &Label {
        &self.label
    }

    fn read<'a>(&'a self, reader: &'a Reader) -> BoxFuture<'a, Result<Extract>> {
        Box::pin(async move {
            let open = OpenQuery::new(self.clone(), Vec::new(), &reader.resources).await?;
            open.delivery(None, ParentView::default()).read(reader).await
        })
    }
}
