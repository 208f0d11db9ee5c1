//! `quarantine`: shows the rows that a load has set aside.

use datafusion::logical_expr::{LogicalPlan, ident, lit};
use datafusion::prelude::DataFrame;

use crate::config::TableName;
use crate::engine::{Resources, Session};
use crate::project::{Project, own_tables, runs};
use crate::{Error, Result};

/// The rows that a run has set aside from a table, in the order of their files. Without a run, that is its last load.
pub async fn rows_of(project: &Project, table: &TableName, run: Option<i64>) -> Result<DataFrame> {
    let resources = Resources::standard()?;
    let name = table.to_string();
    let id = match run {
        Some(id) => runs::runs_that_include(project, id, &resources).await.map(|_| id)?,
        None => {
            let known = runs::runs(project, &resources).await?;
            let last = known.iter().rfind(|run| run.table_fqn == name && run.has_loaded());
            let unloaded = Error::table(format!("{name} has not been loaded yet"));
            last.ok_or(unloaded.with_help("load it with `pipetree apply`, or check --warehouse"))?.execution_id
        }
    };
    let all: LogicalPlan = own_tables::rows(&project.warehouse, &TableName::quarantine()).await?;
    let is_wanted = ident("_execution_id").eq(lit(id)).and(ident("table_fqn").eq(lit(name)));
    let order = ["file", "line", "reason", "row"].map(|column| ident(column).sort(true, false));
    Ok(Session::new(&resources, 0).frame(all).filter(is_wanted)?.sort(order.into())?)
}
