//! Plans a user's query, in which names match in any letter case.
//!
//! DataFusion gives wrong rows for a few shapes of query, which the [patches](super::patches) correct before the plan is optimized.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::catalog::MemorySchemaProvider;
use datafusion::catalog::empty::EmptyTable;
use datafusion::common::TableReference;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableScan, ident};
use datafusion::prelude::{DataFrame, SQLOptions};
use datafusion::sql::parser::Statement;

use super::interpreter::rows_scanned;
use super::patches::{bags, extremes, growth, limits, membership, orderings, sums, tuples, using};
use super::rules::run_time::at_run_time;
use super::{Resources, Session};
use crate::clock::Time;
use crate::lineage::{Lineage, NewNames, number_uses, replace_uses};
use crate::syntax::Query;
use crate::{Error, Result};

/// A query that has been planned over stand-ins for its tables.
pub struct QueryPlan<'a> {
    query: &'a Query,
    session: Session,
    plan: LogicalPlan,
    /// The rows of each input, with their columns in lower case.
    tables: Vec<LogicalPlan>,
    /// The uses that get other rows than those of their input, by their numbers.
    exceptions: HashMap<usize, LogicalPlan>,
    /// How the tables spell each name.
    spellings: HashMap<String, String>,
}

fn in_lower_case(rows: LogicalPlan) -> Result<LogicalPlan> {
    let names = rows.schema().fields().iter().map(|field| ident(field.name()).alias(field.name().to_lowercase()));
    let names: Vec<_> = names.collect();
    Ok(LogicalPlanBuilder::from(rows).project(names)?.build()?)
}

impl<'a> QueryPlan<'a> {
    /// `tables` are the relations for [`Query::inputs`], in that order.
    pub async fn new(resources: &Arc<Resources>, query: &'a Query, tables: Vec<LogicalPlan>) -> Result<Self> {
        let session = Session::for_query(resources, tables.iter().map(rows_scanned).sum::<Result<usize>>()?);
        let mut spellings = HashMap::new();
        let mut references = Vec::new();
        let mut lowered = Vec::new();
        for (input, rows) in query.inputs().iter().zip(tables) {
            for field in rows.schema().fields() {
                spellings.entry(field.name().to_lowercase()).or_insert_with(|| field.name().clone());
            }
            let name = reference(&session, &input.planned_name())?;
            let rows = in_lower_case(rows)?;
            session.context().register_table(name.clone(), Arc::new(EmptyTable::new(rows.schema().inner().clone())))?;
            references.push(name);
            lowered.push(rows);
        }

        let mut statement = query.statement();
        using::mark_outer_joins(&mut statement);
        tuples::compare_by_parts(&mut statement);
        let planned = session.state().statement_to_plan(Statement::Statement(Box::new(statement))).await;
        let plan = planned.map_err(|error| Error::from(error).or_help("correct the query"))?;
        let only_reading = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        only_reading.verify_plan(&plan)?;
        growth::check_plan_size(&plan)?;
        let input_of = |scan: &TableScan| {
            source_as_provider(&scan.source).ok()?.downcast_ref::<EmptyTable>()?;
            references.iter().position(|name| *name == scan.table_name)
        };
        let plan = number_uses(plan, input_of)?;
        Ok(Self { query, session, plan, tables: lowered, exceptions: HashMap::new(), spellings })
    }

    pub fn lineage(&self) -> Result<Lineage> {
        self.lineage_with(NewNames::new())
    }

    /// For a query from before some of its tables' columns were renamed.
    pub fn lineage_with(&self, new_names: NewNames) -> Result<Lineage> {
        Lineage::of(self.query, &self.plan, new_names)
    }

    /// Gives one use other rows, which have the columns of its input.
    pub fn replace_use(&mut self, number: usize, rows: LogicalPlan) -> Result<()> {
        self.exceptions.insert(number, in_lower_case(rows)?);
        Ok(())
    }

    /// The query's result. With a `run_time`, that is what `now()` and `current_date` give.
    pub fn rows(self, run_time: Option<Time>) -> Result<DataFrame> {
        let Self { query, session, mut plan, tables, exceptions, spellings } = self;
        if let Some(time) = run_time {
            plan = at_run_time(plan, time)?;
        }
        let plan = plan.transform_up_with_subqueries(correct).data()?;
        growth::check_plan_size(&plan)?;
        growth::check_expression_sizes(&plan)?;
        limits::check_none_is_correlated(&plan)?;
        let plan = replace_uses(plan, |number, input| exceptions.get(&number).unwrap_or(&tables[input]).clone())?;

        let respell = |column: datafusion::common::Column| {
            let spelling = query.alias(&column.name).or_else(|| spellings.get(&column.name).map(String::as_str));
            let relation = column.relation.clone();
            let name = spelling.unwrap_or(&column.name).to_owned();
            Expr::Column(column).alias_qualified(relation, name)
        };
        let columns: Vec<_> = plan.schema().columns().into_iter().map(respell).collect();
        Ok(session.frame(LogicalPlanBuilder::from(plan).project(columns)?.build()?))
    }
}

/// Corrects one node of a plan, and keeps the names of its columns.
fn correct(node: LogicalPlan) -> datafusion::error::Result<Transformed<LogicalPlan>> {
    let names = NamePreserver::new(&node);
    let inputs = merge_schema(&node.inputs());
    let has_conditions = matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Join(_));
    let has_groups = matches!(&node, LogicalPlan::Aggregate(grouping) if !grouping.group_expr.is_empty());
    let node = node.map_expressions(|expr| {
        let name = names.save(&expr);
        let mut expr = expr.transform_up(|part| {
            growth::flatten_coalesce(part)
                .transform_data(membership::keep_lists_apart)?
                .transform_data(|part| Ok(limits::drop_from_exists(part)))?
                .transform_data(|part| Ok(orderings::once_in_aggregate(part)))?
                .transform_data(|part| Ok(sums::add_floats_exactly(part, &inputs)))
        })?;
        if has_conditions {
            expr = Transformed::yes(membership::correct_condition(expr.data, &inputs)?);
        }
        if has_groups {
            expr = expr.transform_data(|expr| expr.transform_up(|part| extremes::order_floats_fully(part, &inputs)))?;
        }
        Ok(expr.update_data(|expr| name.restore(expr)))
    })?;
    node.transform_data(bags::count_copies)?.transform_data(|node| Ok(orderings::once_in_distinct_on(node)))
}

fn reference(session: &Session, parts: &[String]) -> Result<TableReference> {
    let [schema, table] = parts else { return Ok(TableReference::bare(parts.join("."))) };
    let catalog = session.context().catalog(&session.state().config_options().catalog.default_catalog);
    if let Some(catalog) = catalog.filter(|catalog| catalog.schema(schema).is_none()) {
        catalog.register_schema(schema, Arc::new(MemorySchemaProvider::new()))?;
    }
    Ok(TableReference::partial(schema.as_str(), table.as_str()))
}
