//! Users' queries over the tables, and the source that a `logic` table's query is.
//!
//! A [`QuerySource`] is the query as the config has it. [Opened](OpenQuery), it knows its parents and what it does with
//! each, and makes one delivery for each date, or one for now.

mod edits;
mod gains;
mod handover;
mod once;
mod open;
mod undated;
mod uses;

use std::sync::Arc;

use futures::future::BoxFuture;

use crate::Result;
use crate::compile::sha256;
use crate::config::{Input, TableConfig};
use crate::engine::Resources;
use crate::model::ParentView;
use crate::project::{PlannedTables, Planner, Project};
use crate::source::{self, Delivery, Extract, Label, Reader, Source};
use crate::syntax::Query;

pub use open::{FollowedParent, OpenQuery, QueryDelivery, seen_after};
pub use undated::next_undated;

/// Where a table's rows come from.
pub fn source_of(project: &Project, config: &TableConfig, planned: &PlannedTables) -> Result<Box<dyn Source>> {
    if let Some(rows) = project.given.get(&config.name) {
        return Ok(source::single(&rows.label().shown, rows.clone()));
    }
    if let Some(database) = project.databases.source_of(config, &project.config.home)? {
        let shown = database.object().to_owned();
        return Ok(source::single(&shown, database));
    }
    match &config.input {
        Input::Source { system, object } => source::of_system(system, object, &project.config),
        Input::Logic { path, query } => {
            Ok(source::single(path, QuerySource::new(project, config, path, query, planned)))
        }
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

    fn planner<'a>(&'a self, resources: &'a Arc<Resources>) -> Planner<'a> {
        Planner { planned: Some(&self.planned), ..Planner::new(&self.project, resources) }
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
