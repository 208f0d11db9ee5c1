//! Plans a user's query, in which names match in any letter case.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::catalog::MemorySchemaProvider;
use datafusion::common::TableReference;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident};
use datafusion::prelude::SQLOptions;
use datafusion::sql::parser::Statement;

use super::session::rows_scanned;
use super::{Resources, Session};
use crate::syntax::Query;
use crate::{Error, Result};

/// `tables` are the relations for [`Query::tables`], in that order.
pub async fn plan_query(
    resources: &Arc<Resources>,
    query: &Query,
    tables: Vec<LogicalPlan>,
) -> Result<(Session, LogicalPlan)> {
    let session = Session::new(resources, tables.iter().map(rows_scanned).sum::<Result<usize>>()?);
    let mut spellings = HashMap::new();
    for (parts, rows) in query.tables().iter().zip(tables) {
        let names: Vec<_> = rows.schema().fields().iter().map(|field| field.name().clone()).collect();
        let lowered =
            LogicalPlanBuilder::from(rows).project(names.iter().map(|name| ident(name).alias(name.to_lowercase())))?;
        session.bind_as(reference(&session, parts)?, lowered.build()?)?;
        for name in names {
            spellings.entry(name.to_lowercase()).or_insert(name);
        }
    }
    let statement = Statement::Statement(Box::new(query.statement()));
    let plan = session
        .state()
        .statement_to_plan(statement)
        .await
        .map_err(|error| Error::from(error).or_help("correct the query"))?;
    SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false).verify_plan(&plan)?;

    let respell = |column: datafusion::common::Column| {
        let spelling = query.alias(&column.name).or_else(|| spellings.get(&column.name).map(String::as_str));
        let (relation, name) = (column.relation.clone(), spelling.unwrap_or(&column.name).to_owned());
        Expr::Column(column).alias_qualified(relation, name)
    };
    let columns: Vec<_> = plan.schema().columns().into_iter().map(respell).collect();
    Ok((session, LogicalPlanBuilder::from(plan).project(columns)?.build()?))
}

fn reference(session: &Session, parts: &[String]) -> Result<TableReference> {
    let [schema, table] = parts else { return Ok(TableReference::bare(parts.join("."))) };
    let catalog = session.context().catalog(&session.state().config_options().catalog.default_catalog);
    if let Some(catalog) = catalog.filter(|catalog| catalog.schema(schema).is_none()) {
        catalog.register_schema(schema, Arc::new(MemorySchemaProvider::new()))?;
    }
    Ok(TableReference::partial(schema.as_str(), table.as_str()))
}
