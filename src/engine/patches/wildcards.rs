//! Plans the `*` of a step's `SELECT`, which takes DataFusion a time that grows with the square of the columns.
//!
//! DataFusion compares the name of each selected column with all before it, and formats both names for that. So it gets the
//! `SELECT` without its `*`, and the columns are put into the plan that it gives. Any other shape of query is left to it.
//!
//! It does the same with each column that a selected expression reads. So a `CASE` beside the `*`, which may compare all
//! columns, goes the same way, as long as it has no function or subquery.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::expr_rewriter::normalize_col;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Projection};
use datafusion::sql::parser::Statement;
use sqlparser::ast::{
    self, ExcludeSelectItem, GroupByExpr, Ident, ObjectName, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier, TableFactor, WildcardAdditionalOptions,
    visit_expressions,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;

use crate::model::Shortcut;

/// DataFusion asks [`Wildcards`] only about what stands in a `FROM`, so a whole statement is put into this one.
static OUTER: LazyLock<Option<Box<Query>>> =
    LazyLock::new(|| Parser::new(&GenericDialect).try_with_sql("SELECT 1 FROM step").ok()?.parse_query().ok());

/// The plan of one `SELECT` of a step.
pub async fn plan_step(state: &SessionState, sql: &str) -> Result<LogicalPlan> {
    let statement = state.sql_to_statement(sql, &state.config_options().sql_parser.dialect)?;
    if let Statement::Statement(parsed) = &statement
        && let ast::Statement::Query(query) = parsed.as_ref()
        && is_bare(query)
        && let Some(mut outer) = OUTER.clone()
        && Shortcut::Wildcards.is_on()
        && let SetExpr::Select(select) = outer.body.as_mut()
    {
        select.from[0].relation = derived(query.body.as_ref().clone());
        let plan = state.statement_to_plan(Statement::Statement(Box::new(ast::Statement::Query(outer)))).await?;
        return Ok(plan.inputs()[0].clone());
    }
    state.statement_to_plan(statement).await
}

/// Whether the query is nothing but its body.
fn is_bare(query: &Query) -> bool {
    query.with.is_none() && query.order_by.is_none() && query.limit_clause.is_none() && query.fetch.is_none()
}

fn derived(body: SetExpr) -> TableFactor {
    let query = Query {
        with: None,
        body: Box::new(body),
        order_by: None,
        limit_clause: None,
        fetch: None,
        locks: Vec::new(),
        for_clause: None,
        settings: None,
        format_clause: None,
        pipe_operators: Vec::new(),
    };
    TableFactor::Derived { lateral: false, subquery: Box::new(query), alias: None, sample: None }
}

#[derive(Debug)]
pub struct Wildcards;

impl RelationPlanner for Wildcards {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        if let TableFactor::Derived { lateral: false, subquery, alias, sample: None } = &relation
            && is_bare(subquery)
            && Shortcut::Wildcards.is_on()
            && let Some(plan) = plan_body(&subquery.body, context)?
        {
            return Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias.clone()))));
        }
        Ok(RelationPlanning::Original(Box::new(relation)))
    }
}

fn plan_body(body: &SetExpr, context: &mut dyn RelationPlannerContext) -> Result<Option<LogicalPlan>> {
    match body {
        SetExpr::Select(select) => plan_select(select, context),
        SetExpr::SetOperation { op: SetOperator::Union, set_quantifier: SetQuantifier::All, left, right } => {
            let left = context.plan(derived(left.as_ref().clone()))?;
            let right = context.plan(derived(right.as_ref().clone()))?;
            LogicalPlanBuilder::from(left).union(right)?.build().map(Some)
        }
        _ => Ok(None),
    }
}

/// The one `*` of a `SELECT`.
struct Wildcard<'a> {
    /// Its place among the selected items.
    position: usize,
    table: Option<&'a ObjectName>,
    options: &'a WildcardAdditionalOptions,
}

