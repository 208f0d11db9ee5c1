//! `graph --column`: where a column comes from and where it goes, by the lineage of the queries.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use crate::config::{Input, TableConfig};
use crate::engine::Resources;
use crate::lineage::Manner;
use crate::project::{Named, Planner, Project};
use crate::text::did_you_mean;
use crate::types::{self, Column};
use crate::{Error, Result};

/// What a query does with a column of a table that it reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ColumnUse {
    /// A column of the result is the same value.
    Copied,
    /// One is computed from it, row by row.
    Computed,
    /// One is made of it in several rows.
    Aggregated,
    /// It decides which rows the result has, in a filter or a join.
    Tested,
}

impl ColumnUse {
    /// The word in the output.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One step of a column's way through the pipeline.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct ColumnFlow {
    /// The table that is read.
    pub from_table: String,
    /// Its column.
    pub from_column: String,
    /// The table whose query or `derive` reads it.
    pub to_table: String,
    /// The column that is made of it. `None` where it is only [tested](ColumnUse::Tested).
    pub to_column: Option<String>,
    /// How it is used.
    pub how: ColumnUse,
}

/// `column` is `TABLE.COLUMN`. The steps are in the order in which their tables run.
pub async fn flows_of(project: &Project, column: &str, resources: &Arc<Resources>) -> Result<Vec<ColumnFlow>> {
    let (table, column) = column.rsplit_once('.').ok_or_else(|| {
        Error::config(format!("`{column}` does not say which table has the column"))
            .with_help("write it as TABLE.COLUMN")
    })?;
    let config = project.config.table(table)?;
    let columns = columns_of(project, config).await?;
    let found = types::find(&columns, column).ok_or_else(|| {
        Error::config(format!("{} has no column `{column}`", config.name))
            .with_help(did_you_mean(column, columns.iter().map(|column| column.name.as_str())))
    })?;
    let start = (config.name.to_string(), found.name.clone());

    let mut upstream = Vec::new();
    let mut reached = BTreeSet::from([start.clone()]);
    for table in project.config.tables.iter().rev() {
        if !reached.iter().any(|(name, _)| *name == table.name.to_string()) {
            continue;
        }
        let mut flows = flows_into(project, table, resources).await?;
        flows.retain(|flow| flow.to_column.clone().is_some_and(|to| reached.contains(&(flow.to_table.clone(), to))));
        reached.extend(flows.iter().map(|flow| (flow.from_table.clone(), flow.from_column.clone())));
        upstream.splice(..0, flows);
    }

    let mut downstream = Vec::new();
    let mut reached = BTreeSet::from([start]);
    for table in &project.config.tables {
        let mut read = table.parents.iter().chain([&table.name]);
        if !read.any(|table| reached.iter().any(|(name, _)| *name == table.to_string())) {
            continue;
        }
        let mut flows = flows_into(project, table, resources).await?;
        flows.retain(|flow| reached.contains(&(flow.from_table.clone(), flow.from_column.clone())));
        reached.extend(flows.iter().filter_map(|flow| Some((flow.to_table.clone(), flow.to_column.clone()?))));
        downstream.extend(flows);
    }
    // A column that `derive` replaces is made of itself, which is a step in both directions.
    downstream.retain(|flow| !upstream.contains(flow));
    Ok([upstream, downstream].concat())
}

async fn columns_of(project: &Project, config: &TableConfig) -> Result<Vec<Column>> {
    let table = project.open(&config.name).await?;
    Ok(table.loaded().map_err(|error| error.at(&config.name))?.columns.clone())
}

/// A name of the lineage, which is in lower case and may be that of a struct's member, as the table spells its column.
fn spelled(name: &str, columns: &[Column]) -> String {
    let whole = name.split('.').next().unwrap_or(name);
    types::find(columns, name).or(types::find(columns, whole)).map_or(name, |column| &column.name).to_owned()
}

/// The steps within a table that has a source, in the order of its `derive`.
fn derivations(config: &TableConfig, columns: &[Column]) -> Vec<ColumnFlow> {
    let mut flows = Vec::new();
    for (name, expression) in &config.rules.derived {
        for read in expression.names() {
            flows.push(ColumnFlow {
                from_table: config.name.to_string(),
                from_column: spelled(&read, columns),
                to_table: config.name.to_string(),
                to_column: Some(spelled(name, columns)),
                how: ColumnUse::Computed,
            });
        }
    }
    flows
}

/// All steps into one table.
async fn flows_into(project: &Project, config: &TableConfig, resources: &Arc<Resources>) -> Result<Vec<ColumnFlow>> {
    let Input::Logic { query, .. } = &config.input else {
        return Ok(derivations(config, &columns_of(project, config).await?));
    };
    let mut parents = Vec::new();
    let mut tables = Vec::new();
    for input in query.inputs() {
        let named = Named::by(input, project)?;
        let rows = named.rows(project).await?;
        let (Named::Configured(name) | Named::Own(name)) = named;
        parents.push((name.to_string(), types::columns_of(rows.schema().as_arrow())));
        tables.push(rows);
    }
    let plan = Planner::new(project, resources).plan(query, tables).await.map_err(|error| error.at(&config.name))?;
    let lineage = plan.lineage()?;
    let own_columns = columns_of(project, config).await?;
    let renames = config.recorded.renames();

    let flow = |of_use: usize, column: &str, to_column: Option<String>, how: ColumnUse| {
        let (from_table, columns) = &parents[lineage.uses[of_use].input];
        let (from_table, to_table) = (from_table.clone(), config.name.to_string());
        ColumnFlow { from_table, from_column: spelled(column, columns), to_table, to_column, how }
    };
    let mut flows = BTreeSet::new();
    for (name, value) in &lineage.columns {
        let renamed = renames.iter().find(|(from, _)| from.eq_ignore_ascii_case(name)).map_or(name, |(_, to)| to);
        for source in &value.sources {
            let how = match source.manner {
                Manner::Copied => ColumnUse::Copied,
                Manner::Computed => ColumnUse::Computed,
                Manner::Gathered { .. } => ColumnUse::Aggregated,
            };
            flows.insert(flow(source.field.of_use, &source.field.column, Some(spelled(renamed, &own_columns)), how));
        }
    }
    for (number, used) in lineage.uses.iter().enumerate() {
        flows.extend(used.tested.iter().map(|column| flow(number, column, None, ColumnUse::Tested)));
    }
    Ok(flows.into_iter().collect())
}
