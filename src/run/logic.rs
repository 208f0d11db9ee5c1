//! Users' queries over the tables, and the source that a `logic` table's query is.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::DataFrame;
use futures::future::BoxFuture;

use super::past::Past;
use super::{Project, own_tables};
use crate::clock::{Time, show_time};
use crate::compile::sha256;
use crate::config::{Input, TableConfig, TableName};
use crate::engine::{Resources, Target, plan_query, stored_rows};
use crate::model::{SeenParents, SourceFile};
use crate::source::{self, Delivery, Extract, FrameDelivery, Label, Reader, Source};
use crate::store::Table;
use crate::syntax::Query;
use crate::{Error, Result};

/// Parents that `plan` has compiled and not run. A query sees them in the columns that they will have.
pub type PlannedTables = HashMap<TableName, Target>;

/// Plans a query, with `relation` giving the rows of each table that it names.
pub async fn plan_over<F: Future<Output = Result<LogicalPlan>>>(
    project: &Project,
    resources: &Arc<Resources>,
    query: &Query,
    relation: impl Fn(TableName) -> F,
) -> Result<DataFrame> {
    let mut tables = Vec::new();
    for parts in query.tables() {
        tables.push(relation_of(project, parts, &relation).await?);
    }
    let (session, plan) = plan_query(resources, query, tables).await?;
    Ok(session.frame(plan))
}

/// The rows of the table that a query names in these parts. `relation` gives those of a table of the config.
pub async fn relation_of<F: Future<Output = Result<LogicalPlan>>>(
    project: &Project,
    parts: &[String],
    relation: impl Fn(TableName) -> F,
) -> Result<LogicalPlan> {
    let name = parts.join(".");
    match project.table_name(&name) {
        Ok(table) => relation(table).await,
        Err(unknown) => {
            let own = TableName::own(&name).or_else(|| TableName::own(&format!("_meta.{name}")));
            own_tables::rows(&project.warehouse, &own.ok_or(unknown)?).await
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

/// A parent whose dates a table follows.
pub struct FollowedParent {
    pub name: TableName,
    pub past: Past,
}

/// What a run for this date sees of these parents.
pub fn seen_after(parents: &[FollowedParent], date: Time) -> SeenParents {
    parents.iter().map(|parent| (parent.name.to_string(), parent.past.seen_after(date))).collect()
}

/// A query always has one delivery, which is its result at the time that it is read.
#[derive(Clone)]
pub struct QuerySource {
    project: Project,
    query: Arc<Query>,
    planned: Arc<PlannedTables>,
    /// It sees these parents as they were after the date in its label, and any other as it is now.
    followed: Arc<Vec<FollowedParent>>,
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
            followed: Arc::default(),
            label: Label { shown: path.to_owned(), marks: vec![sha256(query.text())], ..Label::default() },
        }
    }

    pub fn text_hash(&self) -> String {
        self.label.marks.concat()
    }

    /// The query's result for one date.
    pub fn after_date(&self, date: Time, followed: &Arc<Vec<FollowedParent>>) -> Arc<dyn Delivery> {
        let label = Label {
            shown: format!("{} for {}", self.label.shown, show_time(date)),
            date: Some(date),
            parents: seen_after(followed, date),
            ..self.label.clone()
        };
        Arc::new(Self { label, followed: followed.clone(), ..self.clone() })
    }

    async fn parent(&self, name: TableName, resources: &Arc<Resources>) -> Result<LogicalPlan> {
        let planned = self.planned.get(&name);
        if let Some(date) = self.label.date
            && let Some(FollowedParent { past, .. }) = self.followed.iter().find(|parent| parent.name == name)
        {
            let present = planned.map_or(&past.present.columns, |planned| &planned.shape.columns);
            let rows = past.after_date(date, resources).await.map_err(|error| error.at(&name))?;
            return rows.for_query(&self.query, present);
        }
        if let Some(planned) = planned {
            return planned.rows();
        }
        present_rows(&name, &self.project.open(&name).await?)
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
            let resources = &reader.resources;
            let rows = plan_over(&self.project, resources, &self.query, |name| self.parent(name, resources)).await;
            FrameDelivery::new(&self.label.shown, rows.map_err(|error| error.at(&self.label.shown))?).read(reader).await
        })
    }

    fn has_changed<'a>(
        &'a self,
        _: &'a [SourceFile],
        _: &'a [String],
        _: &'a Resources,
    ) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move { Ok(false) })
    }
}