impl<'a> Wildcard<'a> {
    fn of(select: &'a Select) -> Option<Self> {
        let mut found = Vec::new();
        for (position, item) in select.projection.iter().enumerate() {
            match item {
                SelectItem::Wildcard(options) => found.push(Self { position, table: None, options }),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
                    found.push(Self { position, table: Some(table), options });
                }
                _ => {}
            }
        }
        let is_ungrouped = matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty());
        if found.len() > 1 || !is_ungrouped || select.distinct.is_some() {
            return None;
        }
        let only = found.pop()?;
        // A `QUALIFY` could name a replaced column, and would then have to see its new value.
        (select.qualify.is_none() || only.options.opt_replace.is_none()).then_some(only)
    }

    fn replaced(&self) -> impl Iterator<Item = &'a ast::ReplaceSelectElement> + use<'a> {
        self.options.opt_replace.iter().flat_map(|replace| &replace.items).map(AsRef::as_ref)
    }

    fn excluded(&self) -> impl Iterator<Item = &'a Ident> + use<'a> {
        let names = match &self.options.opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ExcludeSelectItem::Multiple(names)) => names.as_slice(),
            None => &[],
        };
        names.iter().filter_map(|name| name.0.last()?.as_ident())
    }
}

/// The selected `CASE`s that only read the row at hand, each with its position and its name.
fn plain_cases(select: &Select) -> Vec<(usize, &ast::Expr, &Ident)> {
    let looks_further = |part: &ast::Expr| match part {
        ast::Expr::Function(_) | ast::Expr::Subquery(_) | ast::Expr::Exists { .. } | ast::Expr::InSubquery { .. } => {
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    };
    let mut cases = Vec::new();
    // These clauses could name one.
    if select.qualify.is_some() || select.having.is_some() {
        return cases;
    }
    for (position, item) in select.projection.iter().enumerate() {
        if let SelectItem::ExprWithAlias { expr: case @ ast::Expr::Case { .. }, alias } = item
            && visit_expressions(case, looks_further).is_continue()
        {
            cases.push((position, case, alias));
        }
    }
    cases
}

fn plan_select(select: &Select, context: &mut dyn RelationPlannerContext) -> Result<Option<LogicalPlan>> {
    let Some(wildcard) = Wildcard::of(select) else { return Ok(None) };
    let cases = plain_cases(select);

    // A NULL stands in for the `*` and for each of those, and the values of a `REPLACE` come last.
    let mut narrow = select.clone();
    let item = |expr, name: String| SelectItem::ExprWithAlias { expr, alias: Ident::with_quote('"', name) };
    narrow.projection[wildcard.position] = item(ast::Expr::value(ast::Value::Null), " *".into());
    for (position, ..) in &cases {
        narrow.projection[*position] = item(ast::Expr::value(ast::Value::Null), format!(" case {position}"));
    }
    for (number, replaced) in wildcard.replaced().enumerate() {
        narrow.projection.push(item(replaced.expr.clone(), format!(" {number}")));
    }
    let LogicalPlan::Projection(Projection { expr: mut exprs, input, .. }) =
        context.plan(derived(SetExpr::Select(Box::new(narrow))))?
    else {
        return Ok(None);
    };

    // The columns of the `FROM` lie below those that windows add.
    let mut from = input.as_ref();
    while matches!(from, LogicalPlan::Filter(_) | LogicalPlan::Window(_)) {
        from = from.inputs()[0];
    }
    if matches!(from, LogicalPlan::Aggregate(_) | LogicalPlan::Unnest(_)) {
        return Ok(None);
    }

    for (position, case, name) in cases {
        let value = normalize_col(context.sql_to_expr(case.clone(), input.schema())?, &input)?;
        exprs[position] = value.alias(context.normalize_ident(name.clone()));
    }

    // What becomes of the columns that are not taken as they are: `None`, or their new value.
    let mut exceptions = HashMap::new();
    exceptions.extend(wildcard.excluded().map(|name| (context.normalize_ident(name.clone()), None)));
    for (replaced, value) in wildcard.replaced().zip(exprs.split_off(select.projection.len())) {
        exceptions.insert(context.normalize_ident(replaced.column_name.clone()), Some(value.unalias()));
    }
    let table = wildcard.table.map(|name| context.object_name_to_table_reference(name.clone())).transpose()?;
    let mut columns = Vec::new();
    for column in from.schema().columns().into_iter().filter(|column| table.is_none() || column.relation == table) {
        match exceptions.remove(&column.name) {
            Some(value) => columns.extend(value.map(|value| value.alias(column.name))),
            None => columns.push(Expr::Column(column)),
        }
    }
    if !exceptions.is_empty() || columns.is_empty() {
        return Ok(None);
    }
    exprs.splice(wildcard.position..=wildcard.position, columns);

    if exprs.iter().cloned().eq(input.schema().columns().into_iter().map(Expr::Column)) {
        return Ok(Some(Arc::unwrap_or_clone(input)));
    }
    Ok(Some(LogicalPlan::Projection(Projection::try_new(exprs, input)?)))
}
