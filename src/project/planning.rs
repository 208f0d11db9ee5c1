//! Plans a user's query over a project's tables.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::{Named, PlannedTables, Project};
use crate::Result;
use crate::config::RESULT;
use crate::engine::{QueryPlan, Resources, with_undecided_as_null};
use crate::syntax::{Query, QueryInput, WantedRows};
use crate::types::Column;

/// Where the tables of a query are.
pub struct Planner<'a> {
    pub project: &'a Project,
    pub resources: &'a Arc<Resources>,
    pub planned: Option<&'a PlannedTables>,
    /// For a check, the columns of `result`.
    pub result: &'a [Column],
}

impl<'a> Planner<'a> {
    pub fn new(project: &'a Project, resources: &'a Arc<Resources>) -> Self {
        Self { project, resources, planned: None, result: &[] }
    }

    /// `tables` are the relations for [`Query::inputs`], in that order.
    ///
    /// What has had no value yet is text for now, and text has no members. Where that is in the way, it is a plain NULL.
    pub async fn plan<'q>(&self, query: &'q Query, tables: Vec<LogicalPlan>) -> Result<QueryPlan<'q>> {
        let error = match QueryPlan::new(self.resources, query, tables.clone()).await {
            Ok(plan) => return Ok(plan),
            Err(error) => error,
        };
        let mut reopened = Vec::new();
        for (input, rows) in query.inputs().iter().zip(tables) {
            reopened.push(with_undecided_as_null(rows, &self.columns_of(input).await?)?);
        }
        QueryPlan::new(self.resources, query, reopened).await.map_err(|_| error)
    }

    /// There are none for pipetree's own tables and for `changes(t)`, whose types are all settled.
    async fn columns_of(&self, input: &QueryInput) -> Result<Vec<Column>> {
        if input.parts == [RESULT] && !self.result.is_empty() {
            return Ok(self.result.to_vec());
        }
        let Named::Configured(name) = Named::by(input, self.project)? else { return Ok(Vec::new()) };
        if matches!(input.wanted, WantedRows::Changes | WantedRows::Retracted) {
            return Ok(Vec::new());
        }
        if let Some(planned) = self.planned.and_then(|planned| planned.get(&name)) {
            return Ok(planned.shape.columns.clone());
        }
        Ok(self.project.open(&name).await?.stored.map(|stored| stored.columns.clone()).unwrap_or_default())
    }
}
